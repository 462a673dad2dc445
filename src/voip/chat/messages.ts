// What the voip thread is started with, and what it tells the game thread. No audio waits for any of it.
import type { MouthReading, Vector } from "../../platform/addon.ts";
import type { ConnectionEnd } from "../link/connection-types.ts";
import type { MicrophoneWarningCode } from "../microphone/types.ts";
import type { ChannelRights, ServerMute } from "../wire/control.ts";
import type { RouteType } from "./routes.ts";
import type { ConnectionStats, TalkerStats, VoipThreadStats } from "./stats.ts";

export const THREAD_NAME = "Tutti voip";

/** What a chat warns of, with all that its microphones do. */
export type VoipWarningCode = MicrophoneWarningCode | "bad-value" | "processing-failed";

/** The queue that stands by for one talker's route. */
export interface Binding {
  key: number;
  unless: readonly RouteType[];
}

/** The queues that the voip thread may lend to routes of one kind, until the game has bound theirs. */
export interface SparePool {
  kind: string;
  keys: number[];
  unless: readonly RouteType[];
}

export interface ThreadSetup {
  /** In hertz. */
  mixerRate: number;
  /** A kind that is switched off has none. */
  pools: SparePool[];
  /** The channels that have routes of their own, best first. */
  channels: string[];
  /** The bounds of the lead, in seconds. */
  leastLead: number;
  mostLead: number;
  /** In seconds. */
  minBufferDepth: number;
  historySeconds: number | undefined;
  trace: boolean;
}

export interface TalkerReport {
  talker: number;
  level: number;
  position: Vector | undefined;
  /** The names of those that carry sound. */
  routes: string[];
  /** The counts since the talker's last report. */
  stats: TalkerStats;
}

/** Served as "chat". */
export interface ChatNews {
  /** `sentAt` is on the clock of `Date.now()`, which every thread has. `talkers` have been heard since the last report. */
  report(sentAt: number, stats: VoipThreadStats, talkers: TalkerReport[]): void;
  /** Nothing more will be written to this queue, and it has played out. */
  released(key: number): void;
  warn(code: VoipWarningCode, message: string): void;
}

/** Served as "talkers". A `talker` is a serial number, which a player who comes back does not get again. */
export interface TalkerNews {
  joined(talker: number, id: string, loudspeakers: string[]): void;
  loudspeakers(talker: number, ids: string[]): void;
  speaking(talker: number, speaking: boolean): void;
  audio(talker: number, samples: Float32Array): void;
  mouths(readings: [talker: number, readings: MouthReading[]][]): void;
  left(talker: number): void;
}

/** Served as "player" and their key. */
export interface PlayerNews {
  connected(room: string, channels: Map<string, ChannelRights>): void;
  serverMute(mute: ServerMute | undefined): void;
  interrupted(): void;
  ended(end: ConnectionEnd): void;
  position(position: Vector): void;
  speaking(speaking: boolean): void;
  mouth(readings: MouthReading[]): void;
  recorded(samples: Float32Array): void;
  report(level: number, connection: ConnectionStats, needsBrowserCanceller: boolean): void;
}
