import { flushDenormals } from "../../dsp/levels.ts";
import { FRAMES, ROW } from "../../kernels/layout.ts";
import type { Workspace } from "../../kernels/workspace.ts";
import { DULL_HERTZ } from "../../protocol/space.ts";
import { MAX_FIELD_CHANNELS } from "../../spatial/contract.ts";
import type { MixTargets } from "../router.ts";

/** The filter has rung out after so many seconds. */
const TAIL_SECONDS = 0.006;

interface Twin {
  readonly submix: number;
  readonly address: number;
  /** The filter's, by channel. */
  readonly state: Float64Array;
  blocksLeft: number;
}

/**
 * A twin of each submix, or of its field, that takes the treble out of what is mixed into it. A path through a wall or round
 * a corner is then two sets of gains, and needs no filter of its own.
 */
export class DullMix implements MixTargets {
  readonly #workspace: Workspace;
  readonly #targets: MixTargets;
  /** The share of a step that the one-pole filter covers in a frame. */
  readonly #corner: number;
  readonly #tailBlocks: number;
  /** By submix, and oldest first. */
  readonly #bySubmix: (Twin | undefined)[] = [];
  readonly #twins: Twin[] = [];

  constructor(workspace: Workspace, targets: MixTargets) {
    const { sampleRate } = workspace.config;
    this.#workspace = workspace;
    this.#targets = targets;
    this.#corner = 1 - Math.exp((-2 * Math.PI * DULL_HERTZ) / sampleRate);
    this.#tailBlocks = 1 + Math.ceil((TAIL_SECONDS * sampleRate) / FRAMES);
  }

  get channels(): number {
    return this.#targets.channels;
  }

  feed(submix: number): number {
    const twin = this.#bySubmix[submix] ?? this.#add(submix);
    twin.blocksLeft = this.#tailBlocks;
    return twin.address;
  }

  /** Filters each twin into its original. */
  run(): void {
    const { channels } = this;
    const corner = this.#corner;
    const kept = 1 - corner;
    for (let i = 0; i < this.#twins.length && channels > 0; i++) {
      const twin = this.#twins[i];
      if (twin.blocksLeft === 0) continue;
      const { address, state } = twin;
      const offset = this.#targets.feed(twin.submix) - address;
      const { floats } = this.#workspace.memory;
      for (let channel = 0; channel < channels; channel++) {
        let low = state[channel];
        for (let at = address + channel * ROW, end = at + FRAMES; at < end; at++) {
          low = corner * floats[at] + kept * low;
          floats[at + offset] += low;
        }
        state[channel] = low;
      }
      this.#workspace.kernels.clear(address, channels * ROW);
      if (--twin.blocksLeft === 0) state.fill(0);
      else flushDenormals(state);
    }
  }

  /** What its filter still holds rings out in its parent's. */
  submixGone(id: number, parent: number): void {
    const twin = this.#bySubmix[id];
    if (!twin) return;
    this.feed(parent);
    const { state } = this.#bySubmix[parent] as Twin;
    for (let channel = 0; channel < state.length; channel++) state[channel] += twin.state[channel];
    this.#workspace.memory.free(twin.address, MAX_FIELD_CHANNELS * ROW);
    this.#twins.splice(this.#twins.indexOf(twin), 1);
    this.#bySubmix[id] = undefined;
  }

  #add(submix: number): Twin {
    const address = this.#workspace.memory.allot(MAX_FIELD_CHANNELS * ROW);
    const twin = { submix, address, state: new Float64Array(MAX_FIELD_CHANNELS), blocksLeft: 0 };
    this.#workspace.kernels.clear(address, MAX_FIELD_CHANNELS * ROW);
    this.#bySubmix[submix] = twin;
    this.#twins.push(twin);
    return twin;
  }
}
