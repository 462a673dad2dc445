import { resetAll } from "../../dsp/blocks.ts";
import { type FilterMode, StateVariableFilter } from "../../dsp/state-variable-filter.ts";
import type { Scratchpad } from "../../kernels/effects.ts";
import {
  SECTION_CROSS,
  SECTION_DIRECT,
  SECTION_FLAT,
  SECTION_INPUT,
  SECTION_OUTPUT,
  SECTION_OWN,
  SECTION_STATE,
} from "../../kernels/layout.ts";
import type { EffectProcessor, EffectSetup, ParamSpecs, ParamValues } from "../contract.ts";
import { scratchpadFor } from "../factory.ts";

/** Sets the filters' fields from an effect's parameters. */
type Tuner<P extends ParamSpecs> = (filters: readonly StateVariableFilter[], params: ParamValues<P>) => void;

/** Two-pole filters in a row. While none of them moves, a kernel runs them four frames at a time. */
export class FilterCascade<P extends ParamSpecs> implements EffectProcessor<P> {
  tailFrames = 0;
  readonly #pad: Scratchpad | undefined;
  /** The filters in the kernel's form. While `#isPacked`, their integrators are here. */
  readonly #sections: Float32Array;
  readonly #stride: number;
  #isPacked = false;
  readonly #filters: StateVariableFilter[];
  readonly #tune: Tuner<P>;
  readonly #sampleRate: number;

  constructor(setup: EffectSetup, modes: readonly FilterMode[], tune: Tuner<P>) {
    const { sampleRate, channels } = setup;
    this.#pad = scratchpadFor(setup);
    this.#stride = SECTION_STATE + 2 * channels;
    this.#sections = new Float32Array(modes.length * this.#stride);
    this.#filters = modes.map((mode) => new StateVariableFilter(mode, sampleRate, channels));
    this.#tune = tune;
    this.#sampleRate = sampleRate;
  }

  process(block: readonly Float32Array[], frames: number, params: ParamValues<P>): void {
    this.#tune(this.#filters, params);
    if (this.#isPacked && !this.#holdsStill()) this.#unpack();
    this.resume(block, frames);
  }

  resume(block: readonly Float32Array[], frames: number): void {
    const pad = this.#pad;
    if (pad && frames % 4 === 0 && (this.#isPacked || this.#holdsStill())) {
      if (!this.#isPacked) this.#pack();
      pad.runSections(this.#sections, this.#stride, block, frames);
      return;
    }
    if (this.#isPacked) this.#unpack();
    for (let i = 0; i < this.#filters.length; i++) this.#filters[i].process(block, frames);
    this.#sumTails();
  }

  reset(): void {
    resetAll(this.#filters);
    this.#isPacked = false;
  }

  #holdsStill(): boolean {
    for (let i = 0; i < this.#filters.length; i++) if (!this.#filters[i].holdsStill()) return false;
    return true;
  }

  #pack(): void {
    const filters = this.#filters;
    const sections = this.#sections;
    for (let i = 0, at = 0; i < filters.length; i++, at += this.#stride) {
      const { g, k, input, band, low } = filters[i].coefficients;
      const a1 = 2 / (1 + g * (g + k));
      const a2 = g * a1;
      const a3 = g * a2;
      sections[at + SECTION_OWN] = -a2 * (g + k);
      sections[at + SECTION_OWN + 1] = -a3;
      sections[at + SECTION_CROSS] = -a2;
      sections[at + SECTION_CROSS + 1] = sections[at + SECTION_INPUT] = a2;
      sections[at + SECTION_INPUT + 1] = a3;
      sections[at + SECTION_OUTPUT] = (band * a1 + low * a2) / 2;
      sections[at + SECTION_OUTPUT + 1] = low - (band * a2 + low * a3) / 2;
      sections[at + SECTION_DIRECT] = input + (band * a2 + low * a3) / 2;
      sections[at + SECTION_FLAT] = filters[i].isFlat ? 1 : 0;
      sections.set(filters[i].state, at + SECTION_STATE);
    }
    this.#sumTails();
    this.#isPacked = true;
  }

  #unpack(): void {
    for (let i = 0; i < this.#filters.length; i++) {
      const { state } = this.#filters[i];
      for (let j = 0; j < state.length; j++) state[j] = this.#sections[i * this.#stride + SECTION_STATE + j];
    }
    this.#isPacked = false;
  }

  #sumTails(): void {
    let seconds = 0;
    for (let i = 0; i < this.#filters.length; i++) seconds += this.#filters[i].tailSeconds;
    this.tailFrames = Math.ceil(seconds * this.#sampleRate) | 0;
  }
}
