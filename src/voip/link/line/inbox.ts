import { type Ack, SEGMENT_WINDOW, type Segment } from "../../wire/chunks.ts";
import { MESSAGE_HEADER_BYTES } from "./outbox.ts";

export interface Message {
  kind: number;
  body: Uint8Array;
}

/** The receiving half of the control stream. It holds at most a window of segments and one message. */
export class Inbox {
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
