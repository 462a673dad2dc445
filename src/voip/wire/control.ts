// The messages that a relay and a client exchange, reliably and in order, as JSON.

/** A player's channels lie in this many slots. Frames from and to that player name a channel by its slot. */
export const CHANNEL_SLOTS = 16;

/** A talker's loudspeakers lie in this many slots. A frame names a loudspeaker by its slot. */
export const LOUDSPEAKER_SLOTS = 16;

/** In metres. */
export interface Place {
  x: number;
  y: number;
  z: number;
}

export interface LoudspeakerPresence {
  /** The game's name for it, which no other loudspeaker of the same talker has. */
  id: string;
  /** It keeps its slot for as long as it is bound. */
  slot: number;
  position: Place;
  /** Metres. */
  range: number;
}

/** A connected player, as the others in the room know them. */
export interface TalkerPresence {
  id: string;
  /** What the relay stamps on the talker's frames. It is never 0, and not reused soon. */
  number: number;
  speaking: boolean;
  loudspeakers: LoudspeakerPresence[];
}

/**
 * Everyone in the client's room, its own player included. It comes with each new session and each change of room, and
 * replaces all that the client knew. A player who is in both the old list and the new may have a new number.
 */
export interface RoomNotice {
  type: "room";
  room: string;
  /** The id of the client's own player. Other notices may mention that player too. */
  self: string;
  talkers: TalkerPresence[];
}

/** The client's own channels by slot, with `null` for a free one. It comes before a session's first `room`. */
export interface ChannelsNotice {
  type: "channels";
  channels: (string | null)[];
}

export interface JoinedNotice {
  type: "joined";
  talker: TalkerPresence;
}

/** A talker who was speaking has stopped, with no other notice. */
export interface LeftNotice {
  type: "left";
  number: number;
}

/** Each change once, in order: a talker's number if they began to speak, and its negative if they stopped. */
export interface SpeakingNotice {
  type: "speaking";
  changes: number[];
}

/** All of a talker's loudspeakers. The whole room hears of a new or lost one, but only those nearby of a move. */
export interface LoudspeakersNotice {
  type: "loudspeakers";
  number: number;
  loudspeakers: LoudspeakerPresence[];
}

export type Notice = RoomNotice | ChannelsNotice | JoinedNotice | LeftNotice | SpeakingNotice | LoudspeakersNotice;

/** From relay to client: notices to apply in order. A client skips a type that it does not know. */
export type RelayMessage = Notice[];

/** From client to relay: on each change, whether or not it transmits. A new session starts as not speaking. */
export interface ClientMessage {
  type: "speaking";
  speaking: boolean;
}

export function isClientMessage(value: unknown): value is ClientMessage {
  const message = value as Partial<ClientMessage> | null | undefined;
  return message?.type === "speaking" && typeof message.speaking === "boolean";
}
