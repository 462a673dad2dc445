// What the game thread and the voip thread tell each other. No audio waits for any of it.
import type { PackedError, QueueGroupHandle, QueueWriterHandle, Vector, Warning } from "../../platform/addon.ts";
import type { ConnectionEnd, ConnectionOptions } from "../link/connection-types.ts";
import type { MicrophoneReaderHandle } from "../microphone/reader.ts";
import type { MicrophoneWarningCode } from "../microphone/types.ts";
import type { SpeakSettings } from "../send/options.ts";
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
  group: QueueGroupHandle;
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
  trace: boolean;
}

export type CaptureSource = { microphone: MicrophoneReaderHandle } | { input: QueueGroupHandle };

export type SendingOrder =
  /** `at` is when the game made the call, by `Date.now()`. */
  | { type: "configure"; settings: SpeakSettings; pushed: boolean; at: number }
  /** Loads the encoder and the speech libraries, which a player who only listens never needs. */
  | { type: "prepare" }
  | { type: "source"; source: CaptureSource | undefined }
  /** Whether the input can hold an echo of the mixer. */
  | { type: "echo"; on: boolean }
  | { type: "level"; level: number | undefined }
  | { type: "loopback"; writer: QueueWriterHandle }
  | { type: "record"; on: boolean };

/** For one local player, who is known by their key. */
export type PlayerOrder =
  | SendingOrder
  | { type: "join"; connection: ConnectionOptions; settings: SpeakSettings }
  | { type: "leave" }
  /** The game places the listener, so the relay need not say where the player is. */
  | { type: "placed" };

/** A `talker` is a serial number, which a player who comes back does not get again. */
export type ListeningOrder =
  | { type: "bind"; talker: number; routes: [name: string, binding: Binding | undefined][]; gone: string[] }
  | { type: "place"; places: [talker: number, position: Vector | undefined][] }
  | { type: "volume"; id: string; volume: number; seconds: number }
  | { type: "mute"; id: string; muted: boolean }
  | { type: "tap"; on: boolean };

/** An order with a number in `reply` is answered when it has been carried out. */
export type Order = ({ type: "start"; setup: ThreadSetup } | ListeningOrder | (PlayerOrder & { player: number })) & {
  reply?: number;
};

export interface TalkerReport {
  talker: number;
  level: number;
  position: Vector | undefined;
  /** The names of those that carry sound. */
  routes: string[];
  stats: TalkerStats;
}

export interface PlayerReport {
  player: number;
  level: number;
  needsBrowserCanceller: boolean;
  connection: ConnectionStats;
}

export interface Report {
  type: "report";
  /** On the clock of `Date.now()`, which every thread has. */
  sentAt: number;
  /** Those who have been heard since the last report. */
  talkers: TalkerReport[];
  players: PlayerReport[];
  stats: VoipThreadStats;
}

export type PlayerNews =
  | { type: "connected"; room: string; channels: string[] }
  | { type: "interrupted" }
  | { type: "position"; position: Vector }
  | { type: "ended"; end: ConnectionEnd }
  | { type: "localSpeaking"; speaking: boolean }
  | { type: "recorded"; samples: Float32Array };

export type TalkerNews =
  | { type: "talker"; talker: number; id: string; loudspeakers: string[] }
  | { type: "loudspeakers"; talker: number; loudspeakers: string[] }
  | { type: "speaking"; talker: number; speaking: boolean }
  | { type: "audio"; talker: number; samples: Float32Array }
  | { type: "talkerLeft"; talker: number };

export type News =
  | Report
  | TalkerNews
  | (PlayerNews & { player: number })
  /** Nothing more will be written to this queue, and it has played out. */
  | { type: "released"; key: number }
  | { type: "warning"; warning: Warning<VoipWarningCode> }
  | { type: "reply"; reply: number; error?: PackedError };

export type Tell = (news: News) => void;
