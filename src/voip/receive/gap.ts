import type { JitterCounters } from "./contract.ts";
import { MS } from "./time.ts";
import type { PlacedPacket } from "./timeline.ts";

/** Concealment is made in pieces of this length. libopus makes no less of speech: it would cut a longer piece short. */
export const CONCEALMENT_STEP = 10 * MS;
/** Concealment dies down to comfort noise by itself. This outlasts the 420 ms between the packets of DTX. */
export const LONGEST_CONCEALMENT = 500 * MS;
/** Packets that are missing for longer were not meant for us: the talker was out of range, or in another channel. */
const LONGEST_OUTAGE = 2000 * MS;

/** What lies between two packets, in frames. */
export interface Gap {
  /** Sent, but not here. */
  lost: number;
  /** Never sent. */
  paused: number;
}

export function gapBetween(before: PlacedPacket<unknown>, after: PlacedPacket<unknown>): Gap {
  const frames = Math.max(0, after.position - before.position - before.frames);
  const lost = Math.min(frames, (after.sequence - before.sequence - 1) * Math.max(before.frames, after.frames));
  return { lost, paused: frames - lost };
}

/**
 * Counts a gap within a talk spurt that has just ended. `unfilled` is what was lost and not recovered, `lasted` how
 * long there was no speech, and `overdue` how long after its time the speech goes on.
 */
export function countGap(counters: JitterCounters, unfilled: Gap, lasted: number, overdue: number): void {
  const { lost, paused } = unfilled;
  if (lost > LONGEST_OUTAGE) {
    counters.concealedFrames += Math.min(lasted, LONGEST_CONCEALMENT);
    return;
  }
  let stalled = lasted - lost - paused;
  // A pause may be drawn out on purpose, and it ends only with a piece of concealment.
  if (paused > 0) stalled = Math.min(stalled, overdue - CONCEALMENT_STEP);
  counters.concealedFrames += Math.min(lasted, lost) + Math.max(0, Math.round(stalled));
  if (stalled > (lost > 0 ? CONCEALMENT_STEP : 0)) counters.underruns++;
}
