import { contentsOf, type ModuleContents, type Registered, registry } from "../../protocol/definitions.ts";
import { BUILT_INS } from "../../render/built-ins.ts";
import type { Renderer } from "../../render/renderer.ts";

/** A module runs once in a context, which several mixers may share, so what it defined is remembered. */
const definedBy = new Map<string, Registered[]>();
let claimed = 0;

/** Render thread. Gives a renderer, if it has started, all built-ins and what the module that has just been loaded defines. */
export function adopt(renderer: Renderer | undefined, url: string): ModuleContents {
  const added = definedBy.get(url) ?? registry().slice(claimed);
  definedBy.set(url, added);
  claimed = registry().length;
  renderer?.completeKernels();
  // The later of two with one name counts, and a module may not replace a built-in.
  renderer?.adopt([...added, ...BUILT_INS]);
  return contentsOf(added);
}
