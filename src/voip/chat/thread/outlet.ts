import type { QueueBankWriter } from "../../../platform/addon.ts";
import type { Route } from "../route-names.ts";

/** A route that comes or goes in mid-speech fades over 10 ms. */
const FADE_FRAMES = 480;
/** One that has gone is fed silence for 100 ms, by when the mixer has reported on any that took its place. */
const LINGER_FRAMES = 4800;

/** The most that is written at once: one packet of 20 ms. */
export const PIECE_FRAMES = 960;
const SILENCE = new Float32Array(PIECE_FRAMES);
const faded = new Float32Array(PIECE_FRAMES);

/** One queue that a talker's speech is being written to. */
export class Outlet {
  readonly route: Route;
  readonly key: number;
  readonly isSpare: boolean;
  /** False fades it out. */
  isWanted = true;
  readonly #writer: QueueBankWriter;
  /** Its gain, from 0 to `FADE_FRAMES`. */
  #openness: number;
  #silentFrames = 0;

  constructor(writer: QueueBankWriter, route: Route, key: number, isSpare: boolean, fadesIn: boolean) {
    this.#writer = writer;
    this.route = route;
    this.key = key;
    this.isSpare = isSpare;
    this.#openness = fadesIn ? 0 : FADE_FRAMES;
  }

  get isSpent(): boolean {
    return this.#silentFrames >= LINGER_FRAMES;
  }

  write(samples: Float32Array): void {
    const step = this.isWanted ? 1 : -1;
    this.#silentFrames = this.#openness === 0 && !this.isWanted ? this.#silentFrames + samples.length : 0;
    if (this.isWanted && this.#openness === FADE_FRAMES) {
      this.#writer.write(this.key, samples);
      return;
    }
    for (let i = 0; i < samples.length; i++) {
      this.#openness = Math.max(0, Math.min(FADE_FRAMES, this.#openness + step));
      faded[i] = (samples[i] * this.#openness) / FADE_FRAMES;
    }
    this.#writer.write(this.key, faded.subarray(0, samples.length));
  }

  pad(frames: number): void {
    for (let left = frames; left > 0; left -= PIECE_FRAMES) this.#writer.write(this.key, SILENCE.subarray(0, left));
  }
}
