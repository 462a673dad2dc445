import { MS } from "./packets.ts";

/** The most that one splice adds or removes: a period of a voice at 67 Hz. */
export const MOST_SHIFT = 15 * MS;
export const CROSSFADE = 5 * MS;
/** How much of what has been read is kept, to be matched and repeated. */
const HISTORY = MOST_SHIFT + CROSSFADE;
const LONGEST_PACKET = 120 * MS;
/** `smoothStart` works on this much, less a taper at each end, and averages over `SMOOTHING` to either side. */
const JOINT = 2 * MS;
const JOINT_TAPER = MS / 3;
const SMOOTHING = MS / 2;

/** A raised cosine from 0 to 1. */
function rise(index: number, length: number): number {
  return 0.5 - 0.5 * Math.cos((Math.PI * (index + 0.5)) / length);
}

/** The piece of audio that is being read, behind the end of what came before it. */
export class PlayoutBuffer {
  readonly samples = new Float32Array(HISTORY + LONGEST_PACKET + MOST_SHIFT);
  /** The index of the next frame to be read. */
  head = HISTORY;
  #end = HISTORY;

  get unread(): number {
    return this.#end - this.head;
  }

  /** Takes the place of whatever is unread. */
  load(piece: Float32Array): void {
    this.#rewind(piece.length);
    this.samples.set(piece, HISTORY);
  }

  loadSilence(frames: number): void {
    this.#rewind(frames);
    this.samples.fill(0, HISTORY, this.#end);
  }

  /** Fills `output` from `offset` on as far as it can, and returns how many frames that was. */
  read(output: Float32Array, offset: number): number {
    const { samples, head } = this;
    const frames = Math.min(this.unread, output.length - offset);
    for (let i = 0; i < frames; i++) output[offset + i] = samples[head + i];
    this.head += frames;
    return frames;
  }

  fadeIn(frames: number): void {
    const length = Math.min(frames, this.unread);
    for (let i = 0; i < length; i++) this.samples[this.head + i] *= rise(i, length);
  }

  fadeOut(frames: number): void {
    const length = Math.min(frames, this.unread);
    for (let i = 0; i < length; i++) this.samples[this.#end - 1 - i] *= rise(i, length);
  }

  /** Rounds off the step that libopus can leave within the first 1.5 ms after concealment, where it matches levels. */
  smoothStart(): void {
    const { samples, head } = this;
    const rough = samples.slice(head - SMOOTHING, head + JOINT + SMOOTHING);
    for (let i = 0; i < JOINT; i++) {
      let sum = 0;
      for (let tap = 1; tap < 2 * SMOOTHING; tap++) sum += rough[i + tap] * (SMOOTHING - Math.abs(tap - SMOOTHING));
      const share = rise(Math.min(i, JOINT - 1 - i, JOINT_TAPER - 1), JOINT_TAPER);
      samples[head + i] += share * (sum / SMOOTHING ** 2 - samples[head + i]);
    }
  }

  /**
   * Crossfades into the audio `shift` frames on, which removes that many, or with a negative shift repeats them.
   * `likeness` is the correlation of the two sides: unlike ones would dip in level half way.
   */
  splice(shift: number, likeness: number): void {
    const { samples, head } = this;
    const leaving = samples.slice(head, head + CROSSFADE);
    samples.copyWithin(head, head + shift, this.#end);
    this.#end -= shift;
    const unlikeness = 1 - Math.max(0, likeness);
    for (let i = 0; i < CROSSFADE; i++) {
      const share = rise(i, CROSSFADE);
      const power = 1 - 2 * unlikeness * share * (1 - share);
      samples[head + i] = (leaving[i] + share * (samples[head + i] - leaving[i])) / Math.sqrt(power);
    }
  }

  #rewind(frames: number): void {
    this.samples.copyWithin(0, this.head - HISTORY, this.head);
    this.head = HISTORY;
    this.#end = HISTORY + frames;
  }
}

const LEAST_SHIFT = 2.5 * MS;
/** Delay up to this far above the target is left alone, so that the two kinds of splice don't take turns. */
const SLACK = 5 * MS;
/** The search first tries every so many shifts, on every so many frames. A voice's energy lies well below 6 kHz. */
const COARSE = 4;

/** Audio this far below the talker's recent peak power (20 dB) can be cut anywhere. */
const QUIET = 0.01;
/** And so can audio below this power (-50 dB of full scale), which matters before the first word. */
const FAINT = 1e-5;
/** A shorter lull may be part of a word, as the hush before a "p" is, and is shortened no faster than speech. */
const SHORTEST_PAUSE = 120 * MS;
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
  /** How long it has been quiet. */
  #lull = SHORTEST_PAUSE;

  /** Whether the last piece ended in a lull between words. */
  get isInLull(): boolean {
    return this.#isQuiet(this.#lastPower);
  }

  /**
   * Call with each piece of speech, before any of it is read. `excess` is how far the delay is above its target, or
   * below if negative. Returns how many frames were removed or added.
   */
  adjust(buffer: PlayoutBuffer, excess: number): number {
    const { samples, head, unread } = buffer;
    const power = meanPower(samples, head - CROSSFADE, head + unread);
    this.#peakPower = Math.max(power, this.#peakPower * 0.5 ** (unread / PEAK_HALF_LIFE));
    this.#lastPower = Math.max(power, meanPower(samples, head + unread - CROSSFADE, head + unread));
    const isPause = this.#lull >= SHORTEST_PAUSE;
    this.#lull = this.#isQuiet(power) ? this.#lull + unread : 0;
    const isResting = this.#rest > 0;
    this.#rest -= unread;
    const isPressing = excess < -MS || excess > HARMLESS_EXCESS;
    this.#unmet = isPressing ? this.#unmet + unread : 0;
    if ((excess > -1 && excess <= SLACK) || unread < CROSSFADE + LEAST_SHIFT) return 0;

    // What is cut lies ahead, and what is repeated lies behind.
    const isQuiet = this.#isQuiet(excess > 0 ? power : meanPower(samples, head - MOST_SHIFT, head + CROSSFADE));
    const isFree = isQuiet && (isPause || excess < 0);
    if ((isResting && !isFree) || (!isQuiet && excess < 0 && !isPressing)) return 0;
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

    buffer.splice(shift, likeness);
    // A good splice is a reason to hold out for another. Noise never offers one.
    this.#unmet *= 1 - Math.max(0, likeness) / 2;
    this.#rest = isFree ? 0 : REST * Math.abs(shift) - buffer.unread;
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
