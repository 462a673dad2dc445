import { FRAMES, ROW } from "../kernels/layout.ts";
import type { Peer } from "../kernels/workspace.ts";
import { MAX_STEP } from "../protocol/limits.ts";
import type { Samples } from "../protocol/records.ts";
import { Report } from "../protocol/reports.ts";
import { BLOCK_REACH, FrameRing } from "./frame-ring.ts";
import type { RateConverter } from "./rate-converter.ts";

const FADE_FRAMES = 128;
const Flow = { Waiting: 0, Playing: 1, Draining: 2 } as const;

const eased = (t: number): number => (t >= 1 ? 1 : t * t * (3 - 2 * t));

/** Tells a sender that so many frames have left its feed. */
export function askForMore(sender: Peer, feed: number, frames: number): void {
  const more = Report.More.add(sender.outbox);
  more.feed = feed;
  more.frames = frames;
}

/** Audio that another thread sends for one voice. When it runs dry it fades out, waits, and fades in where it left off. */
export class Feed {
  /** What its sender calls it. */
  id = 0;
  readonly ring: FrameRing;
  /** It plays once it holds this many frames, or has ended. */
  startFrames = 0;
  /** Whether it stays open while its voice is virtual, and what it must then hold to count as ready. */
  isKept = false;
  readyFrames = 0;
  /** Whether the next start is in mid-sound, and so needs a fade. */
  fadesIn = false;
  /** Whether time passes while it waits for the next start, so that what comes too late is not played. */
  keepsTime = false;
  /** Whether what does not fit pushes out the oldest frames. Otherwise the sender is told when there is room. */
  overwrites = false;
  /** Whether running dry is a fault, for `stats.starvations`. */
  countsStarvation = true;
  /** Frames before a splice, to be skipped at the next start. */
  staleFrames = 0;
  /** What it still held when it last ran dry. */
  leftOverFrames = 0;
  /** Of a looping stream: where its file turned out to end, if that is before the end that was asked for. Else 0. */
  foundEnd = 0;
  /** Whether its sender broke off in mid-sound, so that it fades out at its end. */
  hasFailed = false;
  readonly #owner: Feeds;
  readonly #sender: Peer;
  readonly #requestFrames: number;
  #flow: number = Flow.Waiting;
  #framesSinceStart = 0;
  /** While draining: the output frames until silence, and over how many of the last it fades. */
  #framesLeft = 0;
  #fadeOutFrames = 0;
  #freedFrames = 0;

  constructor(owner: Feeds, sender: Peer, channels: number, capacity: number) {
    this.#owner = owner;
    this.#sender = sender;
    this.ring = new FrameRing(owner.converter, channels, capacity);
    this.#requestFrames = Math.min(capacity >> 3, 4096);
  }

  get isWaiting(): boolean {
    return this.#flow === Flow.Waiting;
  }

  restart(pastFrames: number): void {
    this.ring.reset(pastFrames);
    this.hasFailed = false;
    this.#flow = Flow.Waiting;
    this.cutTo(this.ring.ahead);
  }

  /** Keeps no more than `frames`, for a new sender to go on from. That one is told of all the room that there is. */
  cutTo(frames: number): void {
    this.ring.ahead = Math.min(this.ring.ahead, frames);
    this.#freedFrames = this.foundEnd = 0;
  }

  take({ words, start, length }: Samples): void {
    const { ring } = this;
    const frames = (length / ring.channels) | 0;
    if (this.overwrites && frames > ring.room) this.#makeRoom();
    ring.write(words, start, frames, Math.min(frames, ring.room));
  }

  /** Drops all but what a fade-out needs. What is written next follows a splice, which must never be played. */
  #makeRoom(): void {
    this.interrupt();
    this.ring.ahead = this.staleFrames = this.isWaiting ? 0 : Math.min(this.ring.ahead, 8 * FADE_FRAMES);
  }

  end(failed = false): void {
    this.hasFailed = failed;
    this.ring.ended = true;
  }

  /** Another voice takes over, in the middle of the sound. */
  handOver(): void {
    if (!this.isWaiting) this.#framesSinceStart = 0;
  }

  /** Lets frames go by unheard. What is heard next fades in. */
  pass(frames: number): void {
    this.ring.skip(Math.min(frames, this.ring.ahead));
    this.staleFrames = Math.max(0, this.staleFrames - frames);
    this.#flow = Flow.Waiting;
    this.fadesIn = true;
  }

  /** Lets a block go by unheard, whether its frames have come or not. Returns whether there is more. */
  follow(slot: number, lead: number): boolean {
    const { converter } = this.#owner;
    converter.skip(slot, lead);
    this.ring.overtake(converter.span);
    this.#flow = Flow.Waiting;
    this.keepsTime = this.fadesIn = true;
    this.#askForMore(converter.span);
    return !this.ring.ended || this.ring.ahead > 0;
  }

  /** Fades out now, though there is more. */
  interrupt(): void {
    if (this.#flow === Flow.Playing) this.#drain(FADE_FRAMES);
  }

  read(slot: number, row: number, lead: number): boolean {
    const { ring } = this;
    const { converter } = this.#owner;
    const isStem = converter.playheads.isStem[slot] === 1;
    if (this.#flow === Flow.Waiting) {
      if (ring.ahead < this.startFrames && !ring.ended) {
        converter.silenceFrom(row, ring.channels, lead);
        return !(this.keepsTime || isStem) || this.follow(slot, lead);
      }
      this.#flow = Flow.Playing;
      this.keepsTime = false;
      this.#framesSinceStart = this.fadesIn ? 0 : FADE_FRAMES;
    }
    let frames = FRAMES - lead;
    converter.plan(slot, frames);
    if (this.#flow === Flow.Playing && (!ring.ended || this.hasFailed)) this.#drainIfShort(slot, frames);
    if (this.#flow === Flow.Draining && this.#framesLeft < frames) {
      frames = this.#framesLeft;
      converter.plan(slot, frames);
    }
    const aheadBefore = ring.ahead;
    const more = ring.play(slot, row, lead);
    converter.silenceFrom(row, ring.channels, lead + frames);
    if (this.#flow === Flow.Draining || this.#framesSinceStart < FADE_FRAMES) this.#fade(row + lead, frames);
    this.staleFrames = Math.max(0, this.staleFrames - (aheadBefore - ring.ahead));
    this.#askForMore(aheadBefore - ring.ahead);
    if (isStem && more && !this.hasFailed && lead + frames < FRAMES) return this.follow(slot, lead + frames);
    return more && !(this.hasFailed && this.isWaiting);
  }

  /** The fade needs sound to work on, so it begins while there is still just enough. */
  #drainIfShort(slot: number, frames: number): void {
    const { playheads, margin } = this.#owner.converter;
    const step = Math.max(playheads.step[slot], playheads.lastStep[slot]);
    const playable = (this.ring.ahead - margin - playheads.fraction[slot]) / step;
    if (playable >= frames + FADE_FRAMES) return;
    if (this.countsStarvation) this.#owner.starvations++;
    this.#drain(Math.max(0, playable) | 0);
  }

  #drain(frames: number): void {
    this.#flow = Flow.Draining;
    this.#framesLeft = frames;
    this.#fadeOutFrames = Math.min(frames, FADE_FRAMES);
    this.fadesIn = true;
  }

  #fade(first: number, frames: number): void {
    const { floats } = this.#owner.converter.workspace.memory;
    const draining = this.#flow === Flow.Draining;
    for (let i = 0; i < frames; i++) {
      const fadeOut = draining ? eased((this.#framesLeft - i) / this.#fadeOutFrames) : 1;
      const gain = fadeOut * eased((this.#framesSinceStart + i) / FADE_FRAMES);
      for (let channel = 0; channel < this.ring.channels; channel++) floats[first + channel * ROW + i] *= gain;
    }
    this.#framesSinceStart = Math.min(FADE_FRAMES, this.#framesSinceStart + frames);
    if (!draining) return;
    this.#framesLeft -= frames;
    if (this.#framesLeft > 0) return;
    this.#flow = Flow.Waiting;
    this.leftOverFrames = Math.min(this.ring.ahead, this.#owner.converter.margin + MAX_STEP);
  }

  #askForMore(freed: number): void {
    if (this.overwrites) return;
    this.#freedFrames += freed;
    if (this.#freedFrames < this.#requestFrames && this.#flow !== Flow.Waiting) return;
    askForMore(this.#sender, this.id, this.#freedFrames);
    this.#freedFrames = 0;
  }
}

/** A renderer's feeds, and their memory. */
export class Feeds {
  readonly converter: RateConverter;
  streamThread: Peer | undefined = undefined;
  /** Those of streamed voices. */
  readonly streams: Feed[] = [];
  starvations = 0;
  /** Kernel memory held. */
  words = 0;
  readonly #byId = new Map<number, Feed>();
  #lastStreamId = 0;

  constructor(converter: RateConverter) {
    this.converter = converter;
  }

  create(sender: Peer, channels: number, capacity: number): Feed {
    const feed = new Feed(this, sender, channels, capacity);
    this.words += feed.ring.words;
    return feed;
  }

  /** Names a stream's feed: anew for each seek, so that samples sent before it are ignored. */
  open(feed: Feed): void {
    feed.id = ++this.#lastStreamId;
    this.#byId.set(feed.id, feed);
  }

  close(feed: Feed, sender: Peer): void {
    this.#byId.delete(feed.id);
    Report.CloseFeed.add(sender.outbox).feed = feed.id;
  }

  dispose(feed: Feed): void {
    this.words -= feed.ring.words;
    feed.ring.dispose();
  }

  find(id: number): Feed | undefined {
    return this.#byId.get(id);
  }

  anyStreamIsShort(): boolean {
    for (let i = 0; i < this.streams.length; i++) {
      const { ring, readyFrames } = this.streams[i];
      if (!ring.ended && ring.ahead < Math.max(BLOCK_REACH, readyFrames)) return true;
    }
    return false;
  }
}
