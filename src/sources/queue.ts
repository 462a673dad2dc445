import { FRAMES } from "../kernels/layout.ts";
import type { Peer } from "../kernels/workspace.ts";
import type { QueueMessage } from "../protocol/commands.ts";
import { MAX_STEP } from "../protocol/limits.ts";
import type { Feed } from "./feed.ts";
import type { Feeds } from "./feeds.ts";
import type { Source } from "./source.ts";

// The drift servo: a critically damped loop from the error in queued seconds to the speed of playing.
const PROPORTIONAL = 0.2;
const INTEGRAL = PROPORTIONAL ** 2 / 4;
/** Samples arrive in packets, so the fill is averaged over this many seconds. */
const AVERAGING = 0.5;
/** 17 cents. Real clocks differ by a fiftieth of that. */
const LARGEST_CORRECTION = 0.01;

/** Audio that the user writes, from any thread. It feeds one voice at a time. */
export class Queue implements Source {
  readonly sampleRate: number;
  readonly channels: number;
  readonly #feeds: Feeds;
  readonly #writer: Peer;
  readonly #feed: Feed;
  readonly #settings: QueueMessage;
  readonly #blockSeconds: number;
  /** The voice that it feeds. Another waits in silence until that one has ended. */
  #reader = -1;
  /** Blocks that it has held too little to start. */
  #waitedBlocks = 0;
  /** The averaged error in seconds, and the servo's integral. */
  readonly #servo = new Float64Array(2);

  constructor(feeds: Feeds, id: number, settings: QueueMessage) {
    const { workspace } = feeds.converter;
    this.sampleRate = settings.sampleRate;
    this.channels = settings.channels;
    this.#feeds = feeds;
    this.#settings = settings;
    this.#blockSeconds = FRAMES / workspace.config.sampleRate;
    this.#writer = workspace.connect(settings.writer);
    // A live queue has room beyond its bound, to fade out in before it skips ahead.
    this.#feed = feeds.create(this.#writer, this.channels, settings.maxFrames * (settings.live ? 2 : 1));
    this.#feed.overwrites = this.#feed.fadesIn = settings.live;
    feeds.open(this.#feed, id);
  }

  close(slot: number): void {
    if (this.#reader !== slot) return;
    this.#reader = -1;
    this.#feed.handOver();
  }

  read(slot: number, row: number, lead: number): boolean {
    const feed = this.#feed;
    const { converter } = this.#feeds;
    if (this.#reader < 0) this.#reader = slot;
    if (this.#reader !== slot) {
      converter.silenceFrom(row, this.channels, lead);
      return true;
    }
    const { latencyFrames, maxFrames, live } = this.#settings;
    if (feed.isWaiting) this.#prepareToStart();
    else if (feed.ring.ahead > maxFrames) feed.interrupt();
    if (!live || feed.isWaiting) return feed.read(slot, row, lead);

    const servo = this.#servo;
    const seconds = this.#blockSeconds;
    servo[0] += (((feed.ring.ahead - latencyFrames) / this.sampleRate - servo[0]) * seconds) / AVERAGING;
    servo[1] = Math.max(-LARGEST_CORRECTION, Math.min(LARGEST_CORRECTION, servo[1] + INTEGRAL * servo[0] * seconds));
    const correction = Math.max(-LARGEST_CORRECTION, Math.min(LARGEST_CORRECTION, PROPORTIONAL * servo[0] + servo[1]));
    const { step } = converter.playheads;
    const nominal = step[slot];
    step[slot] = Math.min(MAX_STEP, nominal * (1 + correction));
    const more = feed.read(slot, row, lead);
    step[slot] = nominal;
    return more;
  }

  dispose(): void {
    this.#feeds.close(this.#feed, this.#writer);
    this.#feeds.dispose(this.#feed);
    this.#writer.close();
  }

  /** It starts with `latencyFrames` in hand, or after that long with less, so that a short sound is not left waiting. */
  #prepareToStart(): void {
    const feed = this.#feed;
    const { latencyFrames, live } = this.#settings;
    if (live) feed.ring.skip(Math.max(feed.staleFrames, feed.ring.ahead - latencyFrames));
    feed.staleFrames = 0;
    // What a resampler can't play until more comes does not count as something to wait with.
    const hasNew = feed.ring.ahead > feed.leftOverFrames;
    this.#waitedBlocks = hasNew ? this.#waitedBlocks + 1 : 0;
    const waitedEnough = this.#waitedBlocks * this.#blockSeconds * this.sampleRate > latencyFrames;
    feed.startFrames = waitedEnough ? 0 : Math.max(latencyFrames, feed.leftOverFrames + 1);
    if (feed.ring.ahead >= feed.startFrames) this.#waitedBlocks = 0;
    this.#servo[0] = 0;
  }
}
