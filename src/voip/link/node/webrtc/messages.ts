// What passes between the relay's thread and the process that holds its data channels.
import type { Address, Answer, Offer } from "../../../wire/webrtc.ts";

export interface Setup {
  /** Where to listen. With port 0, any will do. */
  host: string;
  port: number;
  /** Where browsers may reach it, by name or address. Port 0 stands for the one that it listens on. */
  addresses: Address[];
}

/** A channel's id with a packet, its offer or answer, or `null` when it is over. */
export type Item<Signal extends Offer | Answer> = [id: number, content: Uint8Array | Signal | null];

export interface Batch<Signal extends Offer | Answer> {
  items: Item<Signal>[];
  /** By `Date.now()`, which both ends share. */
  sentAt: number;
  wait: Wait;
}

/** When the other end's latest batch left, and when this end had dealt with it. */
export type Wait = readonly [from: number, until: number];

/** Milliseconds, beyond its own length, for which a wait tells how things stand. */
const WAIT_LIFE = 100;

/** In milliseconds. A quiet relay hears of no later batch for long, and one slow batch must not pass for overload. */
export function presentWait([from, until]: Wait, now = Date.now()): number {
  return now - until < WAIT_LIFE + until - from ? until - from : 0;
}

/** Items that may wait for an end that is stuck. Packets beyond them are dropped. */
const MOST_WAITING = 8192;

/** Gathers the items of one turn of the event loop, since each message costs a system call at both ends. */
export class Outbox<Signal extends Offer | Answer> {
  wait: Wait = [0, 0];
  readonly #post: (batch: Batch<Signal>, written: () => void) => void;
  readonly #defer: (flush: () => void) => void;
  #items: Item<Signal>[] = [];
  #waiting = 0;

  constructor(post: (batch: Batch<Signal>, written: () => void) => void, defer: (flush: () => void) => void) {
    this.#post = post;
    this.#defer = defer;
  }

  add(...item: Item<Signal>): void {
    if (this.#waiting >= MOST_WAITING && item[1] instanceof Uint8Array) return;
    this.#waiting++;
    if (this.#items.push(item) === 1) this.#defer(this.#flush);
  }

  readonly #flush = (): void => {
    const items = this.#items;
    this.#items = [];
    this.#post({ items, sentAt: Date.now(), wait: this.wait }, () => {
      this.#waiting -= items.length;
    });
  };
}
