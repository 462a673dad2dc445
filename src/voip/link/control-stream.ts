import { type Ack, MAX_SEGMENT_BYTES, SEGMENT_WINDOW, type Segment } from "../wire/chunks.ts";

/** A message's kind, and three bytes of length. */
const MESSAGE_HEADER_BYTES = 4;

/** Milliseconds that the wait for an ack can grow to, unless the round trip itself is longer. */
const LONGEST_BACKOFF = 1000;

/** Only the oldest few are sent again, and the rest as acks come. Whole windows would swamp an end that is merely slow. */
const MOST_RESENT = 4;

interface SentSegment extends Segment {
  sentAt: number;
  resends: number;
}

/** The sending half of the control stream. It cuts messages into segments, and keeps those until they are acked. */
export class ControlWriter {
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

export interface Message {
  kind: number;
  body: Uint8Array;
}

/** The receiving half of the control stream. It holds at most a window of segments and one message. */
export class ControlReader {
  /** Segments that came since the last ack. A repeated one counts, since it means that an ack was lost. */
  unacked = 0;
  readonly #maxMessageBytes: number;
  readonly #early = new Map<number, Uint8Array>();
  #next = 0;
  readonly #header = new Uint8Array(MESSAGE_HEADER_BYTES);
  /** The header or a body. */
  #filling: Uint8Array = this.#header;
  #filled = 0;

  constructor(maxMessageBytes: number) {
    this.#maxMessageBytes = maxMessageBytes;
  }

  /** Gives the messages that the segment completes, or `undefined` if one is too long, which ends the stream. */
  add({ sequence, bytes }: Segment): Message[] | undefined {
    const messages: Message[] = [];
    this.unacked++;
    if (sequence >= this.#next && sequence < this.#next + SEGMENT_WINDOW) this.#early.set(sequence, bytes);
    for (let due = this.#early.get(this.#next); due; due = this.#early.get(this.#next)) {
      this.#early.delete(this.#next++);
      if (!this.#assemble(due, messages)) return undefined;
    }
    return messages;
  }

  takeAck(): Ack {
    this.unacked = 0;
    let early = 0;
    for (const sequence of this.#early.keys()) early += 2 ** (sequence - this.#next);
    return { next: this.#next, early };
  }

  #assemble(bytes: Uint8Array, messages: Message[]): boolean {
    const header = this.#header;
    for (let offset = 0; ; this.#filled = 0) {
      const piece = bytes.subarray(offset, offset + this.#filling.length - this.#filled);
      this.#filling.set(piece, this.#filled);
      this.#filled += piece.length;
      offset += piece.length;
      if (this.#filled < this.#filling.length) return true;
      if (this.#filling === header) {
        const length = (header[1] << 16) | (header[2] << 8) | header[3];
        if (length > this.#maxMessageBytes) return false;
        this.#filling = new Uint8Array(length);
      } else {
        messages.push({ kind: header[0], body: this.#filling });
        this.#filling = header;
      }
    }
  }
}
