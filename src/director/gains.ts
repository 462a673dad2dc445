import { GAIN_AIM, GAIN_PAN, GAIN_WORDS } from "../kernels/layout.ts";
import type { Workspace } from "../kernels/workspace.ts";
import { MAX_CHANNELS } from "../protocol/limits.ts";
import type { Tracks } from "./tracks.ts";

/**
 * Each track's gain to each output: its pan, which glides to wherever it was last aimed, times the voice's volume.
 * Gliding the gains and not the position keeps a sound that jumps across the listener from passing through the head.
 */
export class Gains {
  /** By seat: the volume for this block. */
  readonly volume: Float64Array;
  readonly #workspace: Workspace;
  readonly #tracks: Tracks;
  readonly #outputs: number;
  /** In kernel memory: by track, a gain for each output. */
  readonly #gains: number;
  /** By seat. */
  readonly #glideBlocks: Uint8Array;

  constructor(workspace: Workspace, tracks: Tracks, outputs: number) {
    this.#workspace = workspace;
    this.#tracks = tracks;
    this.#outputs = outputs;
    this.#gains = workspace.memory.allot(tracks.seats * MAX_CHANNELS * outputs * GAIN_WORDS);
    this.#glideBlocks = new Uint8Array(tracks.seats);
    this.volume = new Float64Array(tracks.seats);
  }

  /** The address of a track's gains. */
  address(seat: number, channel: number): number {
    return this.#gains + this.#tracks.index(seat, channel) * this.#outputs * GAIN_WORDS;
  }

  isAtRest(seat: number): boolean {
    return this.#glideBlocks[seat] === 0;
  }

  /** The gains lie in `matrix` at `channel * stride + output`. */
  aim(seat: number, width: number, matrix: Float64Array, stride: number): void {
    const { floats } = this.#workspace.memory;
    for (let channel = 0; channel < width; channel++) {
      const first = this.address(seat, channel);
      for (let output = 0; output < this.#outputs; output++) {
        floats[first + output * GAIN_WORDS + GAIN_AIM] = output < stride ? matrix[channel * stride + output] : 0;
      }
    }
    this.#glideBlocks[seat] = this.#workspace.rampBlocks;
  }

  /** Writes the ramps for this block. With `jump` they stand at their aim from the first frame. */
  step(seat: number, width: number, jump: boolean): void {
    const { floats } = this.#workspace.memory;
    const words = this.#outputs * GAIN_WORDS;
    const volume = this.volume[seat];
    const blocksLeft = jump ? 1 : Math.max(1, this.#glideBlocks[seat]);
    this.#glideBlocks[seat] = blocksLeft - 1;
    const remaining = 1 - 1 / blocksLeft;
    for (let channel = 0; channel < width; channel++) {
      for (let gain = this.address(seat, channel), end = gain + words; gain < end; gain += GAIN_WORDS) {
        const aim = floats[gain + GAIN_AIM];
        const pan = jump ? aim : aim + (floats[gain + GAIN_PAN] - aim) * remaining;
        floats[gain + GAIN_PAN] = pan;
        floats[gain] = jump ? pan * volume : floats[gain + 1];
        floats[gain + 1] = pan * volume;
      }
    }
  }

  /** Shares a mono voice's gains between two tracks, which sounds the same while both hold the same samples. */
  split(seat: number): void {
    const { floats } = this.#workspace.memory;
    for (let output = 0; output < this.#outputs; output++) {
      const left = this.address(seat, 0) + output * GAIN_WORDS;
      const right = this.address(seat, 1) + output * GAIN_WORDS;
      floats[right + GAIN_PAN] = floats[left + GAIN_PAN] /= 2;
      floats[right + 1] = floats[left + 1] /= 2;
    }
  }
}
