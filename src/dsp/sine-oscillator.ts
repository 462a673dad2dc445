import { Ramp } from "./smoothing.ts";

/** A sine oscillator for modulation, exact enough for audio rates too. It turns a point round a circle. */
export class SineOscillator {
  /** In hertz. A change ramps across the next block. */
  frequency = 1;
  readonly #radiansPerHertz: number;
  readonly #startAngle: number;
  readonly #speed = new Ramp();
  #cosine = 0;
  #sine = 0;

  /** `phase` is where it starts, in cycles: 0 rises from zero, and 0.25 is the top. */
  constructor(sampleRate: number, phase = 0) {
    this.#radiansPerHertz = (2 * Math.PI) / sampleRate;
    this.#startAngle = 2 * Math.PI * phase;
    this.reset();
  }

  /** Fills `output` with the next values, from −1 to 1. */
  process(output: Float32Array, frames: number): void {
    const speed = this.#speed;
    speed.target = this.frequency * this.#radiansPerHertz;
    speed.begin(frames);
    const bendCosine = Math.cos(speed.step);
    const bendSine = Math.sin(speed.step);
    let stepCosine = Math.cos(speed.from);
    let stepSine = Math.sin(speed.from);
    let cosine = this.#cosine;
    let sine = this.#sine;
    for (let i = 0; i < frames; i++) {
      output[i] = sine;
      const bent = stepCosine * bendCosine - stepSine * bendSine;
      stepSine = stepSine * bendCosine + stepCosine * bendSine;
      stepCosine = bent;
      const turned = cosine * stepCosine - sine * stepSine;
      sine = sine * stepCosine + cosine * stepSine;
      cosine = turned;
    }
    // Rounding would make the circle grow or shrink over hours.
    const radius = Math.sqrt(cosine * cosine + sine * sine);
    this.#cosine = cosine / radius;
    this.#sine = sine / radius;
  }

  reset(): void {
    this.#cosine = Math.cos(this.#startAngle);
    this.#sine = Math.sin(this.#startAngle);
    this.#speed.reset();
  }
}
