import type { TuttiError, Warning } from "../../platform/addon.ts";
import type { ConnectionCounters } from "../link/connection-types.ts";
import type { MicrophoneWarningCode } from "../microphone/types.ts";
import { type JitterCounters, noCounts } from "../receive/contract.ts";
import type { Talker } from "./talker.ts";

/** The state of a local player's connection. */
export type VoipState = "connected" | "reconnecting" | "closed";

/** Why a player's chat is over. */
export interface VoipEnd {
  /**
   * `"left"` after `leave`, `"closed"` with the mixer, `"revoked"` if the server kicked or removed the player, `"replaced"`
   * if they joined with a newer ticket, `"refused"` if no relay would take them back, and `"failed"` if the thread did.
   */
  readonly reason: "left" | "closed" | "revoked" | "replaced" | "refused" | "failed";
  /** What the server said with a kick, or else what went wrong. */
  readonly detail?: string | undefined;
}

/** What a chat warns of, with all that its microphones do. */
export type VoipWarningCode = MicrophoneWarningCode | "bad-value" | "processing-failed";

export type VoipWarning = Warning<VoipWarningCode>;

/** What a local player's `on` can listen for. */
export interface LocalPlayerEvents {
  state: VoipState;
  /** The microphone could not be opened, or the voip thread failed. With no listener it goes to the console. */
  error: TuttiError;
}

/** A player has begun or stopped speaking. */
export interface SpeakingEvent {
  /** Their id. */
  readonly player: string;
  readonly speaking: boolean;
  /** `undefined` for a local player. */
  readonly talker: Talker | undefined;
}

/** A piece of a talker's decoded speech. */
export interface TalkerAudio {
  readonly talker: Talker;
  /** Mono at 48,000 Hz, before volumes, mutes and effects. The listener may keep it. */
  readonly samples: Float32Array;
}

/** What `chat.on` can listen for. */
export interface ChatEvents extends LocalPlayerEvents {
  /** A player is in the room. A new listener is first called for those who already are. */
  talker: Talker;
  talkerLeft: Talker;
  /** Once for each change, of talkers and local players, heard here or not. A new listener is first told who speaks. */
  speaking: SpeakingEvent;
  /** What has been decoded of a talker, in order, about every 40 ms while they are heard. */
  audio: TalkerAudio;
  /** Something went wrong, and the chat went on. With no listener it goes to the console. */
  warning: Warning<VoipWarningCode>;
}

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

export const STAGES = ["capture", "reference", "receive", "playout"] as const;
export type Stage = (typeof STAGES)[number];

/** What the voip thread counts. */
export interface VoipThreadStats {
  /** The sums over all talkers, with those who have left. `bufferDepth` is the deepest buffer's. */
  readonly received: TalkerStats;
  /** @internal Seconds of decoded speech that are kept ahead of the mixer. It grows on a busy machine. */
  readonly lead: number;
  /** Times that the mixer ran out of a talker's decoded speech, because the voip thread was late. */
  readonly starvations: number;
  /** @internal Times that a route went unheard, because the game thread had no voice for it yet and no spare was free. */
  readonly missedRoutes: number;
  /** @internal Seconds that the voip thread has spent in each of its stages. */
  readonly stageSeconds: Readonly<Record<Stage, number>>;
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
  readonly stalls: VoipStalls;
}

export const NO_TALKER_STATS: TalkerStats = { ...noCounts(), bufferDepth: 0 };

/** A thread that stands still for this many milliseconds has stalled. */
export const STALL_MILLISECONDS = 100;
