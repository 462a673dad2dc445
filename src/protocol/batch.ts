/** A record is `[code, size, ...fields]`, where `size` counts all of its words. */
export const RECORD_HEADER = 2;

/** Commands or reports that cross threads together, and take effect together. */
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

  /** Makes room for a record, and returns where it begins. Read `words` afterwards, as it may have grown. */
  add(code: number, fieldWords: number, patient = false): number {
    const start = this.length;
    this.length += RECORD_HEADER + fieldWords;
    if (this.length > this.words.length) {
      const larger = new Float64Array(2 * this.length);
      larger.set(this.words);
      this.words = larger;
    }
    this.words[start] = code;
    this.words[start + 1] = RECORD_HEADER + fieldWords;
    this.urgent ||= !patient;
    return start;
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
