import { messageOf, TuttiError } from "../protocol/errors.ts";

const RECIPES =
  'In Vite, pass what `import url from "./crush.ts?worker&url"` gives. In webpack and esbuild, make the module a ' +
  "second entry, and pass the URL of its bundle. With no bundler, run `npx esbuild crush.ts --bundle --outfile=crush.js` " +
  'and pass the URL of that. In Node, pass `new URL("./crush.js", import.meta.url)`; a .ts file ' +
  "needs Node 22.18, or tsx installed.";

export function moduleError(url: string, problem: string): TuttiError {
  return new TuttiError("module-failed", `The module ${url.slice(0, 200)} ${problem}. ${RECIPES}`);
}

export const loadFailure = (url: string, thrown: unknown): TuttiError =>
  moduleError(url, `could not be loaded: ${messageOf(thrown)}`);

export const definesNothing = (url: string): TuttiError =>
  moduleError(url, "was loaded, but called none of defineEffect, defineSource and defineSpatializer");
