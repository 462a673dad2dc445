import type { ConnectionCounters } from "../link/connection-types.ts";
import { type JitterCounters, noCounts } from "../receive/packets.ts";

/** Totals since the talker appeared. Frames are samples at 48,000 Hz. */
export interface TalkerStats extends Readonly<JitterCounters> {
  /** Seconds of speech that wait in the jitter buffer. */
  readonly bufferDepth: number;
}

/** Totals since the player joined. A frame is one packet of speech. */
export interface ConnectionStats extends Readonly<ConnectionCounters> {
  /** Where the relay is reached, which tells the transport too. */
  readonly url: string | undefined;
  /** In seconds. */
  readonly roundTrip: number;
}

/** Times that each thread stood still for 100 ms or more. */
export interface VoipStalls {
  readonly game: number;
  readonly voip: number;
  readonly render: number;
  readonly capture: number;
}

/** What the voip thread counts. */
export interface VoipThreadStats {
  /** @internal Seconds of decoded speech that are kept ahead of the mixer. It grows on a busy machine. */
  readonly lead: number;
  /** Times that the mixer ran out of a talker's decoded speech, because the voip thread was late. */
  readonly starvations: number;
  readonly stalls: Pick<VoipStalls, "voip" | "render">;
}

/** A local player's figures, as totals since they joined. */
export interface LocalPlayerStats {
  readonly connection: ConnectionStats;
  /** Times that a queue of the microphone's filled up. */
  readonly queueOverflows: number;
  /** Times that the microphone's driver reported lost audio. */
  readonly captureOverflows: number;
}

/** A chat's figures, at most 50 ms old. */
export interface ChatStats extends LocalPlayerStats, VoipThreadStats {
  /** The sums over all talkers, with those who have left. `bufferDepth` is the deepest buffer's. */
  readonly received: TalkerStats;
  readonly stalls: VoipStalls;
}

export const NO_TALKER_STATS: TalkerStats = { ...noCounts(), bufferDepth: 0 };

/** Sums the counters. The depth is the larger. */
export function addStats(a: TalkerStats, b: TalkerStats): TalkerStats {
  const sum = { ...a };
  for (const name of Object.keys(sum) as (keyof TalkerStats)[]) sum[name] += b[name];
  return { ...sum, bufferDepth: Math.max(a.bufferDepth, b.bufferDepth) };
}

/** A thread that stands still for this many milliseconds has stalled. */
export const STALL_MILLISECONDS = 100;
