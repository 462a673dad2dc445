/** A record is `[code, size, ...arguments]`, where `size` counts all of its words. */
export const RECORD_HEADER = 2;

/** Commands or events that cross threads together, and take effect together. */
export interface Batch {
  readonly words: Float64Array;
  readonly length: number;
  /** Whatever is not a number. A record refers to one by its index. */
  readonly attachments: readonly unknown[];
}

/** Builds a batch. It allocates only when a batch is larger than any before it. */
export class BatchWriter implements Batch {
  words = new Float64Array(4096);
  length = 0;
  attachments: unknown[] = [];
  /** The attachments' buffers that move to the other thread instead of being copied. */
  transfer: object[] = [];
  /** Whether the batch should leave now. Taps and meters alone can wait for company. */
  urgent = false;
  /** Counts the batches written, so that a holder of an index can tell whether its record has left. */
  serial = 0;

  /** Appends a record and returns the index of its first argument. Read `words` afterwards, as it may have grown. */
  add(code: number, argumentCount: number): number {
    this.urgent = true;
    return this.addPatient(code, argumentCount);
  }

  /** Like `add`, for a record that need not leave at once. */
  addPatient(code: number, argumentCount: number): number {
    const start = this.length;
    this.length += RECORD_HEADER + argumentCount;
    if (this.length > this.words.length) {
      const larger = new Float64Array(2 * this.length);
      larger.set(this.words);
      this.words = larger;
    }
    this.words[start] = code;
    this.words[start + 1] = RECORD_HEADER + argumentCount;
    return start + RECORD_HEADER;
  }

  /** Appends a record of two small integers. */
  addPair(code: number, first: number, second: number): void {
    const at = this.add(code, 2);
    this.words[at] = first;
    this.words[at + 1] = second;
  }

  attach(attachment: unknown, transfer: readonly object[] = []): number {
    this.transfer.push(...transfer);
    return this.attachments.push(attachment) - 1;
  }

  /** A copy that outlives `clear`, for a message. */
  snapshot(): Batch {
    return { words: this.words.slice(0, this.length), length: this.length, attachments: this.attachments };
  }

  clear(): void {
    this.length = 0;
    this.urgent = false;
    this.serial = (this.serial + 1) & 0xfffffff;
    if (this.attachments.length > 0) {
      this.attachments = [];
      this.transfer = [];
    }
  }
}

/** Calls `take` with each record's code and arguments. It allocates, so the render thread has a loop of its own. */
export function forEachRecord({ words, length }: Batch, take: (code: number, values: Float64Array) => void): void {
  for (let start = 0; start < length; start += words[start + 1]) {
    take(words[start], words.subarray(start + RECORD_HEADER, start + words[start + 1]));
  }
}

/** Appends a record of an id and then `frames` of each channel from `start` on. */
export function addSamples(
  batch: BatchWriter,
  code: number,
  id: number,
  channels: readonly Float32Array[],
  start: number,
  frames: number,
): void {
  const at = batch.add(code, 1 + channels.length * frames);
  batch.words[at] = id;
  for (const [channel, samples] of channels.entries()) {
    batch.words.set(samples.subarray(start, start + frames), at + 1 + channel * frames);
  }
}
