import { RAMP_WORDS } from "../kernels/layout.ts";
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
  /** In kernel memory: by track, a ramp for each output. */
  readonly #ramps: number;
  /** By track, a number for each output. */
  readonly #pan: Float32Array;
  readonly #aim: Float32Array;
  /** By seat. */
  readonly #glideBlocks: Uint8Array;

  constructor(workspace: Workspace, tracks: Tracks, outputs: number) {
    this.#workspace = workspace;
    this.#tracks = tracks;
    this.#outputs = outputs;
    this.#pan = new Float32Array(tracks.seats * MAX_CHANNELS * outputs);
    this.#aim = new Float32Array(this.#pan.length);
    this.#ramps = workspace.memory.allot(this.#pan.length * RAMP_WORDS);
    this.#glideBlocks = new Uint8Array(tracks.seats);
    this.volume = new Float64Array(tracks.seats);
  }

  /** The address of a track's ramps. */
  address(seat: number, channel: number): number {
    return this.#ramps + this.#tracks.index(seat, channel) * this.#outputs * RAMP_WORDS;
  }

  /** The gains lie in `matrix` at `channel * stride + output`. */
  aim(seat: number, width: number, matrix: Float64Array, stride: number): void {
    const outputs = this.#outputs;
    for (let channel = 0; channel < width; channel++) {
      const first = this.#tracks.index(seat, channel) * outputs;
      for (let output = 0; output < outputs; output++) {
        this.#aim[first + output] = output < stride ? matrix[channel * stride + output] : 0;
      }
    }
    this.#glideBlocks[seat] = this.#workspace.rampBlocks;
  }

  /** Writes the ramps for this block. With `jump` they stand at their aim from the first frame. */
  step(seat: number, width: number, jump: boolean): void {
    const { floats } = this.#workspace.memory;
    const outputs = this.#outputs;
    const pan = this.#pan;
    const volume = this.volume[seat];
    const blocksLeft = jump ? 1 : Math.max(1, this.#glideBlocks[seat]);
    this.#glideBlocks[seat] = blocksLeft - 1;
    const remaining = 1 - 1 / blocksLeft;
    for (let channel = 0; channel < width; channel++) {
      for (let i = this.#tracks.index(seat, channel) * outputs, end = i + outputs; i < end; i++) {
        const ramp = this.#ramps + i * RAMP_WORDS;
        pan[i] = this.#aim[i] + (pan[i] - this.#aim[i]) * remaining;
        floats[ramp] = jump ? pan[i] * volume : floats[ramp + 1];
        floats[ramp + 1] = pan[i] * volume;
      }
    }
  }

  /** Shares a mono voice's gains between two tracks, which sounds the same while both hold the same samples. */
  split(seat: number): void {
    const { floats } = this.#workspace.memory;
    for (let output = 0; output < this.#outputs; output++) {
      const left = this.#tracks.index(seat, 0) * this.#outputs + output;
      const right = this.#tracks.index(seat, 1) * this.#outputs + output;
      this.#pan[right] = this.#pan[left] /= 2;
      floats[this.#ramps + right * RAMP_WORDS + 1] = floats[this.#ramps + left * RAMP_WORDS + 1] /= 2;
    }
  }
}
