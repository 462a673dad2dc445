import type { Vector } from "../../../platform/addon.ts";
import type { RelaySession } from "../../link/gateway/session.ts";
import {
  CHANNEL_SLOTS,
  fingerprintOf,
  LOUDSPEAKER_SLOTS,
  type LoudspeakerPresence,
  type ServerMute,
} from "../../wire/control.ts";
import type { PlayerDefaults, StoredSettings } from "../settings.ts";

export function distanceBetween(a: Vector, b: Vector): number {
  const x = a.x - b.x;
  const y = a.y - b.y;
  const z = a.z - b.z;
  // `**` is a call, and this runs for each listener of each frame.
  return Math.sqrt(x * x + y * y + z * z);
}

/** Gives each of a few names a bit of a mask, which it keeps for as long as it stays. */
class Slots {
  readonly names: (string | null)[];
  readonly #slots = new Map<string, number>();
  #next = 0;

  constructor(count: number) {
    this.names = new Array(count).fill(null);
  }

  /** The name's slot, or −1. */
  slotOf(name: string): number {
    return this.#slots.get(name) ?? -1;
  }

  /** Takes no more names than there are slots. Returns whether anything changed. */
  assign(names: readonly string[]): boolean {
    const gone = [...this.#slots].filter(([name]) => !names.includes(name));
    for (const [name, slot] of gone) {
      this.#slots.delete(name);
      this.names[slot] = null;
    }
    const kept = this.#slots.size;
    for (const name of names) if (!this.#slots.has(name)) this.#add(name);
    return gone.length > 0 || this.#slots.size > kept;
  }

  /** Slots are taken in turn, so that a packet on its way to a channel just left does not land in the new one. */
  #add(name: string): void {
    const count = this.names.length;
    while (this.names[this.#next] !== null) this.#next = (this.#next + 1) % count;
    this.names[this.#next] = name;
    this.#slots.set(name, this.#next);
    this.#next = (this.#next + 1) % count;
  }
}

/** The way to a player's client. */
export type ClientLink = Pick<RelaySession, "queueFrame" | "flush" | "sendControl">;

/** One of the few talkers whom a listener gets. Both players list it. */
export interface Stream {
  readonly talker: Player;
  readonly listener: Player;
  /** Milliseconds. */
  readonly since: number;
  /** The talker's level where the listener is. */
  level: number;
}

const NOBODY: ReadonlySet<never> = new Set();

/** All empty sets are the same one, which costs no look into it. */
export const setOf = <Item>(items: readonly Item[]): ReadonlySet<Item> => (items.length > 0 ? new Set(items) : NOBODY);

/** All that the relay knows of one player. Times are in milliseconds, and distances in metres. */
export class Player {
  readonly id: string;
  readonly #fingerprint: number;

  // What the game has set.
  roomName = "default";
  readonly channels = new Slots(CHANNEL_SLOTS);
  /** A bit for each slot of `channels` in which they have that right. */
  speakSlots = 0;
  listenSlots = 0;
  layer = "default";
  hearsLayers: readonly string[] = [];
  position: Vector | undefined = undefined;
  readonly #place = { x: 0, y: 0, z: 0 };
  range: number;
  /** Replaced and never changed, since notices that wait to be sent refer to it. */
  loudspeakers: LoudspeakerPresence[] = [];
  readonly loudspeakerSlots = new Slots(LOUDSPEAKER_SLOTS);
  priority = 0;
  muted = false;
  serverMute: ServerMute | undefined = undefined;
  deafened = false;
  blocked: ReadonlySet<string> = NOBODY;
  maxTalkers: number;
  spectator = false;

  /** The fingerprints of those whom their client has blocked, both ways. */
  clientBlocks: ReadonlySet<number> = NOBODY;

  /** Whether the game has admitted them since the relay, or its cluster, started. Only then can they be present. */
  isAdmitted = false;
  /** Whether any of their settings were given for a visit, so that an admission has to put the defaults back. */
  hasVisited = false;
  /** The updates that the game made while it knew them to be away, which their next admission keeps. */
  nextVisit: StoredSettings = {};

  // Presence. A player who is absent has the number 0.
  number = 0;
  /** One who is present has none while reconnecting, or when connected to another relay. */
  client: ClientLink | undefined = undefined;
  speaking = false;
  /** Where they are speaking, as from `aimOf`. */
  aim = 0;
  /** The numbers of the talkers that their client does not play. */
  mutedTalkers: ReadonlySet<number> = NOBODY;
  /** Whether their client's listener follows `position`, and whether it has yet to be told of a move. */
  wantsPosition = true;
  hasMoved = false;

  // As a talker.
  readonly audience: Stream[] = [];
  /** From when they count as having stopped, unless another frame comes. */
  quietAt = Number.NEGATIVE_INFINITY;
  /** The amplitude's recent peak, as of `levelAt`. */
  level = 0;
  levelAt = Number.NEGATIVE_INFINITY;
  framesUntilSurvey = 0;
  surveyedLevel = 0;
  surveyedAim = 0;

  // As a listener.
  readonly heard: Stream[] = [];
  /** How many they may hear: `maxTalkers`, or fewer while the relay is overloaded. */
  maxStreams = 0;
  /** The last survey that looked at them. */
  lastSurvey = 0;
  awaitsTurn = false;

  constructor(id: string, { range, maxTalkers }: PlayerDefaults) {
    this.id = id;
    this.#fingerprint = fingerprintOf(id);
    this.range = range;
    this.maxTalkers = maxTalkers;
  }

  /** Into their own object. A new one for each move would live just long enough to need a full collection. */
  moveTo(place: Vector | undefined): void {
    if (place) {
      this.hasMoved ||= !this.position || distanceBetween(place, this.#place) > 0;
      this.#place.x = place.x;
      this.#place.y = place.y;
      this.#place.z = place.z;
    }
    this.position = place && this.#place;
  }

  get isPresent(): boolean {
    return this.number !== 0;
  }

  /** The names of their channels that an aim includes, and that they may speak in. */
  channelsIn(aim: number): string[] {
    const slots = aim & this.speakSlots;
    return this.channels.names.filter((name, slot): name is string => name !== null && (slots & (1 << slot)) !== 0);
  }

  /** The slot of a channel that they may listen to, or −1. */
  listeningSlotOf(channel: string): number {
    const slot = this.channels.slotOf(channel);
    return slot >= 0 && (this.listenSlots & (1 << slot)) !== 0 ? slot : -1;
  }

  /** Whether any route from the talker may reach them. It runs for each listener of each frame. */
  mayHear(talker: Player): boolean {
    if (talker === this || this.deafened) return false;
    if (talker.layer !== this.layer && !this.spectator && !this.hearsLayers.includes(talker.layer)) return false;
    if (this.blocked !== NOBODY && this.blocked.has(talker.id)) return false;
    if (this.clientBlocks !== NOBODY && this.clientBlocks.has(talker.#fingerprint)) return false;
    return talker.clientBlocks === NOBODY || !talker.clientBlocks.has(this.#fingerprint);
  }

  get isMuted(): boolean {
    return this.muted || this.serverMute !== undefined;
  }

  /** Whether their frames may go to anybody. */
  get audible(): boolean {
    return !this.isMuted && !this.spectator;
  }

  /** What the players who could hear them are told. */
  get seenSpeaking(): boolean {
    return this.speaking && this.audible;
  }
}
