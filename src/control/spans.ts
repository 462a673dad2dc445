import type { LoopPoints } from "../protocol/pcm.ts";
import { checkInteger, checkNumber, checkOptions, wrong } from "./check.ts";

/** A part of a sound, in seconds or in the sound's own frames. The end is exclusive. Either end may be left open. */
export type Span = { start?: number; end?: number } | { startFrame?: number; endFrame?: number };

const KEYS = ["start", "end", "startFrame", "endFrame"];

/** A span in frames, cut to lie within `bounds`. `name` names it in errors. */
export function spanInFrames(name: string, span: Span, sampleRate: number, bounds: LoopPoints): LoopPoints {
  const given = checkOptions(name, span, KEYS) as Record<string, number | undefined>;
  const frameOf = (key: string): number | undefined => {
    if (given[`${key}Frame`] !== undefined) return checkInteger(`${name}.${key}Frame`, given[`${key}Frame`], 0);
    return given[key] === undefined ? undefined : Math.round(checkNumber(`${name}.${key}`, given[key], 0) * sampleRate);
  };
  const startFrame = Math.max(bounds.startFrame, frameOf("start") ?? 0);
  const endFrame = Math.min(bounds.endFrame, frameOf("end") ?? bounds.endFrame);
  if (endFrame > startFrame) return { startFrame, endFrame };
  throw wrong(name, "a span that starts before its end and within what plays", JSON.stringify(span), RangeError);
}
