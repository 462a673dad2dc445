import type { TuttiError, Warning } from "../../platform/addon.ts";
import type { Sanction, SanctionOptions } from "./moderation/sanctions.ts";
import type { TalkerFilter, TicketOptions, TlsOptions } from "./options.ts";
import type { PlayerSettings } from "./settings.ts";
import type { RelayStats } from "./stats.ts";

/** What a relay warns of. `"connection-lost"` is for the one that `connectRelay` made. */
export type RelayWarningCode =
  | "admission-needed"
  | "bad-value"
  | "callback-failed"
  | "cluster-failed"
  | "command-failed"
  | "connection-lost"
  | "overload"
  | "recording-failed"
  | "webrtc-failed"
  | "write-failed";

/** Times are in seconds since 1970 by the relay's clock, so they hold however late the game thread gets to an event. */
export interface RelayEvents {
  /** A player's client has connected. A quick reconnection is not reported. */
  joined: { player: string; time: number };
  left: { player: string; time: number };
  /**
   * A client has come back after the relay restarted, and stays out of every room until the game calls `admit` for its
   * player, or `kick`. It is repeated every two seconds until then.
   */
  waiting: { player: string; time: number };
  /** Once for each change, whether or not anybody hears the player. They stop speaking before they leave. */
  speaking: { player: string; speaking: boolean; time: number };
  /** Something went wrong, and the relay went on. With no listener it goes to the console. */
  warning: Warning<RelayWarningCode>;
  /** The relay's thread failed, and the relay has closed. With no listener it goes to the console. */
  error: TuttiError;
}

/** A player as the relay sees them now. */
export interface PlayerStatus {
  readonly id: string;
  readonly room: string;
  readonly channels: readonly string[];
  /**
   * "absent" before they connect and after they leave. One who is "reconnecting" is still in the room, and so is one
   * who is "elsewhere", at another relay of the cluster. One who is "waiting" is connected, and has to be admitted.
   */
  readonly state: "absent" | "waiting" | "connected" | "reconnecting" | "elsewhere";
  readonly speaking: boolean;
  /** By the setting, or by `relay.mute`. */
  readonly muted: boolean;
  /** The ids of the talkers whose frames they are getting. */
  readonly hears: readonly string[];
  /** Such as "udp", "webrtc" or "wss", while connected. */
  readonly transport?: string;
  /** In seconds, while connected. */
  readonly roundTrip?: number;
}

/** One talker's file: mono Ogg Opus, which begins when the recording did. */
export interface RecordedTrack {
  readonly player: string;
  readonly path: string;
  /** In seconds. */
  readonly duration: number;
}

/** A running `relay.record`. */
export interface RelayRecording {
  /** In seconds since 1970 by the relay's clock, like the times of events. */
  readonly startTime: number;
  /** Finishes the files, and lists them in the order of their first words. Rejects if one could not be written. */
  stop(): Promise<RecordedTrack[]>;
}

/** One packet of a talker's speech, decoded. */
export interface RelayAudio {
  readonly player: string;
  readonly room: string;
  /** Of the first sample, in seconds after `startTime`. A talker's pieces come in order and never overlap. */
  readonly offset: number;
  /** Mono at 48 kHz. They are the delegate's to keep. */
  readonly samples: Float32Array;
  /** Whether the relay kept it from all clients, because the talker was muted or a spectator. */
  readonly muted: boolean;
}

/** A running `relay.listen`. */
export interface RelayListening {
  /** In seconds since 1970 by the relay's clock, like the times of events. */
  readonly startTime: number;
  /** Resolves after the last piece has been handed over. */
  stop(): Promise<void>;
}

/** The game's side of a relay, whether that is in a worker or in another process. No audio waits for it. */
export interface Relay {
  /** Where clients reach it. */
  readonly urls: readonly string[];
  /** Resolves when it has closed, also after an `"error"`. It never rejects. */
  readonly ended: Promise<void>;
  /**
   * Begins a visit, and gives a ticket for one client, to send over the game's own connection. Of an earlier visit's
   * settings only `muted`, `deafened` and `blocked` stay. It rejects with the code `"banned"` for a player who is.
   */
  admit(player: string, settings?: PlayerSettings, ticket?: TicketOptions): Promise<string>;
  /**
   * Changes what is given, and works before `admit` too. Moves of players and loudspeakers leave together when the
   * calling code yields. Anything else leaves at once.
   */
  update(player: string, settings: PlayerSettings): void;
  /** Sends the moves that wait, before a long piece of work. */
  flush(): void;
  /** Disconnects the player and voids their tickets. Their client is told `reason`, of up to 400 characters. */
  kick(player: string, reason?: string): void;
  /** Like `kick`, and also forgets their settings. Call it when a player leaves the game. */
  remove(player: string): void;
  /** Nobody hears the player, who is told so and stops sending. It outlasts `remove`, and replaces an earlier mute. */
  mute(player: string, options?: SanctionOptions): void;
  /** Lifts what `mute` gave. The setting `muted` stays as it is. */
  unmute(player: string): void;
  /** Kicks the player, and keeps them out. It outlasts `remove`, and replaces an earlier ban. */
  ban(player: string, options?: SanctionOptions): void;
  unban(player: string): void;
  /** The mutes and bans that are in force, whoever gave them. It reflects every call made before it. */
  sanctions(): Promise<Sanction[]>;
  /** As of the last event that this thread has handled. */
  isSpeaking(player: string): boolean;
  /** It reflects every call made before it. */
  players(): Promise<PlayerStatus[]>;
  /** Its figures, which come from the relay's thread or process. */
  stats(): Promise<RelayStats>;
  /** Writes a file for each talker, heard or not, into a folder on this machine. No file is ever replaced. */
  record(folder: string, filter?: TalkerFilter): Promise<RelayRecording>;
  /** Hands over each talker's speech, heard or not. What comes while this thread is blocked waits for it. */
  listen(delegate: (audio: RelayAudio) => void, filter?: TalkerFilter): Promise<RelayListening>;
  /** Returns a function that removes the listener. */
  on<Name extends keyof RelayEvents>(event: Name, listener: (event: RelayEvents[Name]) => void): () => void;
  /** Finishes recordings. It then stops an embedded relay, or lets go of one that runs alone. */
  close(): Promise<void>;
}

/** A relay in a worker of this process. */
export interface LocalRelay extends Relay {
  /** Serves new connections with this key and certificate, and keeps those that it has. A wrong pair changes nothing. */
  setTls(tls: TlsOptions): Promise<void>;
}
