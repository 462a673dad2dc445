// The reliable, ordered stream in each direction of a session. It holds one JSON value a line.
import { type Ack, MAX_SEGMENT_BYTES, SEGMENT_WINDOW, type Segment } from "../wire/chunks.ts";

const encoder = new TextEncoder();
const decoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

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
  /** The lines that are not yet in a segment. */
  waiting = "";
  #unacked: SentSegment[] = [];
  #nextSequence = 0;

  /** Whether text waits, and the window has room for them. */
  get hasNew(): boolean {
    if (this.waiting === "") return false;
    return this.#unacked.length === 0 || this.#nextSequence < this.#unacked[0].sequence + SEGMENT_WINDOW;
  }

  /** It ends with a whole character. */
  takeNew(now: number): Segment {
    const text = this.waiting.slice(0, MAX_SEGMENT_BYTES);
    const room = new Uint8Array(Math.min(3 * text.length, MAX_SEGMENT_BYTES));
    const { read, written } = encoder.encodeInto(text, room);
    this.waiting = this.waiting.slice(read);
    const segment = { sequence: this.#nextSequence++, bytes: room.subarray(0, written), sentAt: now, resends: 0 };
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

/** The receiving half of the control stream. It holds at most a window of segments and one message. */
export class ControlReader {
  /** Segments that came since the last ack. A repeated one counts, since it means that an ack was lost. */
  unacked = 0;
  readonly #maxLength: number;
  readonly #early = new Map<number, Uint8Array>();
  #next = 0;
  /** The start of the next line. */
  #unfinished = "";

  constructor(maxLength: number) {
    this.#maxLength = maxLength;
  }

  /** Gives the messages that the segment completes, or `undefined` if one is too long or not JSON, which ends the stream. */
  add({ sequence, bytes }: Segment): unknown[] | undefined {
    const messages: unknown[] = [];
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

  #assemble(bytes: Uint8Array, messages: unknown[]): boolean {
    try {
      const lines = decoder.decode(bytes).split("\n");
      lines[0] = this.#unfinished + lines[0];
      if (lines.some(({ length }) => length > this.#maxLength)) return false;
      this.#unfinished = lines.pop() as string;
      for (const line of lines) messages.push(JSON.parse(line));
      return true;
    } catch {
      return false;
    }
  }
}
