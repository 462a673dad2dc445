import { FRAMES, ROW } from "../kernels/layout.ts";
import type { Peer } from "../kernels/workspace.ts";
import { NONE, type QueueGroupMessage } from "../protocol/commands.ts";
import { MAX_STEP } from "../protocol/limits.ts";
import type { Samples } from "../protocol/records.ts";
import { Report } from "../protocol/reports.ts";
import { askForMore, type Feed, type Feeds } from "./feed.ts";
import type { Source } from "./source.ts";

// The drift servo: a critically damped loop from the error in queued seconds to the speed of playing.
const PROPORTIONAL = 0.2;
const INTEGRAL = PROPORTIONAL ** 2 / 4;
/** Samples arrive in packets, so the fill is averaged over this many seconds. */
const AVERAGING = 0.5;
/** 17 cents. Real clocks differ by a fiftieth of that. */
const LARGEST_CORRECTION = 0.01;

/** A synced queue starts on this many frames: a block, the fade-out that may have to follow it, and a resampler's reach. */
const SYNCED_START_FRAMES = 320;
/** A synced queue gives its memory back when nothing has been written for this many blocks and nothing is playing. */
const QUIET_BLOCKS = 16;
const MOST_SPARE_FEEDS = 16;
const SILENCE = new Float64Array(FRAMES);

/** Audio that another thread writes. It feeds one voice at a time, and the others wait in silence. */
class Queue implements Source {
  readonly sampleRate: number;
  readonly channels: number;
  readonly id: number;
  /** A synced queue has one only while it holds audio. */
  feed: Feed | undefined = undefined;
  /** A synced queue's audio passes by itself, so its virtual voice has nothing to do. */
  readonly skip: (() => boolean) | undefined;
  readonly #group: QueueGroup;
  readonly #isSynced: boolean;
  /** Its voices. A synced queue feeds the oldest, and another the first to start. */
  readonly #slots: number[] = [];
  #hasReader: boolean;
  /** Blocks that it has held too little to start, or for a synced queue that nothing has been written for. */
  #waitedBlocks = 0;
  /** For a live queue: the averaged error in seconds, and the servo's integral. */
  readonly #servo = new Float64Array(2);
  /** For a synced queue: frames that the writer has not yet been told are gone. */
  #owedFrames = 0;
  #wasRead = false;

  constructor(group: QueueGroup, id: number) {
    this.sampleRate = group.settings.sampleRate;
    this.channels = group.settings.channels;
    this.id = id;
    this.#group = group;
    this.#hasReader = this.#isSynced = group.settings.pacing === "synced";
    this.skip = this.#isSynced ? () => true : undefined;
    if (!this.#isSynced) this.feed = group.lend(id);
  }

  get frames(): number {
    return this.feed ? this.feed.ring.ahead : 0;
  }

  /** The slot of the voice that it feeds, or `NONE`. */
  get reader(): number {
    return this.#hasReader && this.#slots.length > 0 ? this.#slots[0] : NONE;
  }

  isStarved(slot: number): boolean {
    return slot !== this.reader || (this.feed?.isWaiting ?? true);
  }

  open(slot: number): void {
    this.#slots.push(slot);
    if (this.#isSynced) this.#group.feeds.converter.playheads.isDry[slot] = 1;
  }

  close(slot: number): void {
    if (slot === this.reader) {
      this.feed?.handOver();
      this.#hasReader = this.#isSynced;
    }
    this.#slots.splice(this.#slots.indexOf(slot), 1);
  }

  take(samples: Samples): void {
    this.feed ??= this.#group.lend(this.id);
    this.feed.take(samples);
    if (!this.#isSynced) return;
    this.#owedFrames += samples.length;
    this.#waitedBlocks = 0;
  }

  read(slot: number, row: number, lead: number): boolean {
    const { feed } = this;
    if (!this.#hasReader) {
      this.#slots[this.#slots.indexOf(slot)] = this.#slots[0];
      this.#slots[0] = slot;
      this.#hasReader = true;
    }
    if (!feed || slot !== this.reader) {
      this.#group.feeds.converter.silenceFrom(row, this.channels, lead);
      return true;
    }
    const { maxFrames, pacing } = this.#group.settings;
    this.#wasRead = true;
    if (this.#isSynced) {
      // Its audio comes at the pace of the blocks, so no pitch or Doppler shift may change that at which it is read.
      const { playheads, workspace } = this.#group.feeds.converter;
      playheads.step[slot] = playheads.lastStep[slot] = this.sampleRate / workspace.config.sampleRate;
    }
    if (feed.isWaiting) this.#prepareToStart(feed, slot);
    else if (feed.ring.ahead > maxFrames) feed.interrupt();
    return pacing === "live" && !feed.isWaiting ? this.#readLive(feed, slot, row, lead) : feed.read(slot, row, lead);
  }

  /** For a synced queue that holds audio: `frames` of it have passed. Returns how many have left since the last call. */
  endBlock(feed: Feed, frames: number): number {
    if (!this.#wasRead) feed.pass(frames);
    const isSpent = this.#wasRead ? feed.isWaiting : feed.ring.ahead === 0;
    this.#wasRead = false;
    if (++this.#waitedBlocks > QUIET_BLOCKS && isSpent) this.dispose();
    const freed = this.#owedFrames - this.frames;
    this.#owedFrames -= freed;
    return freed;
  }

  abandon(): void {
    this.#group.queues.delete(this.id);
  }

  dispose(): void {
    if (this.feed) this.#group.takeBack(this.feed);
    this.feed = undefined;
    if (this.reader !== NONE) this.#group.feeds.converter.playheads.isDry[this.reader] = 1;
  }

  /** It starts with `latencyFrames` in hand, or after that long with less, so that a short sound is not left waiting. */
  #prepareToStart(feed: Feed, slot: number): void {
    const { latencyFrames, pacing } = this.#group.settings;
    const { playheads, workspace } = this.#group.feeds.converter;
    feed.ring.skip(Math.max(feed.staleFrames, pacing === "live" ? feed.ring.ahead - latencyFrames : 0));
    feed.staleFrames = 0;
    if (this.#isSynced) {
      feed.startFrames = Math.ceil(SYNCED_START_FRAMES * playheads.step[slot]) | 0;
      return;
    }
    // What a resampler can't play until more comes does not count as something to wait with.
    this.#waitedBlocks = feed.ring.ahead > feed.leftOverFrames ? this.#waitedBlocks + 1 : 0;
    const waitedEnough = this.#waitedBlocks * FRAMES * this.sampleRate > latencyFrames * workspace.config.sampleRate;
    feed.startFrames = waitedEnough ? 0 : Math.max(latencyFrames, feed.leftOverFrames + 1);
    if (feed.ring.ahead >= feed.startFrames) this.#waitedBlocks = 0;
    this.#servo[0] = 0;
  }

  /** Reads a little faster or slower, to keep `latencyFrames` queued. */
  #readLive(feed: Feed, slot: number, row: number, lead: number): boolean {
    const { playheads, workspace } = this.#group.feeds.converter;
    const servo = this.#servo;
    const seconds = FRAMES / workspace.config.sampleRate;
    const excess = (feed.ring.ahead - this.#group.settings.latencyFrames) / this.sampleRate;
    servo[0] += ((excess - servo[0]) * seconds) / AVERAGING;
    servo[1] = Math.max(-LARGEST_CORRECTION, Math.min(LARGEST_CORRECTION, servo[1] + INTEGRAL * servo[0] * seconds));
    const correction = Math.max(-LARGEST_CORRECTION, Math.min(LARGEST_CORRECTION, PROPORTIONAL * servo[0] + servo[1]));
    const nominal = playheads.step[slot];
    playheads.step[slot] = Math.min(MAX_STEP, nominal * (1 + correction));
    const more = feed.read(slot, row, lead);
    playheads.step[slot] = nominal;
    return more;
  }
}

/** The queues of one writer: a game's one, or voice chat's thousands. A synced queue costs nothing while it is empty. */
export class QueueGroup {
  readonly feeds: Feeds;
  readonly settings: QueueGroupMessage;
  /** By the id of their source. */
  readonly queues = new Map<number, Queue>();
  /** Whether the writer is sent a `Rendered` report for each block. */
  isFollowed = false;
  readonly #writer: Peer;
  /** The synced queues that hold audio. */
  readonly #flowing: Queue[] = [];
  #flowingCount = 0;
  readonly #spares: Feed[] = [];
  #spareCount = 0;
  #isClosed = false;
  /** The fraction of one of its frames that is left over from the last block, times the mixer's rate. */
  readonly #remainder = new Float64Array(1);

  constructor(feeds: Feeds, settings: QueueGroupMessage) {
    this.feeds = feeds;
    this.settings = settings;
    this.#writer = feeds.converter.workspace.connect(settings.writer);
  }

  createQueue(id: number): Source {
    const queue = new Queue(this, id);
    this.queues.set(id, queue);
    return queue;
  }

  write(id: number, samples: Samples): void {
    const queue = this.queues.get(id);
    if (!queue) askForMore(this.#writer, id, (samples.length / this.settings.channels) | 0);
    else if (!queue.feed) this.#flowing[this.#flowingCount++] = queue;
    queue?.take(samples);
  }

  /** Pads a queue with silence until it holds as much as its leader. */
  align(id: number, leader: number): void {
    const frames = (this.queues.get(leader)?.frames ?? 0) - (this.queues.get(id)?.frames ?? Infinity);
    if (frames <= 0) return;
    askForMore(this.#writer, id, -frames);
    for (let left = frames; left > 0; left -= FRAMES) {
      this.write(id, { words: SILENCE, start: 0, length: Math.min(FRAMES, left) });
    }
  }

  /** Calls `wake` for each voice whose queue has something to play again. */
  beginBlock(wake: (slot: number) => void): void {
    const { isDry } = this.feeds.converter.playheads;
    for (let i = 0; i < this.#flowingCount; i++) {
      const { reader } = this.#flowing[i];
      if (reader === NONE || !isDry[reader]) continue;
      isDry[reader] = 0;
      wake(reader);
    }
  }

  /** `monitorRow` is the address of the monitored submix's rows, or `NONE`. */
  endBlock(monitorRow: number): void {
    const { sampleRate } = this.settings;
    const mixerRate = this.feeds.converter.workspace.config.sampleRate;
    const frames = ((this.#remainder[0] + FRAMES * sampleRate) / mixerRate) | 0;
    this.#remainder[0] += FRAMES * sampleRate - frames * mixerRate;
    let kept = 0;
    for (let i = 0; i < this.#flowingCount; i++) {
      const queue = this.#flowing[i];
      const freed = queue.feed ? queue.endBlock(queue.feed, frames) : 0;
      if (freed > 0) askForMore(this.#writer, queue.id, freed);
      if (queue.feed) this.#flowing[kept++] = queue;
    }
    this.#flowingCount = kept;
    if (this.isFollowed) this.#reportBlock(frames, monitorRow);
  }

  lend(id: number): Feed {
    const { channels, maxFrames, pacing } = this.settings;
    // A live queue has room beyond its bound, to fade out in before it skips ahead.
    const capacity = maxFrames * (pacing === "live" ? 2 : 1);
    const feed =
      this.#spareCount > 0 ? this.#spares[--this.#spareCount] : this.feeds.create(this.#writer, channels, capacity);
    feed.restart(0);
    feed.id = id;
    feed.overwrites = feed.fadesIn = pacing !== "buffered";
    // Synced queues run dry at the end of everything that they play.
    feed.countsStarvation = pacing !== "synced";
    return feed;
  }

  takeBack(feed: Feed): void {
    if (this.#isClosed || this.#spareCount === MOST_SPARE_FEEDS) this.feeds.dispose(feed);
    else this.#spares[this.#spareCount++] = feed;
  }

  /** Its queues have been unloaded. They play what they hold while their voices fade. */
  close(): void {
    this.#isClosed = true;
    while (this.#spareCount > 0) this.feeds.dispose(this.#spares[--this.#spareCount]);
    Report.HangUp.add(this.#writer.outbox);
    this.#writer.close();
  }

  #reportBlock(frames: number, monitorRow: number): void {
    const { memory, config, now } = this.feeds.converter.workspace;
    const report = Report.Rendered.add(this.#writer.outbox, monitorRow === NONE ? 0 : FRAMES);
    report.frame = now[0];
    report.frames = frames;
    const { words, start, length } = report.samples;
    for (let i = 0; i < length; i++) {
      let sum = 0;
      for (let channel = 0; channel < config.channels; channel++) sum += memory.floats[monitorRow + channel * ROW + i];
      words[start + i] = sum / config.channels;
    }
  }
}
