// The clock of all the links of a thread, and the pings that time each one.

/** Milliseconds. What waits through one whole tick leaves within two. */
const TICK = 15;

/** Milliseconds. A thread that was stalled has not read its sockets yet, so the stall must not count as silence. */
const LONGEST_STEP = 100;

const listeners = new Set<() => void>();
let timer: ReturnType<typeof setInterval> | undefined;
let lastTickAt = 0;
let time = 0;

/** Milliseconds that this thread has been awake, as of the last tick. All of the link's timeouts use it. */
export const tickTime = (): number => time;

function tick(): void {
  // Whole, since V8 keeps a fraction in a box of its own, for each session that notes the time.
  const now = Math.floor(performance.now());
  time += Math.min(now - lastTickAt, LONGEST_STEP);
  lastTickAt = now;
  for (const listener of listeners) listener();
}

/** Returns the remover. The timer runs, and keeps the thread alive, only while there are listeners. */
export function onTick(listener: () => void): () => void {
  if (listeners.size === 0) {
    lastTickAt = Math.floor(performance.now());
    timer = setInterval(tick, TICK);
  }
  listeners.add(listener);
  return () => {
    if (listeners.delete(listener) && listeners.size === 0) clearInterval(timer);
  };
}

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

  get isMeasured(): boolean {
    return this.#shortestTrip !== undefined;
  }

  get isWaiting(): boolean {
    return this.#unanswered.length > 0;
  }

  /** Pings that were lost on one path say nothing of the next. */
  forget(): void {
    this.#unanswered.length = 0;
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
