import { randomInt } from "node:crypto";
import { ByteReader, ByteWriter, joinBytes } from "../../wire/bytes.ts";
import type { Bus } from "./bus.ts";
import { type Contents, type Letter, readLetter } from "./letters.ts";
import type { Subjects } from "./subjects.ts";

/** A piece begins with three varints: its sender, its index, and how many more follow. */
const HEADER_BYTES = 21;

/** Bounds what junk can make a relay keep: the bytes of all unfinished letters, and their number. */
const MOST_UNFINISHED_BYTES = 64 << 20;
const MOST_UNFINISHED = 256;

const OPENING = Buffer.from('{"from":');

/** So that junk is counted at once, and not kept as the start of something. */
const opensLetter = (piece: Uint8Array): boolean => OPENING.equals(piece.subarray(0, OPENING.length));

/** Sends and receives letters, in pieces where NATS takes no message as long. One player's `blocked` can be. */
export class Post {
  /** This relay's, and new with each start. */
  readonly id = randomInt(1, 2 ** 48);
  readonly #bus: Bus;
  readonly #subjects: Subjects;
  readonly #onJunk: () => void;
  /** By sender, whose pieces come in a row. */
  readonly #unfinished = new Map<number, Uint8Array[]>();
  #unfinishedBytes = 0;
  #count = 0;

  constructor(bus: Bus, subjects: Subjects, onJunk: () => void) {
    this.#bus = bus;
    this.#subjects = subjects;
    this.#onJunk = onJunk;
  }

  /** Only these are made up for if they are lost. */
  toAll(contents: Contents, now: number): void {
    this.#count++;
    this.#send(this.#subjects.all, contents, now);
  }

  toRelay(id: number, contents: Contents, now: number): void {
    this.#send(this.#subjects.relay(id), contents, now);
  }

  toRoom(room: string, contents: Contents, now: number): void {
    this.#send(this.#subjects.presence(room), contents, now);
  }

  /** Takes one message, and gives the letter that it completes. */
  read(bytes: Uint8Array): Letter | undefined {
    const reader = new ByteReader(bytes);
    const [from, index, following] = [reader.varint(), reader.varint(), reader.varint()];
    const pieces = this.#takeUnfinished(from);
    if (index === 0) pieces.length = 0;
    const piece = reader.raw(reader.remaining);
    const inOrder = !reader.failed && index === pieces.length && (index > 0 ? piece.length > 0 : opensLetter(piece));
    pieces.push(piece);
    if (inOrder && following > 0) {
      this.#keepUnfinished(from, pieces);
      return undefined;
    }
    const letter = inOrder ? readLetter(index === 0 ? pieces[0] : joinBytes(...pieces)) : undefined;
    if (letter?.from === from && from !== this.id) return letter;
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

  #send(subject: string, contents: Contents, time: number): void {
    const letter: Letter = { from: this.id, count: this.#count, time, ...contents };
    const bytes = Buffer.from(JSON.stringify(letter));
    const size = this.#bus.maxPayload - HEADER_BYTES;
    const pieces = Math.ceil(bytes.length / size);
    for (let index = 0; index < pieces; index++) {
      const header = new ByteWriter(HEADER_BYTES);
      for (const value of [this.id, index, pieces - 1 - index]) header.varint(value);
      this.#bus.publish(subject, Buffer.concat([header.written(), bytes.subarray(index * size, (index + 1) * size)]));
    }
  }
}
