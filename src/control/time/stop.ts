import { DEFAULT_RAMP } from "../../protocol/commands.ts";
import { Reason } from "../../protocol/reports.ts";
import type { Core } from "../core.ts";
import { type Input, optional, options, parse } from "../schema.ts";
import type { Stop } from "../sounds/source.ts";
import { IMMEDIATE } from "./calls.ts";
import { anyNumber, beginCall, timeOptions } from "./clock.ts";

const stopOptions = options({
  ...timeOptions.entries,
  /** Seconds to fade out over, from `at` on. The default of 10 ms leaves no click, and 0 cuts on the frame. */
  fade: optional(anyNumber),
});

/** For the `stop` of a voice, a sound or a class. */
export interface StopOptions extends Input<typeof stopOptions> {}

/** A stop with a bad number, or a time on a clock that is gone, must still stop. */
export function beginStop(core: Core, given: StopOptions): Stop {
  const { fade, ...timing } = parse("stop", stopOptions, given);
  const { link } = core;
  if (!Number.isFinite(fade ?? 0))
    link.warnOnce("bad-value", "voice.stop was given a fade that is no number, and used its default.");
  const fadeFrames = Number.isFinite(fade) ? link.framesIn(fade as number) : DEFAULT_RAMP;
  const call = beginCall(core, "voice.stop", timing);
  return { call: call.when.clock?.owned === false ? IMMEDIATE : call, fadeFrames, reason: Reason.Stopped };
}
