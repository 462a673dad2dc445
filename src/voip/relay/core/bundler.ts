import type { Player } from "./player.ts";

/** Up to this many frames a second leave at once, each in a packet of its own. That is about a twentieth of a core. */
const IDLE_RATE = 2000;

/** From this rate on, frames wait the longest. */
const FULL_RATE = 10_000;

/** How long a listener's oldest frame waits, in milliseconds. At the longest, a bundle leaves about every 20. */
const SHORTEST_HOLD = 10;
const LONGEST_HOLD = 18;

/** The rate is measured over this many milliseconds. */
const WINDOW = 100;

/** Decides when each listener's frames leave. Times are in milliseconds. */
export class Bundler {
  /** 0 while the relay is idle. */
  hold = 0;
  /** When each bundle was begun, oldest first. They fall due one by one, so the sends are spread out. */
  readonly #waiting = new Map<Player, number>();
  #windowStart = Number.NEGATIVE_INFINITY;
  #framesInWindow = 0;

  /** When `sendDue` next has something to do. */
  get dueAt(): number {
    for (const since of this.#waiting.values()) return since + this.hold;
    return Number.POSITIVE_INFINITY;
  }

  /** A frame has been queued on the listener's line. */
  queued(listener: Player, now: number): void {
    this.#framesInWindow++;
    if (this.hold === 0 || ++listener.framesWaiting >= talkersHeard(listener, now)) this.send(listener);
    else if (listener.framesWaiting === 1) this.#waiting.set(listener, now);
  }

  send(listener: Player): void {
    if (listener.framesWaiting > 0) this.#waiting.delete(listener);
    listener.framesWaiting = 0;
    listener.line?.flush();
  }

  sendDue(now: number): void {
    if (now - this.#windowStart >= WINDOW) this.#adapt(now);
    for (const [listener, since] of this.#waiting) {
      if (now < since + this.hold) break;
      this.send(listener);
    }
  }

  #adapt(now: number): void {
    const rate = (1000 * this.#framesInWindow) / (now - this.#windowStart);
    // A change of mode is jitter to the clients, so a rate near the threshold does not cause one.
    const idle = rate <= (this.hold > 0 ? IDLE_RATE / 2 : IDLE_RATE);
    const load = Math.min(1, Math.max(0, (rate - IDLE_RATE) / (FULL_RATE - IDLE_RATE)));
    this.hold = idle ? 0 : SHORTEST_HOLD + load * (LONGEST_HOLD - SHORTEST_HOLD);
    this.#windowStart = now;
    this.#framesInWindow = 0;
  }
}

/** With a frame from each of them, a bundle has nothing more to wait for. */
function talkersHeard({ heard }: Player, now: number): number {
  let count = 0;
  for (const { talker } of heard) if (now < talker.quietAt) count++;
  return count;
}
