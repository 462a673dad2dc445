import { RAMP_WORDS } from "../kernels/layout.ts";
import type { Workspace } from "../kernels/workspace.ts";
import { MAX_CHANNELS } from "../protocol/limits.ts";
import { TRACK_GAINS, type Tracks } from "./tracks.ts";

/**
 * Each track's gain to each speaker: its pan, which glides to wherever it was last aimed, times the voice's volume.
 * Gliding the gains and not the position keeps a sound that jumps across the listener from passing through the head.
 */
export class Gains {
  /** By seat: the voice's volume for this block. */
  readonly volume: Float64Array;
  /** By seat: its volume times its attenuation, which is what a bus hears of it. */
  readonly loudness: Float64Array;
  /** By seat: the attenuation that it glides to. */
  readonly aimedAttenuation: Float64Array;
  readonly #attenuation: Float64Array;
  readonly #workspace: Workspace;
  readonly #tracks: Tracks;
  readonly #outputs: number;
  /** By track, a number for each speaker. */
  readonly #pan: Float32Array;
  readonly #aim: Float32Array;
  /** By seat. */
  readonly #glideBlocks: Uint8Array;

  constructor(workspace: Workspace, tracks: Tracks) {
    this.#workspace = workspace;
    this.#tracks = tracks;
    this.#outputs = workspace.config.channels;
    this.#pan = new Float32Array(tracks.seats * MAX_CHANNELS * this.#outputs);
    this.#aim = new Float32Array(this.#pan.length);
    this.#glideBlocks = new Uint8Array(tracks.seats);
    this.volume = new Float64Array(tracks.seats);
    this.loudness = new Float64Array(tracks.seats);
    this.aimedAttenuation = new Float64Array(tracks.seats);
    this.#attenuation = new Float64Array(tracks.seats);
  }

  /** `matrix` is a `Panner`'s. */
  aim(seat: number, width: number, matrix: Float64Array): void {
    const outputs = this.#outputs;
    for (let channel = 0; channel < width; channel++) {
      const first = this.#tracks.index(seat, channel) * outputs;
      for (let output = 0; output < outputs; output++)
        this.#aim[first + output] = matrix[channel * MAX_CHANNELS + output];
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
    const aimed = this.aimedAttenuation[seat];
    this.#attenuation[seat] = aimed + (this.#attenuation[seat] - aimed) * remaining;
    this.loudness[seat] = this.#attenuation[seat] * volume;
    for (let channel = 0; channel < width; channel++) {
      let ramp = this.#tracks.address(seat, channel) + TRACK_GAINS;
      for (let i = this.#tracks.index(seat, channel) * outputs, end = i + outputs; i < end; i++, ramp += RAMP_WORDS) {
        pan[i] = this.#aim[i] + (pan[i] - this.#aim[i]) * remaining;
        floats[ramp] = jump ? pan[i] * volume : floats[ramp + 1];
        floats[ramp + 1] = pan[i] * volume;
      }
    }
  }

  /** Shares a mono voice's gains between two tracks, which sounds the same while both hold the same samples. */
  split(seat: number): void {
    const { floats } = this.#workspace.memory;
    const tracks = this.#tracks;
    for (let output = 0; output < this.#outputs; output++) {
      const left = tracks.index(seat, 0) * this.#outputs + output;
      this.#pan[left] /= 2;
      this.#pan[tracks.index(seat, 1) * this.#outputs + output] = this.#pan[left];
      const end = TRACK_GAINS + output * RAMP_WORDS + 1;
      floats[tracks.address(seat, 0) + end] /= 2;
      floats[tracks.address(seat, 1) + end] = floats[tracks.address(seat, 0) + end];
    }
  }
}
