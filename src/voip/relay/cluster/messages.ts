// All that relays tell each other but speech. It is JSON, and is checked like anything else from a network.

import { randomInt } from "node:crypto";
import { checkArray, checkBoolean, checkInteger, checkName, checkNumber } from "../../../platform/addon.ts";
import { readRecord } from "../../link/gateway/tickets.ts";
import type { TicketRecord } from "../../link/gateway/types.ts";
import { ByteReader, ByteWriter, joinBytes } from "../../wire/bytes.ts";
import { checkSettings, checkShortName, type PlayerSettings } from "../settings.ts";
import type { NatsBus } from "./bus.ts";
import type { Subjects } from "./subjects.ts";

export type SettingName = keyof PlayerSettings;

/** Some of a player's settings. Stamps are in milliseconds since 1970, and the later one wins. */
export interface StampedSettings {
  settings: PlayerSettings;
  stamps: Partial<Record<SettingName, number>>;
  /** When the game last spoke of the player, and last removed them. 0 is never. */
  named: number;
  removed: number;
}

export interface Entry {
  player: string;
  facts?: StampedSettings;
  /** Set if the facts hold every setting that the sender knows. */
  whole?: boolean;
  /** The newest that the sender knows. */
  record?: TicketRecord;
  /** What admitted the player to the sender, or `null` if they are not there. */
  visit?: TicketRecord | null;
}

export interface MessageBody {
  /** What all relays must have in common. A heartbeat holds only this and `founded`. */
  terms?: string;
  /** When the first relay started whose knowledge the sender has, in milliseconds since 1970. */
  founded?: number;
  entries?: Entry[];
  /** Of the sender's own players, in order. */
  speaking?: [player: string, speaking: boolean][];
  /** For all that the receiver has learned from this time on, by its own clock. */
  ask?: { id: number; since: number };
  answer?: { id: number; part: number; last: boolean };
}

export interface ClusterMessage extends MessageBody {
  from: number;
  /** How many messages the sender has sent to all, so that a lost one shows. */
  count: number;
  /** By the sender's `performance.now()`. */
  time: number;
}

/** A stamp that is further ahead than so many milliseconds would outrank the game for too long. */
const MOST_CLOCK_ERROR = 3_600_000;

const checkStamp = (stamp: unknown): number => checkNumber("stamp", stamp, 0, Date.now() + MOST_CLOCK_ERROR);

function checkFacts(facts: StampedSettings): StampedSettings {
  const settings = checkSettings(facts.settings);
  const stamps: StampedSettings["stamps"] = {};
  for (const name of Object.keys(settings) as SettingName[]) stamps[name] = checkStamp(facts.stamps[name]);
  return { settings, stamps, named: checkStamp(facts.named), removed: checkStamp(facts.removed) };
}

function checkRecord(player: string, value: TicketRecord): TicketRecord {
  const record = readRecord(value);
  if (record?.player !== player) throw new TypeError("a ticket record is malformed");
  checkStamp(record.issuedAt);
  return record;
}

function checkEntry({ player, facts, whole, record, visit }: Entry): Entry {
  if (visit !== undefined && visit !== null) checkName("holder", visit.holder);
  return {
    player: checkShortName("player", player),
    facts: facts === undefined ? facts : checkFacts(facts),
    whole: whole === undefined ? whole : checkBoolean("whole", whole),
    record: record === undefined ? record : checkRecord(player, record),
    visit: visit === undefined || visit === null ? visit : checkRecord(player, visit),
  };
}

function checkLetter(message: ClusterMessage): ClusterMessage {
  const { from, count, time, terms, founded, entries = [], speaking = [], ask, answer } = message;
  const whole = (value: number): number => checkInteger("a number", value, 0, Number.MAX_SAFE_INTEGER);
  return {
    from: whole(from),
    count: whole(count),
    time: checkNumber("time", time, 0),
    terms: terms === undefined ? terms : checkShortName("terms", terms),
    founded: founded === undefined ? founded : checkStamp(founded),
    entries: checkArray("entries", entries).map(checkEntry),
    speaking: checkArray("speaking", speaking).map(([id, on]) => [checkName("id", id), checkBoolean("on", on)]),
    ask: ask === undefined ? ask : { id: whole(ask.id), since: checkNumber("since", ask.since) },
    answer:
      answer === undefined
        ? answer
        : { id: whole(answer.id), part: whole(answer.part), last: checkBoolean("last", answer.last) },
  };
}

const decoder = new TextDecoder("utf-8", { fatal: true });

/** Gives `undefined` for junk. */
export function readMessage(bytes: Uint8Array): ClusterMessage | undefined {
  try {
    return checkLetter(JSON.parse(decoder.decode(bytes)));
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
