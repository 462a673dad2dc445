import type { Registered } from "../../protocol/definitions.ts";

const LATE = Symbol.for("tutti-audio.built-ins");

/** Where `threads/effects.ts` leaves its definitions for the renderer's bundle, as a worklet can't read exports. */
export function lateBuiltIns(): Registered[] {
  const holder = globalThis as { [LATE]?: Registered[] };
  holder[LATE] ??= [];
  return holder[LATE];
}
