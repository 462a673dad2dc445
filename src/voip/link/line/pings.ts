import { tickTime } from "../ticker.ts";

const MOST_UNANSWERED = 32;

interface Ping {
  id: number;
  /** By the ticker, for the lag. */
  tickedAt: number;
  /** By the fine clock, for the round trip. */
  sentAt: number;
}

/** Measures the round trip, and how long the other end has left a ping unanswered. Times are in milliseconds. */
export class Pings {
  /** Smoothed. 0 until it is measured. */
  roundTrip = 0;
  lastSentAt = Number.NEGATIVE_INFINITY;
  #shortestTrip: number | undefined;
  readonly #unanswered: Ping[] = [];
  #nextId = 0;

  /** On a path that keeps order and loses nothing, this is how long packets stand in its queues. */
  get lag(): number {
    if (this.#unanswered.length === 0) return 0;
    return tickTime() - this.#unanswered[0].tickedAt - (this.#shortestTrip ?? 0);
  }

  /** Returns the id to send. */
  begin(): number {
    this.lastSentAt = tickTime();
    // The oldest stays, since it tells the lag.
    if (this.#unanswered.length === MOST_UNANSWERED) this.#unanswered.splice(1, 1);
    this.#unanswered.push({ id: this.#nextId, tickedAt: this.lastSentAt, sentAt: performance.now() });
    return this.#nextId++;
  }

  /** An answer settles the earlier pings too. */
  answer(id: number): void {
    const index = this.#unanswered.findIndex((ping) => ping.id === id);
    if (index < 0) return;
    const trip = performance.now() - this.#unanswered[index].sentAt;
    this.#unanswered.splice(0, index + 1);
    this.roundTrip = this.#shortestTrip === undefined ? trip : this.roundTrip + (trip - this.roundTrip) / 4;
    this.#shortestTrip = Math.min(this.#shortestTrip ?? trip, trip);
  }
}
