import type { Batch, BatchWriter } from "./batch.ts";

// Header cells. The counters wrap round at 2³⁰, so that they stay small integers, which engines don't box.
const WRITTEN = 0;
const READ = 1;
const SENT = 2;
/** Never changes. Waiting on it is a sleep. */
const IDLE = 3;
const HEADER_BYTES = 16;
const COUNTER_MASK = 2 ** 30 - 1;
/** They start just short of that, so that every use of a channel goes through the wrap, and not only one of days. */
const FIRST_COUNT = 2 ** 30 - 16;
/** Before a batch in the ring: its number and its length. */
const PREFIX_WORDS = 2;

/** Shared memory for a channel of `words` words, a power of two. */
export function createChannelMemory(words: number): SharedArrayBuffer {
  const memory = new SharedArrayBuffer(HEADER_BYTES + 8 * words);
  new Int32Array(memory).fill(FIRST_COUNT, WRITTEN, IDLE);
  return memory;
}

class ChannelEnd {
  protected readonly header: Int32Array;
  protected readonly ring: Float64Array;
  protected readonly mask: number;

  constructor(memory: SharedArrayBuffer) {
    this.header = new Int32Array(memory, 0, HEADER_BYTES / 4);
    this.ring = new Float64Array(memory, HEADER_BYTES);
    this.mask = this.ring.length - 1;
  }
}

/**
 * Sends batches to one other thread, whole and in order. They go through a shared ring, which makes no garbage. One
 * that has attachments or finds the ring full spills into a message, so the sender never waits and nothing is lost.
 */
export class BatchSender extends ChannelEnd {
  readonly #spill: (batch: Batch, transfer: object[]) => void;

  constructor(memory: SharedArrayBuffer, spill: (batch: Batch, transfer: object[]) => void) {
    super(memory);
    this.#spill = spill;
  }

  send(batch: BatchWriter): void {
    const { header, ring, mask } = this;
    const { words, length } = batch;
    const written = header[WRITTEN];
    const room = ring.length - ((written - Atomics.load(header, READ)) & COUNTER_MASK);
    if (batch.attachments.length > 0 || PREFIX_WORDS + length > room) {
      this.#spill(batch.snapshot(), batch.transfer);
    } else {
      ring[written & mask] = header[SENT];
      ring[(written + 1) & mask] = length;
      for (let i = 0; i < length; i++) ring[(written + PREFIX_WORDS + i) & mask] = words[i];
      Atomics.store(header, WRITTEN, (written + PREFIX_WORDS + length) & COUNTER_MASK);
    }
    Atomics.store(header, SENT, (header[SENT] + 1) & COUNTER_MASK);
    Atomics.notify(header, SENT);
  }
}

export class BatchReceiver extends ChannelEnd {
  readonly #takeSpilled: () => Batch | undefined;
  readonly #batch: { words: Float64Array; length: number; attachments: never[] };
  #received = FIRST_COUNT;

  constructor(memory: SharedArrayBuffer, takeSpilled: () => Batch | undefined) {
    super(memory);
    this.#takeSpilled = takeSpilled;
    this.#batch = { words: new Float64Array(this.ring.length), length: 0, attachments: [] };
  }

  /** The next batch, valid until the next call, or `undefined` if none has arrived. */
  receive(): Batch | undefined {
    const { header, ring, mask } = this;
    if (Atomics.load(header, SENT) === this.#received) return undefined;
    const read = header[READ];
    const inRing = Atomics.load(header, WRITTEN) !== read && ring[read & mask] === this.#received;
    const batch = inRing ? this.#copyOut(read) : this.#takeSpilled();
    if (batch) this.#received = (this.#received + 1) & COUNTER_MASK;
    return batch;
  }

  /** Counts the batches sent. */
  get sent(): number {
    return Atomics.load(this.header, SENT);
  }

  /** How many have been sent and not received. */
  get waiting(): number {
    return (this.sent - this.#received) & COUNTER_MASK;
  }

  /** Resolves once `sent` has moved on from `seen`. That is always in a later task, so a busy sender can't starve this thread. */
  async arrival(seen: number): Promise<void> {
    const wait = Atomics.waitAsync(this.header, SENT, seen);
    await (wait.async ? wait : Atomics.waitAsync(this.header, IDLE, 0, 1)).value;
  }

  /** Blocks until a batch is waiting, or the time is up. */
  wait(milliseconds: number): void {
    Atomics.wait(this.header, SENT, this.#received, milliseconds);
  }

  /** Ends a wait for `arrival`. */
  interrupt(): void {
    Atomics.notify(this.header, SENT);
  }

  #copyOut(read: number): Batch {
    const { ring, mask } = this;
    const { words } = this.#batch;
    const length = ring[(read + 1) & mask] | 0;
    for (let i = 0; i < length; i++) words[i] = ring[(read + PREFIX_WORDS + i) & mask];
    Atomics.store(this.header, READ, (read + PREFIX_WORDS + length) & COUNTER_MASK);
    this.#batch.length = length;
    return this.#batch;
  }
}
