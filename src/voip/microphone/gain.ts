import { smoothstep } from "../../platform/addon.ts";

const RAMP_SECONDS = 0.03;

/** A gain that moves to each new target along an S-curve. */
export class Gain {
  #value = 1;
  #from = 1;
  #target = 1;
  /** How much of the curve has been passed, from 0 to 1. */
  #progress = 1;

  moveTo(target: number): void {
    if (target === this.#target) return;
    this.#from = this.#value;
    this.#target = target;
    this.#progress = 0;
  }

  /** Jumps to the target, where there is no earlier sound to join. */
  settle(): void {
    this.#value = this.#target;
    this.#progress = 1;
  }

  apply(samples: Float32Array, sampleRate: number): void {
    const step = 1 / (RAMP_SECONDS * sampleRate);
    for (let i = 0; i < samples.length; i++) {
      if (this.#progress < 1) {
        this.#progress = Math.min(1, this.#progress + step);
        this.#value = this.#target + (this.#from - this.#target) * (1 - smoothstep(this.#progress));
      }
      // A virtual device passes on whatever a program plays, and one NaN would stay in every filter after it.
      samples[i] = Number.isFinite(samples[i]) ? samples[i] * this.#value : 0;
    }
  }
}
