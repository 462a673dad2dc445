import { contentsOf, type ModuleContents, type Registered, registry } from "../../protocol/definitions.ts";
import type { Renderer } from "../../render/renderer.ts";
import { lateBuiltIns } from "./late-built-ins.ts";

/** A module runs once in a context, which several mixers may share, so what it defined is remembered. */
const definedBy = new Map<string, Registered[]>();
let claimed = 0;

/** Render thread. Gives a renderer what the module that has just been loaded defines. */
export function adopt(renderer: Renderer, url: string): ModuleContents {
  const added = definedBy.get(url) ?? registry().slice(claimed);
  definedBy.set(url, added);
  claimed = registry().length;
  // The later of two with one name counts, and a module may not replace a built-in.
  renderer.adopt([...added, ...lateBuiltIns()]);
  return contentsOf(added);
}
