// All that relays tell each other but speech. It is JSON, and is checked like anything else from a network.
import { randomInt } from "node:crypto";
import { schema as s } from "../../../platform/addon.ts";
import { HOLDER_LENGTH } from "../../link/gateway/tickets.ts";
import { ByteReader, ByteWriter, joinBytes } from "../../wire/bytes.ts";
import { MAX_DETAIL_LENGTH } from "../../wire/packets.ts";
import { sanctionRecord } from "../moderation/sanctions.ts";
import { shortName, storedSettings } from "../settings.ts";
import type { NatsBus } from "./bus.ts";
import type { Subjects } from "./subjects.ts";

/** A stamp that is further ahead than so many milliseconds would outrank the game for too long. */
const MOST_CLOCK_ERROR = 3_600_000;

/** In milliseconds since 1970. The later one wins. */
const stamp = s.where(s.number(0), "a time that has come", (time) => time <= Date.now() + MOST_CLOCK_ERROR);
const count = s.integer(0, Number.MAX_SAFE_INTEGER);
const nothing = s.custom<null>("null", (value) => value === null);

const ticketRecord = s.options({
  player: shortName,
  issuedAt: stamp,
  holder: s.either(
    "a holder",
    nothing,
    s.where(s.text(), "a holder", ({ length }) => length === HOLDER_LENGTH),
  ),
  attempt: count,
  detail: s.optional(s.where(s.text(), "short", ({ length }) => length <= MAX_DETAIL_LENGTH)),
});

const stampedSettings = s.options({
  settings: storedSettings,
  /** By setting. */
  stamps: s.dictionary(stamp),
  /** When the game last spoke of the player, and last removed them. 0 is never. */
  named: stamp,
  removed: stamp,
  /** When it last spoke of a visit that was under way. No later visit inherits a setting from until then. */
  visited: stamp,
});

/** Some of a player's settings. */
export interface StampedSettings extends Omit<s.Input<typeof stampedSettings>, "stamps"> {
  stamps: Record<string, number>;
}

const entry = s.options({
  player: shortName,
  facts: s.optional(
    s.where(stampedSettings, "stamped", ({ settings, stamps }) =>
      Object.keys(settings).every((name) => name in stamps),
    ),
  ),
  /** Set if the facts hold every setting that the sender knows. */
  whole: s.optional(s.boolean),
  /** Their mute and their ban. They travel with all else, so that no admission arrives without them. */
  sanctions: s.optional(s.list(sanctionRecord)),
  /** The newest that the sender knows. */
  record: s.optional(ticketRecord),
  /** What admitted the player to the sender, or `null` if they are not there. */
  visit: s.optional(
    s.either(
      "a record",
      nothing,
      s.where(ticketRecord, "held", ({ holder }) => holder !== null),
    ),
  ),
});

export type Entry = s.Input<typeof entry>;

/** Each relay judges who could hear a talker, and so needs their aim, by name, and their present position. */
const speaker = s.options({
  player: shortName,
  speaking: s.boolean,
  channels: s.list(shortName),
  proximity: s.boolean,
  position: s.optional(s.vector),
});

export type Speaker = s.Input<typeof speaker>;

const clusterMessage = s.options({
  from: count,
  /** How many messages the sender has sent to all, so that a lost one shows. */
  count,
  /** By the sender's `performance.now()`. */
  time: s.number(0),
  /** What all relays must have in common. A heartbeat holds only this and `founded`. */
  terms: s.optional(shortName),
  /** When the first relay started whose knowledge the sender has. */
  founded: s.optional(stamp),
  entries: s.optional(
    s.list(
      s.where(entry, "of one player", ({ player, record, visit, sanctions = [] }) =>
        [record, visit, ...sanctions].every((each) => !each || each.player === player),
      ),
    ),
  ),
  /** Of the sender's own players, in order. */
  speaking: s.optional(s.list(speaker)),
  /** For all that the receiver has learned from this time on, by its own clock. */
  ask: s.optional(s.options({ id: count, since: s.number() })),
  answer: s.optional(s.options({ id: count, part: count, last: s.boolean })),
});

export type ClusterMessage = s.Input<typeof clusterMessage>;
export type MessageBody = Omit<ClusterMessage, "from" | "count" | "time">;

const decoder = new TextDecoder("utf-8", { fatal: true });

/** Gives `undefined` for junk. */
function readMessage(bytes: Uint8Array): ClusterMessage | undefined {
  try {
    return s.check("message", clusterMessage, JSON.parse(decoder.decode(bytes)));
  } catch {
    return undefined;
  }
}

/** A piece begins with three varints: its sender, its index, and how many more follow. */
const HEADER_BYTES = 21;

/** Bounds what junk can make a relay keep: the bytes of all unfinished messages, and their number. */
const MOST_UNFINISHED_BYTES = 64 << 20;
const MOST_UNFINISHED = 256;

const OPENING = Buffer.from('{"from":');

/** So that junk is counted at once, and not kept as the start of something. */
const opensMessage = (piece: Uint8Array): boolean => OPENING.equals(piece.subarray(0, OPENING.length));

/** Sends and receives messages, in pieces where NATS takes no message as long. One player's `blocked` can be. */
export class Messenger {
  /** This relay's, and new with each start. */
  readonly id = randomInt(1, 2 ** 48);
  readonly #bus: NatsBus;
  readonly #subjects: Subjects;
  readonly #onJunk: () => void;
  /** By sender, whose pieces come in a row. */
  readonly #unfinished = new Map<number, Uint8Array[]>();
  #unfinishedBytes = 0;
  #count = 0;

  constructor(bus: NatsBus, subjects: Subjects, onJunk: () => void) {
    this.#bus = bus;
    this.#subjects = subjects;
    this.#onJunk = onJunk;
  }

  /** Only these are made up for if they are lost. */
  toAll(body: MessageBody, now: number): void {
    this.#count++;
    this.#send(this.#subjects.all, body, now);
  }

  toRelay(id: number, body: MessageBody, now: number): void {
    this.#send(this.#subjects.relay(id), body, now);
  }

  toRoom(room: string, body: MessageBody, now: number): void {
    this.#send(this.#subjects.presence(room), body, now);
  }

  /** Takes one message, and gives the message that it completes. */
  read(bytes: Uint8Array): ClusterMessage | undefined {
    const reader = new ByteReader(bytes);
    const [from, index, following] = [reader.varint(), reader.varint(), reader.varint()];
    const pieces = this.#takeUnfinished(from);
    if (index === 0) pieces.length = 0;
    const piece = reader.raw(reader.remaining);
    const inOrder = !reader.failed && index === pieces.length && (index > 0 ? piece.length > 0 : opensMessage(piece));
    pieces.push(piece);
    if (inOrder && following > 0) {
      this.#keepUnfinished(from, pieces);
      return undefined;
    }
    const message = inOrder ? readMessage(index === 0 ? pieces[0] : joinBytes(...pieces)) : undefined;
    if (message?.from === from && from !== this.id) return message;
    this.#onJunk();
    return undefined;
  }

  #takeUnfinished(from: number): Uint8Array[] {
    const pieces = this.#unfinished.get(from) ?? [];
    this.#unfinished.delete(from);
    for (const { length } of pieces) this.#unfinishedBytes -= length;
    return pieces;
  }

  #keepUnfinished(from: number, pieces: Uint8Array[]): void {
    this.#unfinished.set(from, pieces);
    for (const { length } of pieces) this.#unfinishedBytes += length;
    for (const oldest of this.#unfinished.keys()) {
      if (this.#unfinishedBytes <= MOST_UNFINISHED_BYTES && this.#unfinished.size <= MOST_UNFINISHED) return;
      this.#takeUnfinished(oldest);
      this.#onJunk();
    }
  }

  #send(subject: string, body: MessageBody, time: number): void {
    const message: ClusterMessage = { from: this.id, count: this.#count, time, ...body };
    const bytes = Buffer.from(JSON.stringify(message));
    const size = this.#bus.maxPayload - HEADER_BYTES;
    const pieces = Math.ceil(bytes.length / size);
    for (let index = 0; index < pieces; index++) {
      const header = new ByteWriter(HEADER_BYTES);
      for (const value of [this.id, index, pieces - 1 - index]) header.varint(value);
      this.#bus.publish(subject, Buffer.concat([header.written(), bytes.subarray(index * size, (index + 1) * size)]));
    }
  }
}
