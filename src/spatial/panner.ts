import { LAYOUTS, mixGain, stereoPairs } from "../dsp/channel-layouts.ts";
import { MAX_CHANNELS } from "../protocol/limits.ts";

/** In place of a channel count: a mono voice that an effect has made stereo. It stays as loud as it was. */
export const WIDENED_MONO = 0;

/** Works out how much of each channel of a voice with no position goes to each speaker. */
export class Panner {
  /** The result, at `input * MAX_CHANNELS + output`. */
  readonly matrix = new Float64Array(MAX_CHANNELS * MAX_CHANNELS);
  readonly #outputs: number;
  /** By input count: the standard up- or down-mix. */
  readonly #standard: Float64Array[];
  /** The left speaker of each pair. */
  readonly #lefts: number[];
  readonly #hasCentre: boolean;

  constructor(outputs: number) {
    this.#outputs = outputs;
    this.#standard = LAYOUTS.map((_, inputs) =>
      this.matrix.map((_, cell) => {
        const [input, output] = [Math.floor(cell / MAX_CHANNELS), cell % MAX_CHANNELS];
        return input < inputs && output < outputs ? mixGain(inputs, input, outputs, output) : 0;
      }),
    );
    this.#lefts = stereoPairs(outputs).map(([left]) => left);
    this.#hasCentre = LAYOUTS[outputs].includes("C");
  }

  /** Pans by the number at `values[index]`, from −1 for left to 1 for right. */
  pan(inputs: number, values: Float64Array, index: number): void {
    const { matrix } = this;
    matrix.set(this.#standard[inputs]);
    const pan = values[index];
    if (this.#outputs === 1) {
      if (inputs === WIDENED_MONO) matrix[0] = matrix[MAX_CHANNELS] = 0.5;
      return;
    }
    if (inputs === 1 && this.#hasCentre) {
      matrix[pan < 0 ? 0 : 1] = Math.sin((Math.abs(pan) * Math.PI) / 2);
      matrix[2] = Math.sin(((1 - Math.abs(pan)) * Math.PI) / 2);
    } else if (inputs <= 1) {
      matrix[0] = Math.sin(((1 - pan) * Math.PI) / 4);
      matrix[inputs === 1 ? 1 : MAX_CHANNELS + 1] = Math.sin(((1 + pan) * Math.PI) / 4);
    } else if (pan !== 0) {
      // As in Web Audio, the far side of each pair moves over to the near side, so that nothing is lost.
      const moved = Math.sin((Math.abs(pan) * Math.PI) / 2);
      const kept = Math.sin(((1 - Math.abs(pan)) * Math.PI) / 2);
      for (let input = 0; input < inputs; input++) {
        for (let pair = 0; pair < this.#lefts.length; pair++) {
          const left = input * MAX_CHANNELS + this.#lefts[pair];
          const far = pan < 0 ? left + 1 : left;
          matrix[pan < 0 ? left : left + 1] += matrix[far] * moved;
          matrix[far] *= kept;
        }
      }
    }
  }
}
