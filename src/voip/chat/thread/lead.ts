import { VOIP_RATE } from "../../codec/library.ts";

/** A group's queue needs this many frames beyond what the mixer takes before the next write. */
const RESERVE = 320;
/** The least burst that is planned for, and a margin on top of any, in frames. */
const LEAST_BURST = 256;
const MARGIN = 128;
/** Renders count as one burst while they come this many times faster than real time. */
const BURST_SPEED = 1.5;
const SPAN_FRAMES = VOIP_RATE / 2;
const SPANS = 16;
/** With fewer spans than this, there is no telling a lone stall from the usual burst. */
const SPANS_TO_JUDGE = 3;

/**
 * Finds how much decoded speech to keep ahead of the mixer. Every frame of it is delay, so it is learnt from how much
 * the mixer has lately rendered between two turns of this thread. A stall counts once it has happened twice.
 */
export class Lead {
  /** At 48 kHz. */
  frames: number;
  readonly #reserve: number;
  readonly #least: number;
  readonly #most: number;
  /** The largest burst in each of the last spans, newest first. */
  #peaks = [0];
  #spanFrames = 0;
  #burst = 0;
  #lastAt = 0;

  /** In seconds, and hertz. */
  constructor(least: number, most: number, mixerRate = VOIP_RATE) {
    // A queue counts its reserve in the mixer's frames, and never starts on less.
    this.#reserve = Math.ceil(RESERVE * Math.max(1, VOIP_RATE / mixerRate));
    this.#least = Math.max(Math.round(least * VOIP_RATE), this.#reserve + LEAST_BURST + MARGIN);
    this.#most = Math.max(this.#least, Math.round(most * VOIP_RATE));
    this.frames = this.#least;
  }

  /** The mixer has rendered `frames` more. `now` is in milliseconds. */
  note(frames: number, now: number): void {
    const drained = ((now - this.#lastAt) * BURST_SPEED * VOIP_RATE) / 1000;
    // Never within a burst, which would then count twice.
    const endsSpan = this.#spanFrames >= SPAN_FRAMES && drained >= this.#burst;
    if (endsSpan) {
      this.#peaks = [0, ...this.#peaks.slice(0, SPANS - 1)];
      this.#spanFrames = 0;
    }
    this.#burst = Math.min(this.#most, Math.max(0, this.#burst - drained) + frames);
    this.#lastAt = now;
    this.#spanFrames += frames;
    if (this.#burst <= this.#peaks[0]) return;
    this.#peaks[0] = this.#burst;
    const sorted = this.#peaks.toSorted((a, b) => b - a);
    const usual = sorted[sorted.length < SPANS_TO_JUDGE ? 0 : 1];
    this.frames = Math.round(Math.max(this.#least, Math.min(this.#most, this.#reserve + usual + MARGIN)));
  }

  /** The thread has been held up by something that will not come again, such as loading a library. */
  forget(): void {
    this.#peaks = [0];
    this.#spanFrames = this.#burst = 0;
  }
}
