import { type Ack, MAX_SEGMENT_BYTES, SEGMENT_WINDOW, type Segment } from "../../wire/chunks.ts";

/** A message's kind, and three bytes of length. */
export const MESSAGE_HEADER_BYTES = 4;

/** Milliseconds that the wait for an ack can grow to, unless the round trip itself is longer. */
const LONGEST_BACKOFF = 1000;

/** Only the oldest few are sent again, and the rest as acks come. Whole windows would swamp an end that is merely slow. */
const MOST_RESENT = 4;

interface SentSegment extends Segment {
  sentAt: number;
  resends: number;
}

/** The sending half of the control stream. It cuts messages into segments, and keeps those until they are acked. */
export class Outbox {
  /** Bytes that are not yet in a segment. */
  waitingBytes = 0;
  #waiting: Uint8Array[] = [];
  /** How far into `#waiting` the segments have come. Shifting a long array would cost its length each time. */
  #index = 0;
  #offset = 0;
  #unacked: SentSegment[] = [];
  #nextSequence = 0;

  add(kind: number, body: Uint8Array): void {
    const message = new Uint8Array(MESSAGE_HEADER_BYTES + body.length);
    message.set([kind, body.length >> 16, body.length >> 8, body.length]);
    message.set(body, MESSAGE_HEADER_BYTES);
    this.#waiting.push(message);
    this.waitingBytes += message.length;
  }

  /** Whether bytes wait, and the window has room for them. */
  get hasNew(): boolean {
    if (this.waitingBytes === 0) return false;
    return this.#unacked.length === 0 || this.#nextSequence < this.#unacked[0].sequence + SEGMENT_WINDOW;
  }

  takeNew(now: number): Segment {
    const bytes = new Uint8Array(Math.min(this.waitingBytes, MAX_SEGMENT_BYTES));
    for (let filled = 0; filled < bytes.length; ) {
      const message = this.#waiting[this.#index];
      const piece = message.subarray(this.#offset, this.#offset + bytes.length - filled);
      bytes.set(piece, filled);
      filled += piece.length;
      this.#offset = (this.#offset + piece.length) % message.length;
      if (this.#offset === 0) this.#index++;
    }
    if (2 * this.#index >= this.#waiting.length) {
      this.#waiting = this.#waiting.slice(this.#index);
      this.#index = 0;
    }
    this.waitingBytes -= bytes.length;
    const segment = { sequence: this.#nextSequence++, bytes, sentAt: now, resends: 0 };
    this.#unacked.push(segment);
    return segment;
  }

  get awaitsAck(): boolean {
    return this.#unacked.length > 0;
  }

  /** The segments that have had no ack for `timeout` milliseconds, or for longer each time that they are sent again. */
  takeOverdue(now: number, timeout: number): Segment[] {
    const patience = (resends: number): number =>
      Math.max(timeout, Math.min(timeout * 1.5 ** resends, LONGEST_BACKOFF));
    const overdue = this.#unacked
      .slice(0, MOST_RESENT)
      .filter(({ sentAt, resends }) => now - sentAt >= patience(resends));
    for (const segment of overdue) {
      segment.sentAt = now;
      segment.resends++;
    }
    return overdue;
  }

  acknowledge({ next, early }: Ack): void {
    if (this.#unacked.length === 0) return;
    const cameEarly = (ahead: number): boolean => ahead < SEGMENT_WINDOW && ((early >>> ahead) & 1) === 1;
    this.#unacked = this.#unacked.filter(({ sequence }) => sequence >= next && !cameEarly(sequence - next));
  }
}
