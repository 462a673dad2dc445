import { db, toDb } from "../../platform/addon.ts";
import { BLOCK_FRAMES, BLOCK_SECONDS, blocksIn, powerOf } from "./blocks.ts";
import type { Processor } from "./step.ts";

/** The RMS level of speech. It leaves room for peaks. */
const TARGET_DB = -22;
const LEAST_GAIN_DB = -15;
const MOST_GAIN_DB = 24;
const RISE_DB = 12 * BLOCK_SECONDS;
const FALL_DB = 30 * BLOCK_SECONDS;
/** Long enough to leave a sentence its stresses. */
const AVERAGED_BLOCKS = blocksIn(2);
const CEILING = db(-1);
/** How fast the gain comes back after a peak, for each block. */
const RECOVERY = db(40 * BLOCK_SECONDS);

/** Brings speech to one level, with no delay. The gain rests in pauses, so that it never lifts the room's noise. */
export class AutomaticGain implements Processor {
  readonly delayFrames = 0;
  /** Whether the next block is speech. */
  isSpeech = false;
  #speechPower = 0;
  #speechBlocks = 0;
  #wantedDb = 0;
  /** At the end of the last block. It is below what is wanted after a peak. */
  #gain = 1;

  process(block: Float32Array): void {
    if (this.isSpeech) this.#learn(powerOf(block));
    const from = this.#gain;
    let to = Math.min(db(this.#wantedDb), from * RECOVERY);
    let slope = (to - from) / BLOCK_FRAMES;
    // The gain falls just fast enough to get under each peak.
    for (let i = 0; i < BLOCK_FRAMES; i++) {
      const most = CEILING / Math.abs(block[i]);
      to = Math.min(to, most);
      slope = Math.min(slope, (most - from) / (i + 1));
    }
    const least = Math.min(from, to);
    for (let i = 0; i < BLOCK_FRAMES; i++) {
      this.#gain = Math.max(least, from + slope * (i + 1));
      block[i] *= this.#gain;
    }
  }

  #learn(power: number): void {
    this.#speechBlocks = Math.min(this.#speechBlocks + 1, AVERAGED_BLOCKS);
    this.#speechPower += (power - this.#speechPower) / this.#speechBlocks;
    const idealDb = Math.max(LEAST_GAIN_DB, Math.min(MOST_GAIN_DB, TARGET_DB - toDb(Math.sqrt(this.#speechPower))));
    this.#wantedDb += Math.max(-FALL_DB, Math.min(RISE_DB, idealDb - this.#wantedDb));
  }
}
