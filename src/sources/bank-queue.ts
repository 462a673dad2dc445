import { NONE } from "../protocol/commands.ts";
import type { Feed } from "./feed.ts";
import type { RateConverter } from "./rate-converter.ts";
import type { Source } from "./source.ts";

/** A start needs this many frames: a block, the fade-out that may have to follow it, and a resampler's reach. */
const START_FRAMES = 320;
/** It gives its memory back when nothing has been written for this many blocks and nothing is playing. */
const QUIET_BLOCKS = 16;

/** What a queue needs of its bank. */
export interface Shelf {
  readonly converter: RateConverter;
  readonly sampleRate: number;
  /** Tells a voice that its source has something to play again. */
  rouse(slot: number): void;
  lend(): Feed;
  takeBack(feed: Feed): void;
  forget(key: number): void;
}

/** One queue of a bank. It feeds the oldest of its voices, and its audio passes whether that is heard or not. */
export class BankQueue implements Source {
  readonly sampleRate: number;
  readonly channels = 1;
  readonly key: number;
  readonly #shelf: Shelf;
  /** Oldest first. */
  readonly #slots: number[] = [];
  #feed: Feed | undefined = undefined;
  /** Frames that the writer has not yet been told are gone. */
  #owedFrames = 0;
  #quietBlocks = 0;
  #wasRead = false;

  constructor(shelf: Shelf, key: number) {
    this.sampleRate = shelf.sampleRate;
    this.key = key;
    this.#shelf = shelf;
  }

  get holdsAudio(): boolean {
    return this.#feed !== undefined;
  }

  get frames(): number {
    return this.#feed ? this.#feed.ring.ahead : 0;
  }

  /** The slot of the voice that it feeds, or `NONE`. */
  get reader(): number {
    return this.#slots.length > 0 ? this.#slots[0] : NONE;
  }

  open(slot: number): boolean {
    this.#slots.push(slot);
    this.#shelf.converter.playheads.isDry[slot] = 1;
    return true;
  }

  close(slot: number): void {
    if (slot === this.reader) this.#feed?.handOver();
    this.#slots.splice(this.#slots.indexOf(slot), 1);
  }

  take(words: Float64Array, at: number, count: number): void {
    this.#feed ??= this.#shelf.lend();
    this.#feed.take(words, at, count);
    this.#owedFrames += count;
    this.#quietBlocks = 0;
  }

  /** For a queue that holds audio. */
  beginBlock(): void {
    const { reader } = this;
    const { isDry } = this.#shelf.converter.playheads;
    if (reader === NONE || !isDry[reader]) return;
    isDry[reader] = 0;
    this.#shelf.rouse(reader);
  }

  read(slot: number, row: number, lead: number): boolean {
    const feed = this.#feed;
    if (!feed || slot !== this.reader) {
      this.#shelf.converter.silenceFrom(row, 1, lead);
      return true;
    }
    this.#wasRead = true;
    if (feed.isWaiting) {
      feed.ring.skip(feed.staleFrames);
      feed.staleFrames = 0;
      feed.startFrames = Math.ceil(START_FRAMES * this.#shelf.converter.playheads.step[slot]) | 0;
    }
    return feed.read(slot, row, lead);
  }

  skip(): boolean {
    return true;
  }

  /** `frames` of the bank have passed. Returns how many have left the queue since the last call. */
  endBlock(frames: number): number {
    const feed = this.#feed;
    if (!feed) return 0;
    if (!this.#wasRead) feed.pass(frames);
    const isSpent = this.#wasRead ? feed.isWaiting : feed.ring.ahead === 0;
    this.#wasRead = false;
    if (++this.#quietBlocks > QUIET_BLOCKS && isSpent) this.#empty();
    const freed = this.#owedFrames - this.frames;
    this.#owedFrames -= freed;
    return freed;
  }

  abandon(): void {
    this.#shelf.forget(this.key);
  }

  dispose(): void {
    this.#empty();
  }

  #empty(): void {
    if (this.#feed) this.#shelf.takeBack(this.#feed);
    this.#feed = undefined;
    if (this.reader !== NONE) this.#shelf.converter.playheads.isDry[this.reader] = 1;
  }
}
