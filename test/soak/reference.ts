import { readFileSync } from "node:fs";

/** The methods of the types on a page of the reference, each as its kind of handle and its name. */
export function methodsOf(page: string, kinds: Record<string, string> = {}) {
  const reference = readFileSync(new URL(`../../docs/reference/${page}.md`, import.meta.url), "utf8");
  return [...reference.matchAll(/^(?:class|interface) (\w+)[^\n]*\{\n(.*?)^\}/gms)].flatMap(([, type, body]) =>
    [...body.matchAll(/^ {2}(\w+)[(<]/gm)].map(([, method]) => [
      kinds[type] ?? type[0].toLowerCase() + type.slice(1),
      method,
    ]),
  );
}
