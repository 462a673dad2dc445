import { type Conditions, network } from "./network.ts";
import { type Call, meanDelay, simulate } from "./simulate.ts";
import type { SentPacket } from "./speech.ts";

export interface Row {
  name: string;
  conditions(seed: number): Conditions;
  /** The range of Chromium's NetEq on such a network, with the same speech at 32 kbit/s with FEC. */
  netEq: { bufferMs: readonly number[]; concealedPercent: readonly number[] };
}

export const STEADY_ROWS: readonly Row[] = [
  { name: "Clean", conditions: () => ({}), netEq: { bufferMs: [25, 33], concealedPercent: [0] } },
  {
    name: "0-60 ms of jitter",
    conditions: () => ({ jitter: 0.06 }),
    netEq: { bufferMs: [47, 50], concealedPercent: [0.1, 0.2] },
  },
  { name: "5% loss", conditions: () => ({ loss: 0.05 }), netEq: { bufferMs: [39, 47], concealedPercent: [0.7, 0.9] } },
  {
    name: "10% loss, 0-40 ms of jitter",
    conditions: () => ({ loss: 0.1, jitter: 0.04 }),
    netEq: { bufferMs: [58, 70], concealedPercent: [2.5, 3.1] },
  },
];

/** Each seed puts the stall at another place in the speech, and in the rhythm of the packets. */
export const stallOf = (seed: number) => ({ at: 2 + ((seed * 7.307) % 18), seconds: 1 });

export const STALL_ROW: Row = {
  name: "One 1 s stall",
  conditions: (seed) => ({ stalls: [stallOf(seed)] }),
  netEq: { bufferMs: [329], concealedPercent: [4.1] },
};

export interface Score {
  call: Call;
  bufferMs: number;
  // Of the frames that were spoken.
  concealedPercent: number;
  droppedPercent: number;
  stretchedPercent: number;
}

export async function score(packets: readonly SentPacket[], row: Row, seed: number): Promise<Score> {
  const call = await simulate(packets, network(row.conditions(seed), seed));
  const percent = (frames: number): number => (100 * frames) / (packets.length * packets[1].position);
  return {
    call,
    bufferMs: 1000 * meanDelay(call),
    concealedPercent: percent(call.counters.concealedFrames),
    droppedPercent: percent(call.counters.skippedFrames),
    stretchedPercent: percent(call.counters.stretchedFrames),
  };
}

/** The seconds from `from` until speech is playing with a delay under `limit`, never to rise above it again. */
export function recoverySeconds({ moments }: Call, from: number, limit: number): number {
  let recoveredAt = Number.POSITIVE_INFINITY;
  for (let i = moments.length - 1; moments[i].time > from; i--) {
    const frames = moments[i].playedFrames - moments[i - 1].playedFrames;
    if (moments[i].waitedSeconds - moments[i - 1].waitedSeconds > limit * frames) break;
    if (frames > 0) recoveredAt = moments[i].time;
  }
  return recoveredAt - from;
}
