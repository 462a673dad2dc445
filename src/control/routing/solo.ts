// Solo, for the tree of classes and for that of submixes.
import type { Core } from "../core.ts";
import type { Param } from "../param.ts";
import type { Listed } from "../registry.ts";

export interface Soloist extends Listed {
  readonly parent: Soloist | undefined;
  /** 0 while a solo shuts out the voices that are directly in it. */
  readonly admitted: Param;
}

/** Whether the voices that are directly in a part are heard, if that lies under `parent`. */
export function isAdmitted({ soloed }: Core, part: Pick<Soloist, "kind" | "parent">): boolean {
  for (let above: typeof part | undefined = part; above; above = above.parent)
    if (soloed.has(above as Soloist)) return true;
  return ![...soloed].some(({ kind }) => kind === part.kind);
}

/** Also call it when a part has moved, with what it was. */
export function setSolo(core: Core, part: Soloist, isSolo: boolean): void {
  if (!isSolo && core.soloed.size === 0) return;
  if (isSolo) core.soloed.add(part);
  else core.soloed.delete(part);
  for (const each of core.registry.all<Soloist>(part.kind)) each.admitted.set(Number(isAdmitted(core, each)));
}
