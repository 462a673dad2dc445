// Loads a game's own modules, which define effects, sources, spatializers and codecs.
import { type Registered, registry } from "../protocol/definitions.ts";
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

/** Imports a module by its absolute URL. */
export type Importer = (url: string) => Promise<object>;

export const importAsIs: Importer = (url) => import(/* @vite-ignore */ /* webpackIgnore: true */ url);

/** A module runs once on a thread, so what it defined is remembered for the next mixer that adds it. */
const definedBy = new Map<string, Registered[]>();

/** Imports a module on this thread, and gives the effects and sources that it defined or exports. */
export async function importDefinitions(url: string, importer: Importer): Promise<Registered[]> {
  const known = definedBy.get(url);
  if (known) return known;
  const before = registry().length;
  const exported = await importer(url).catch((thrown: unknown) => Promise.reject(loadFailure(url, thrown)));
  const definitions = Object.values(exported).map((value) => (value as { definition?: unknown } | null)?.definition);
  const found = registry().filter(({ definition }, index) => index >= before || definitions.includes(definition));
  if (found.length === 0) throw definesNothing(url);
  definedBy.set(url, found);
  return found;
}

let claimed = 0;

/** For an AudioWorklet, which can't import: gives what the module defined that the page has just had it run. */
export function claimDefinitions(url: string): Registered[] {
  const found = definedBy.get(url) ?? registry().slice(claimed);
  definedBy.set(url, found);
  claimed = registry().length;
  return found;
}
