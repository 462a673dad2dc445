import { type Registered, registry } from "../protocol/definitions.ts";
import { definesNothing, loadFailure } from "./module-errors.ts";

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
