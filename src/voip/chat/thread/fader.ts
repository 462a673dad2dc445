import { VOIP_RATE } from "../../codec/library.ts";

/** One player's volume and mute. Its clock is the mixer's, in frames at 48 kHz. */
export class Fader {
  muted = false;
  #from = 1;
  #to = 1;
  #startFrame = 0;
  #frames = 1;

  volumeAt(frame: number): number {
    return this.#from + (this.#to - this.#from) * Math.min(1, (frame - this.#startFrame) / this.#frames);
  }

  moveTo(volume: number, seconds: number, frame: number): void {
    this.#from = this.volumeAt(frame);
    this.#to = volume;
    this.#startFrame = frame;
    this.#frames = seconds * VOIP_RATE;
  }
}
