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

/** Works out a positional voice's gains, to the speakers or into a spatializer's field. */
export class PointPanner {
  /** The result, at `input * stride + output`. */
  readonly matrix: Float64Array;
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
