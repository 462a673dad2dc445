import { performance } from "node:perf_hooks";
import { StallMeter } from "../stats.ts";

/** In milliseconds. On Windows any nap would last a whole tick of 15.6, with the sockets unread. */
const LONGEST_NAP = process.platform === "win32" ? 0 : 5;

/** Node reads at most this many datagrams from a socket in one turn of its loop. So after a turn with fewer, none waits. */
const PACKETS_A_TURN = 32;

/** Milliseconds for which work that is due gives way to packets that wait. A flood must not stop it. */
const LONGEST_READ = 5;

/** Nothing ever notifies it. */
const sleeper = new Int32Array(new SharedArrayBuffer(4));

/** One timer for work that falls due at uneven times. Times are readings of `performance.now()`. */
export class Scheduler {
  readonly meter = new StallMeter();
  /**
   * Under load a short wait is slept through, and the sockets are read after it. Waking for each packet costs more than
   * the packet does, and its frame would only wait for a bundle.
   */
  naps = false;
  /** For how long packets have waited unread, with no break. */
  inputLateness = 0;
  readonly #work: (now: number) => number;
  readonly #countPackets: () => number;
  /** In all, which the event loop takes for work. */
  #napped = 0;
  #packetsRead = 0;
  #unreadSince = Number.POSITIVE_INFINITY;
  #readsUntil = 0;
  #timer: NodeJS.Timeout | undefined;
  #immediate: NodeJS.Immediate | undefined;
  #dueAt = Number.POSITIVE_INFINITY;

  /** `work` returns when it is due again. `countPackets` gives how many have been read in all. */
  constructor(work: (now: number) => number, countPackets: () => number) {
    this.#work = work;
    this.#countPackets = countPackets;
  }

  /** For how long the thread has had nothing to do, in all. */
  get idleMilliseconds(): number {
    return performance.nodeTiming.idleTime + this.#napped;
  }

  /** Brings the next run forward, if it is later than this. */
  wakeBy(time: number, now: number): void {
    if (time >= this.#dueAt || this.#immediate) return;
    clearTimeout(this.#timer);
    this.#dueAt = Math.max(time, now);
    // An immediate still lets the sockets be read first.
    if (time <= now) this.#immediate = setImmediate(this.#run);
    else this.#timer = setTimeout(this.#run, Math.ceil(time - now));
  }

  stop(): void {
    clearTimeout(this.#timer);
    clearImmediate(this.#immediate);
    this.#dueAt = Number.NEGATIVE_INFINITY;
  }

  readonly #run = (): void => {
    const now = performance.now();
    if (this.#hasInput(now) && now < this.#readsUntil) {
      this.#immediate = setImmediate(this.#run);
      return;
    }
    this.meter.record(now - this.#dueAt);
    this.#immediate = undefined;
    this.#dueAt = Number.POSITIVE_INFINITY;
    const dueAt = this.#work(now);
    const done = performance.now();
    this.#readsUntil = Math.max(dueAt, done) + LONGEST_READ;
    if (this.naps && this.inputLateness === 0 && dueAt > done && dueAt - done <= LONGEST_NAP) {
      Atomics.wait(sleeper, 0, 0, dueAt - done);
      this.#napped += performance.now() - done;
      this.wakeBy(dueAt, dueAt);
    } else this.wakeBy(dueAt, done);
  };

  /** Whether more packets may wait. */
  #hasInput(now: number): boolean {
    const packets = this.#countPackets();
    const hasInput = packets - this.#packetsRead >= PACKETS_A_TURN;
    this.#packetsRead = packets;
    this.#unreadSince = hasInput ? Math.min(this.#unreadSince, now) : Number.POSITIVE_INFINITY;
    this.inputLateness = Math.max(0, now - this.#unreadSince);
    return hasInput;
  }
}
