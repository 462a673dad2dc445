import type { Session } from "../../link/gateway-types.ts";
import { CHANNEL_SLOTS, LOUDSPEAKER_SLOTS, type LoudspeakerPresence, type Place } from "../../wire/control.ts";
import type { Room } from "./room.ts";
import type { Seat } from "./seats.ts";
import { Slots } from "./slots.ts";

/** The way to a player's client. */
export type Line = Pick<Session, "queueFrame" | "flush" | "sendControl">;

/** What holds for a player until the game says otherwise. */
export interface PlayerDefaults {
  /** In metres, for loudspeakers too. */
  range: number;
  maxTalkers: number;
}

const NOBODY: ReadonlySet<string> = new Set();

/** All that the relay knows of one player. Times are in milliseconds, and distances in metres. */
export class Player {
  readonly id: string;

  // What the game has set.
  roomName = "default";
  readonly channels = new Slots(CHANNEL_SLOTS);
  position: Place | undefined = undefined;
  readonly #place = { x: 0, y: 0, z: 0 };
  range: number;
  /** Replaced and never changed, since notices that wait to be sent refer to it. */
  loudspeakers: LoudspeakerPresence[] = [];
  readonly loudspeakerSlots = new Slots(LOUDSPEAKER_SLOTS);
  priority = 0;
  muted = false;
  deafened = false;
  blocked = NOBODY;
  maxTalkers: number;
  spectator = false;

  // Presence. A player who is absent has no room, and the number 0.
  room: Room | undefined = undefined;
  number = 0;
  /** One who is present has none while reconnecting, or when connected to another relay. */
  line: Line | undefined = undefined;
  speaking = false;

  // As a talker.
  readonly audience: Seat[] = [];
  /** From when they count as having stopped, unless another frame comes. */
  quietAt = Number.NEGATIVE_INFINITY;
  /** The amplitude's recent peak, as of `levelAt`. */
  level = 0;
  levelAt = Number.NEGATIVE_INFINITY;
  framesUntilSurvey = 0;
  surveyedLevel = 0;
  surveyedAim = 0;

  // As a listener.
  readonly heard: Seat[] = [];
  /** How many they may hear: `maxTalkers`, or fewer while the relay is overloaded. */
  seats = 0;
  /** The last survey that looked at them. */
  lastSurvey = 0;
  awaitsTurn = false;

  constructor(id: string, { range, maxTalkers }: PlayerDefaults) {
    this.id = id;
    this.range = range;
    this.maxTalkers = maxTalkers;
  }

  /** Into their own object. A new one for each move would live just long enough to need a full collection. */
  moveTo(place: Place | undefined): void {
    if (place) {
      this.#place.x = place.x;
      this.#place.y = place.y;
      this.#place.z = place.z;
    }
    this.position = place && this.#place;
  }

  /** Whether their frames may go to anybody. */
  get audible(): boolean {
    return !this.muted && !this.spectator;
  }

  /** What the other players are told. */
  get seenSpeaking(): boolean {
    return this.speaking && this.audible;
  }
}
