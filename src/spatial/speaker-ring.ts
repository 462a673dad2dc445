import { Spatial } from "./attenuation.ts";

/** Each layout's channels, going clockwise from straight ahead, and their angles in degrees. */
const RINGS: Record<number, { channels: number[]; degrees: number[] }> = {
  4: { channels: [1, 3, 2, 0], degrees: [45, 135, 225, 315] },
  6: { channels: [2, 1, 5, 4, 0], degrees: [0, 30, 110, 250, 330] },
  8: { channels: [2, 1, 7, 5, 4, 6, 0], degrees: [0, 30, 90, 150, 210, 270, 330] },
};

/** Pans a point over the speakers with constant power. Overhead or inside the head, it spreads over all of them. */
export class SpeakerRing {
  readonly #channels: Int32Array;
  /** Each speaker's direction. */
  readonly #right: Float64Array;
  readonly #front: Float64Array;

  constructor(outputs: number) {
    const { channels = [], degrees = [] } = RINGS[outputs] ?? {};
    this.#channels = Int32Array.from(channels);
    this.#right = Float64Array.from(degrees, (angle) => Math.sin((angle * Math.PI) / 180));
    this.#front = Float64Array.from(degrees, (angle) => Math.cos((angle * Math.PI) / 180));
  }

  /** As a spatializer's, with the speakers as the field. */
  encode(direction: Float64Array, gains: Float64Array): void {
    if (gains.length === 1) {
      gains[0] = 1;
    } else if (gains.length === 2) {
      // The equal-power law, cos and sin of (azimuth + 90°) / 2, without the angle.
      gains[0] = Math.sqrt(Math.max(0, 0.5 - 0.5 * direction[Spatial.Right]));
      gains[1] = Math.sqrt(Math.max(0, 0.5 + 0.5 * direction[Spatial.Right]));
    } else {
      this.#panBetweenPair(direction, gains);
    }
  }

  /** Vector-base amplitude panning: the direction as a sum of those of the two speakers around it. */
  #panBetweenPair(direction: Float64Array, gains: Float64Array): void {
    const channels = this.#channels;
    const right = direction[Spatial.Right];
    const front = direction[Spatial.Front];
    const focus = Math.min(1, Math.sqrt(right * right + front * front));
    for (let i = 0; i < channels.length; i++) gains[channels[i]] = (1 - focus) / channels.length;
    for (let i = 0; focus > 1e-9 && i < channels.length; i++) {
      const next = (i + 1) % channels.length;
      const first = this.#right[next] * front - this.#front[next] * right;
      const second = this.#front[i] * right - this.#right[i] * front;
      if (first < 0 || second < 0) continue;
      const power = focus / (first * first + second * second);
      gains[channels[i]] += first * first * power;
      gains[channels[next]] += second * second * power;
      break;
    }
    for (let i = 0; i < channels.length; i++) gains[channels[i]] = Math.sqrt(gains[channels[i]]);
  }
}
