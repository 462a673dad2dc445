import { FRAMES, ROW } from "../kernels/layout.ts";
import type { Peer } from "../kernels/workspace.ts";
import type { BankMessage } from "../protocol/commands.ts";
import { Request } from "../protocol/events.ts";
import { BankQueue, type Shelf } from "./bank-queue.ts";
import { Feed, type FeedOwner } from "./feed.ts";
import type { RateConverter } from "./rate-converter.ts";

const SILENCE = new Float64Array(FRAMES);

/** Many mono queues that one thread writes to, in step with the renderer. Only those that hold audio cost anything. */
export class QueueBank implements FeedOwner, Shelf {
  readonly converter: RateConverter;
  readonly sampleRate: number;
  readonly rouse: (slot: number) => void;
  /** Not among the mixer's, since these queues run dry at the end of everything that they play. */
  starvations = 0;
  /** The submix whose sound the writer is sent, or `NONE`. */
  readonly monitor: number;
  readonly #writer: Peer;
  readonly #capacity: number;
  readonly #queues = new Map<number, BankQueue>();
  /** The first `#flowingCount` hold audio. */
  readonly #flowing: BankQueue[] = [];
  #flowingCount = 0;
  /** The first `#spareCount` are free. */
  readonly #spares: Feed[] = [];
  #spareCount = 0;
  #isListening = false;
  #isUnloaded = false;
  /** The fraction of one of its frames that is left over from the last block, times the mixer's rate. */
  readonly #remainder = new Float64Array(1);

  constructor(converter: RateConverter, settings: BankMessage, rouse: (slot: number) => void) {
    const { workspace } = converter;
    this.converter = converter;
    this.sampleRate = settings.sampleRate;
    this.monitor = settings.monitor;
    this.rouse = rouse;
    this.#capacity = settings.maxFrames;
    this.#writer = workspace.connect(settings.writer);
  }

  createQueue(key: number): BankQueue {
    const queue = new BankQueue(this, key);
    this.#queues.set(key, queue);
    return queue;
  }

  find(key: number): BankQueue | undefined {
    return this.#queues.get(key);
  }

  /** The writer has opened. Until then nobody would take what it is sent. */
  listen(): void {
    this.#isListening = true;
  }

  write(key: number, words: Float64Array, at: number, count: number): void {
    const queue = this.#queues.get(key);
    if (!queue) {
      this.#writer.outbox.addPair(Request.More, key, count);
      return;
    }
    if (!queue.holdsAudio) this.#flowing[this.#flowingCount++] = queue;
    queue.take(words, at, count);
  }

  /** Pads a queue with silence until it holds as much as its leader. */
  align(key: number, leader: number): void {
    const queue = this.#queues.get(key);
    const frames = (this.#queues.get(leader)?.frames ?? 0) - (queue?.frames ?? 0);
    if (!queue || frames <= 0) return;
    this.#writer.outbox.addPair(Request.More, key, -frames);
    for (let left = frames; left > 0; left -= FRAMES) this.write(key, SILENCE, 0, Math.min(FRAMES, left));
  }

  beginBlock(): void {
    for (let i = 0; i < this.#flowingCount; i++) this.#flowing[i].beginBlock();
  }

  /** `monitorRow` is the address of the monitored submix's rows, or `NONE`. */
  endBlock(monitorRow: number): void {
    const mixerRate = this.converter.workspace.config.sampleRate;
    const frames = ((this.#remainder[0] + FRAMES * this.sampleRate) / mixerRate) | 0;
    this.#remainder[0] += FRAMES * this.sampleRate - frames * mixerRate;
    let kept = 0;
    for (let i = 0; i < this.#flowingCount; i++) {
      const queue = this.#flowing[i];
      const freed = queue.endBlock(frames);
      if (freed > 0) this.#writer.outbox.addPair(Request.More, queue.key, freed);
      if (queue.holdsAudio) this.#flowing[kept++] = queue;
    }
    this.#flowingCount = kept;
    if (this.#isListening) this.#reportBlock(frames, monitorRow);
  }

  lend(): Feed {
    const feed =
      this.#spareCount > 0 ? this.#spares[--this.#spareCount] : new Feed(this, this.#writer, 1, this.#capacity);
    feed.restart(0);
    feed.overwrites = feed.fadesIn = true;
    return feed;
  }

  takeBack(feed: Feed): void {
    if (this.#isUnloaded) feed.ring.dispose();
    else this.#spares[this.#spareCount++] = feed;
  }

  forget(key: number): void {
    this.#queues.delete(key);
  }

  /** Its queues have been unloaded. They play what they hold while their voices fade. */
  unload(): void {
    this.#isUnloaded = true;
    for (let i = 0; i < this.#spareCount; i++) this.#spares[i].ring.dispose();
    this.#writer.outbox.addPair(Request.HangUp, 0, 0);
    this.#writer.close();
  }

  #reportBlock(frames: number, monitorRow: number): void {
    const { memory, config } = this.converter.workspace;
    const { outbox } = this.#writer;
    const at = outbox.add(Request.Rendered, monitorRow < 0 ? 1 : 1 + FRAMES);
    const { words } = outbox;
    words[at] = frames;
    for (let i = 0; monitorRow >= 0 && i < FRAMES; i++) {
      let sum = 0;
      for (let channel = 0; channel < config.channels; channel++) sum += memory.floats[monitorRow + channel * ROW + i];
      words[at + 1 + i] = sum / config.channels;
    }
  }
}
