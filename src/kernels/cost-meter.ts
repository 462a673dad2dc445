import { MAX_EFFECTS, MAX_SUBMIXES, MAX_VOICE_SLOTS } from "../protocol/limits.ts";
import { FRAMES } from "./layout.ts";

/** What time is spent on. Each includes its parts: the block its voices, and a voice its effects. */
export const Account = {
  Block: 0,
  Voices: 1,
  Spatializer: 2,
  Effects: 3,
  Rooms: 4,
  Limiter: 5,
  FirstSubmix: 6,
  FirstEffect: 6 + MAX_SUBMIXES,
  FirstVoice: 6 + MAX_SUBMIXES + MAX_EFFECTS,
} as const;

/** One reading counts as no more than this many blocks, so that a single stall does not pass for a cost. */
const LONGEST_BLOCKS = 3;
/** A block, its voices, one voice, and one of its effects. */
const MOST_DEPTH = 4;

/** The host's clock, in milliseconds. One that counts only whole ones will do, since its errors average out. */
export type HostClock = () => number;

/** Times the parts of some blocks. Reading a clock makes garbage, so it is on only under overload, and for a profile. */
export class CostMeter {
  /** Change it only between blocks. */
  isOn = false;
  /** Like the sums, for a profiler to read and clear. */
  readonly latest = new Float64Array(Account.FirstVoice + MAX_VOICE_SLOTS);
  readonly #now: HostClock;
  readonly #blockMilliseconds: number;
  /** By `Account`, in blocks' worth of time. */
  readonly #spent = new Float64Array(Account.FirstVoice + MAX_VOICE_SLOTS);
  readonly #beganAt = new Float64Array(MOST_DEPTH);
  #depth = 0;
  #blocks = 0;

  constructor(sampleRate: number, now: HostClock) {
    this.#now = now;
    this.#blockMilliseconds = (1000 * FRAMES) / sampleRate;
  }

  begin(): void {
    if (this.isOn) this.#beganAt[this.#depth++] = this.#now();
  }

  /** Charges the time since the matching `begin`. */
  end(account: number): void {
    if (!this.isOn) return;
    const milliseconds = this.#now() - this.#beganAt[--this.#depth];
    const blocks = Math.max(0, Math.min(LONGEST_BLOCKS, milliseconds / this.#blockMilliseconds));
    this.#spent[account] += blocks;
    this.latest[account] += blocks;
    if (account >= Account.FirstEffect && account < Account.FirstVoice) this.#spent[Account.Effects] += blocks;
    if (account === Account.Block) this.#blocks++;
  }

  /** Its time as a share of the time rendered, over the blocks that were timed. */
  loadOf(account: number): number {
    return this.#spent[account] / Math.max(1, this.#blocks);
  }

  clear(): void {
    if (this.#blocks > 0) this.#spent.fill(0);
    this.#blocks = 0;
  }
}
