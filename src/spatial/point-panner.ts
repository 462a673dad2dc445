import { LAYOUTS } from "../dsp/channel-layouts.ts";
import { MAX_CHANNELS } from "../protocol/limits.ts";
import { Spatial } from "./attenuation.ts";
import type { SpatializerProcessor } from "./contract.ts";
import { WIDENED_MONO } from "./panner.ts";

/** By channel count: each channel's share when a voice is heard from one point. Its power stays as it was. */
const SHARES = /* @__PURE__ */ LAYOUTS.map((layout, inputs) => {
  const share = 1 / Math.sqrt(layout.filter((speaker) => speaker !== "LFE").length);
  return inputs === WIDENED_MONO
    ? Float64Array.of(0.5, 0.5)
    : Float64Array.from(layout, (speaker) => (speaker === "LFE" ? 0 : share));
});

const MOST_ARRIVALS = 8;

/** The directions from which one sound arrives, and how its bass and its treble are shared between them. */
export class Arrivals {
  count = 0;
  /** Three to each, as in the spatial values. */
  readonly directions = new Float64Array(3 * MOST_ARRIVALS);
  /** Gains, of which only the ratios count. */
  readonly bass = new Float64Array(MOST_ARRIVALS);
  readonly treble = new Float64Array(MOST_ARRIVALS);
  /** The gain of all its treble over that of all its bass. */
  brightness = 1;
}

/** Works out a positional voice's gains, to the speakers or into a spatializer's field. */
export class PointPanner {
  /** The result, at `input * stride + output`. */
  readonly matrix: Float64Array;
  /** After `placeAll`: the gains for a copy of the sound with no treble, which make up its bass. */
  readonly dullMatrix: Float64Array;
  readonly stride: number;
  /** Half the metres between the channels of a stereo voice. Set it before `place`. */
  readonly halfWidth = new Float64Array(1);
  readonly #encoder: Pick<SpatializerProcessor, "encode">;
  readonly #gains: Float64Array;
  readonly #direction = new Float64Array(3);

  constructor(encoder: Pick<SpatializerProcessor, "encode">, outputs: number) {
    this.#encoder = encoder;
    this.stride = outputs;
    this.#gains = new Float64Array(outputs);
    this.matrix = new Float64Array(MAX_CHANNELS * outputs);
    this.dullMatrix = new Float64Array(MAX_CHANNELS * outputs);
  }

  /** `inputs` is the voice's channel count as a `Panner` knows it. */
  place(inputs: number, spatial: Float64Array): void {
    const shares = SHARES[inputs];
    const gains = this.#gains;
    const apart = shares.length === 2 && this.halfWidth[0] > 0;
    for (let input = 0; input < shares.length; input++) {
      if (input === 0 || apart) {
        for (let part = 0; part < 3; part++) this.#direction[part] = spatial[part];
        if (apart) this.#moveAside(spatial, 2 * input - 1);
        this.#encoder.encode(this.#direction, gains);
      }
      for (let output = 0; output < gains.length; output++) {
        this.matrix[input * this.stride + output] = spatial[Spatial.Gain] * shares[input] * gains[output];
      }
    }
  }

  /** Like `place`, for a sound that comes from several directions. Its power is that of one, however alike they are. */
  placeAll(inputs: number, spatial: Float64Array, { count, directions, bass, treble, brightness }: Arrivals): void {
    const { matrix, dullMatrix, stride } = this;
    const shares = SHARES[inputs];
    const gains = this.#gains;
    const apart = shares.length === 2 && this.halfWidth[0] > 0;
    for (let input = 0, first = 0; input < shares.length; input++, first += stride) {
      let bassWeight = 1e-60;
      let trebleWeight = 1e-60;
      let bassPower = 0;
      let treblePower = 0;
      for (let output = first; output < first + stride; output++) matrix[output] = dullMatrix[output] = 0;
      for (let i = 0; i < count; i++) {
        for (let part = 0; part < 3; part++) this.#direction[part] = directions[3 * i + part] * spatial[Spatial.Focus];
        if (apart) this.#moveAside(spatial, 2 * input - 1);
        this.#encoder.encode(this.#direction, gains);
        let power = 0;
        for (let output = 0; output < stride; output++) {
          dullMatrix[first + output] += bass[i] * gains[output];
          matrix[first + output] += treble[i] * gains[output];
          power += gains[output] * gains[output];
        }
        bassWeight += bass[i] * bass[i];
        trebleWeight += treble[i] * treble[i];
        bassPower += bass[i] * bass[i] * power;
        treblePower += treble[i] * treble[i] * power;
      }
      let bassSum = 1e-60;
      let trebleSum = 1e-60;
      for (let output = first; output < first + stride; output++) {
        bassSum += dullMatrix[output] * dullMatrix[output];
        trebleSum += matrix[output] * matrix[output];
      }
      const gain = spatial[Spatial.Gain] * shares[input];
      const bassScale = gain * Math.sqrt(bassPower / bassWeight / bassSum);
      const trebleScale = gain * brightness * Math.sqrt(treblePower / trebleWeight / trebleSum);
      for (let output = first; output < first + stride; output++) {
        matrix[output] *= trebleScale;
        dullMatrix[output] = dullMatrix[output] * bassScale - matrix[output];
      }
    }
  }

  /** Each channel stands to its own side of the voice's position, as the listener sees it. */
  #moveAside(spatial: Float64Array, side: number): void {
    const direction = this.#direction;
    const distance = spatial[Spatial.Distance];
    const aside = side * this.halfWidth[0];
    const scale =
      1 / Math.sqrt(Math.max(1e-12, distance * distance + 2 * distance * direction[0] * aside + aside * aside));
    for (let part = 0; part < 3; part++) direction[part] *= distance * scale;
    direction[0] += aside * scale;
  }
}
