import { MS } from "./time.ts";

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
export class Tape {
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
