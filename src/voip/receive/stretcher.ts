import { CROSSFADE, MOST_SHIFT, type Tape } from "./tape.ts";
import { MS } from "./time.ts";

const LEAST_SHIFT = 2.5 * MS;
/** Delay up to this far above the target is left alone, so that the two kinds of splice don't take turns. */
const SLACK = 5 * MS;
/** The search first tries every so many shifts, on every so many frames. A voice's energy lies well below 6 kHz. */
const COARSE = 4;

/** Audio this far below the talker's recent peak power (20 dB) can be cut anywhere. */
const QUIET = 0.01;
/** And so can audio below this power (-50 dB of full scale), which matters before the first word. */
const FAINT = 1e-5;
/** The peak power falls by 3 dB in this time. */
const PEAK_HALF_LIFE = 1000 * MS;

/** The correlation that a splice in speech needs. It falls to nothing as the need goes unmet for `PATIENCE`. */
const GOOD_LIKENESS = 0.9;
const PATIENCE = 600 * MS;
/** An error this small can wait for a good place for ever. */
const HARMLESS_EXCESS = MOST_SHIFT + SLACK;
/** After a splice in speech, so many times its length plays untouched: the speed changes by a quarter at most. */
const REST = 4;
/** A search costs about as much as decoding, so with no hurry a failed one is not repeated at once. */
const IDLE_SEARCH_REST = 100 * MS;

/** Moves the delay towards its target by cutting or repeating whole periods of the voice, which keeps its pitch. */
export class Stretcher {
  #peakPower = 0;
  #lastPower = 0;
  #rest = 0;
  #unmet = 0;

  /** Whether the last piece ended in a lull between words. */
  get isInLull(): boolean {
    return this.#isQuiet(this.#lastPower);
  }

  /**
   * Call with each piece of speech, before any of it is read. `excess` is how far the delay is above its target, or
   * below if negative. Returns how many frames were removed or added.
   */
  adjust(tape: Tape, excess: number): number {
    const { samples, head, unread } = tape;
    const power = meanPower(samples, head - CROSSFADE, head + unread);
    this.#peakPower = Math.max(power, this.#peakPower * 0.5 ** (unread / PEAK_HALF_LIFE));
    this.#lastPower = Math.max(power, meanPower(samples, head + unread - CROSSFADE, head + unread));
    const isResting = this.#rest > 0;
    this.#rest -= unread;
    const isPressing = excess < -MS || excess > HARMLESS_EXCESS;
    this.#unmet = isPressing ? this.#unmet + unread : 0;
    if ((excess > -1 && excess <= SLACK) || unread < CROSSFADE + LEAST_SHIFT) return 0;

    // What is cut lies ahead, and what is repeated lies behind.
    const isQuiet = this.#isQuiet(excess > 0 ? power : meanPower(samples, head - MOST_SHIFT, head + CROSSFADE));
    if (!isQuiet && (isResting || (excess < 0 && !isPressing))) return 0;
    // Either way it ends up a little above the target.
    const toCut = Math.min(Math.floor(excess) - MS, unread - CROSSFADE);
    const toRepeat = isQuiet ? Math.ceil(-excess) + LEAST_SHIFT : MOST_SHIFT;
    const most = Math.min(MOST_SHIFT, excess > 0 ? toCut : toRepeat);
    const least = Math.max(LEAST_SHIFT, isQuiet ? most - LEAST_SHIFT : 0);
    const shift = bestShift(samples, head, Math.sign(excess), least, most);
    const likeness = correlation(samples, head, shift, 1);
    if (!isQuiet && likeness < GOOD_LIKENESS * (1 - this.#unmet / PATIENCE)) {
      if (!isPressing) this.#rest = IDLE_SEARCH_REST;
      return 0;
    }

    tape.splice(shift, likeness);
    // A good splice is a reason to hold out for another. Noise never offers one.
    this.#unmet *= 1 - Math.max(0, likeness) / 2;
    this.#rest = isQuiet ? 0 : REST * Math.abs(shift) - tape.unread;
    return Math.abs(shift);
  }

  #isQuiet(power: number): boolean {
    return power <= Math.max(FAINT, QUIET * this.#peakPower);
  }
}

function meanPower(samples: Float32Array, from: number, to: number): number {
  let sum = 0;
  for (let i = from; i < to; i += COARSE) sum += samples[i] * samples[i];
  return (COARSE * sum) / (to - from);
}

/** How alike the audio around `head` is to that `shift` on, up to 1. A difference in level counts against it. */
function correlation(samples: Float32Array, head: number, shift: number, stride: number): number {
  let product = 0;
  let energy = 0;
  for (let i = head - CROSSFADE, end = head + CROSSFADE; i < end; i += stride) {
    const here = samples[i];
    const there = samples[i + shift];
    product += here * there;
    energy += here * here + there * there;
  }
  return energy > 0 ? (2 * product) / energy : 1;
}

function bestShift(samples: Float32Array, head: number, direction: number, least: number, most: number): number {
  const search = (from: number, to: number, stride: number): number => {
    let best = to;
    let bestLikeness = Number.NEGATIVE_INFINITY;
    for (let size = to; size >= from; size -= stride) {
      const likeness = correlation(samples, head, direction * size, stride);
      if (likeness <= bestLikeness) continue;
      best = size;
      bestLikeness = likeness;
    }
    return best;
  };
  const rough = search(least, most, COARSE);
  return direction * search(Math.max(least, rough - COARSE), Math.min(most, rough + COARSE), 1);
}
