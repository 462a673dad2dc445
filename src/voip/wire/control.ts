// The messages that a relay and a client exchange, reliably and in order, as JSON.
import type { Vector } from "../../platform/addon.ts";
import type { TalkerFrame } from "./frames.ts";

/** A player's channels lie in this many slots. Frames from and to that player name a channel by its slot. */
export const CHANNEL_SLOTS = 16;

/** A talker's loudspeakers lie in this many slots. A frame names a loudspeaker by its slot. */
export const LOUDSPEAKER_SLOTS = 16;

/** The bit of an aim that says to be heard in range and through loudspeakers. Each bit below it is a channel's slot. */
export const AIM_PROXIMITY = 1 << CHANNEL_SLOTS;

/** Where speech is addressed, as one number. No `channels` means all of the talker's. */
export function aimOf({ channels, proximity }: Pick<TalkerFrame, "channels" | "proximity">): number {
  let aim = (proximity ? AIM_PROXIMITY : 0) | (channels ? 0 : AIM_PROXIMITY - 1);
  for (const slot of channels ?? []) if (slot >= 0 && slot < CHANNEL_SLOTS) aim |= 1 << slot;
  return aim;
}

/** The most talkers that a client can name as muted. Their numbers fit one message. */
export const MAX_MUTED_TALKERS = 1024;

/** The most players that a client can block. Their fingerprints fit one message. */
export const MAX_BLOCKS = 1000;

/** A player's id in 40 bits, by FNV-1a over its code units, so that a list of any ids has a bounded size. */
export function fingerprintOf(id: string): number {
  let hash = 0xcbf29ce484222325n;
  for (let i = 0; i < id.length; i++) hash = BigInt.asUintN(64, (hash ^ BigInt(id.charCodeAt(i))) * 0x100000001b3n);
  return Number(BigInt.asUintN(40, hash ^ (hash >> 40n)));
}

/** A mute that the server has put on a player with `relay.mute`. */
export interface ServerMute {
  /** When it ends, in seconds since 1970, if it does. */
  readonly until?: number | undefined;
  readonly reason?: string | undefined;
}

/** What a player may do in a channel. */
export interface ChannelRights {
  readonly speak: boolean;
  readonly listen: boolean;
}

export interface LoudspeakerPresence {
  /** The game's name for it, which no other loudspeaker of the same talker has. */
  id: string;
  /** It keeps its slot for as long as it is bound. */
  slot: number;
  position: Vector;
  /** Metres. */
  range: number;
}

/** A connected player, as the others in the room know them. */
export interface TalkerPresence {
  id: string;
  /** What the relay stamps on the talker's frames. It is never 0, and not reused soon. */
  number: number;
  /** Only while this client could hear them. */
  speaking: boolean;
  loudspeakers: LoudspeakerPresence[];
}

export type Notice =
  /**
   * Everyone in the client's room, with its own player, who is `self`. It comes with each new session and each change of
   * room, and replaces all that the client knew. A player who is in both the old list and the new may have a new number.
   */
  | { type: "room"; room: string; self: string; talkers: TalkerPresence[] }
  /**
   * The client's own channels by slot, with `null` for a free one. `speak` and `listen` have a bit for each slot in which it
   * has that right. It comes before a session's first `room`.
   */
  | { type: "channels"; channels: (string | null)[]; speak: number; listen: number }
  /** The server's mute of the client's own player, or none. It comes before each `room`, and with each change. */
  | { type: "serverMute"; mute?: ServerMute | undefined }
  /** Where the game has put the client's own player. It comes with each `room` and after moves, until `placed` is sent. */
  | { type: "position"; position: Vector }
  | { type: "joined"; talker: TalkerPresence }
  /** A talker who was speaking has stopped, with no other notice. */
  | { type: "left"; number: number }
  /** In order: a talker's number if they began to speak where this client could hear it, and else its negative. */
  | { type: "speaking"; changes: number[] }
  /** All of a talker's loudspeakers. The whole room hears of a new or lost one, but only those nearby of a move. */
  | { type: "loudspeakers"; number: number; loudspeakers: LoudspeakerPresence[] };

/** From relay to client: notices to apply in order. A client skips a type that it does not know. */
export type RelayMessage = Notice[];

/** From client to relay. A new session starts with none of it said. */
export type ClientMessage =
  /** On each change, whether or not it transmits. `aim` is from `aimOf`, and counts until a frame has another. */
  | { type: "speaking"; speaking: boolean; aim: number }
  /** The numbers of all the talkers that it does not play. They give way to any other. */
  | { type: "muted"; talkers: number[] }
  /** The fingerprints of all whom its player neither hears nor is heard by. They hold until a client sends others. */
  | { type: "blocks"; fingerprints: number[] }
  /** Its game places the listener, and has no use for `position`. */
  | { type: "placed" };
