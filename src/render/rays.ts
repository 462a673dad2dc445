import { FRAMES } from "../kernels/layout.ts";
import { Report } from "../protocol/events.ts";
import { MAX_VOICE_SLOTS } from "../protocol/limits.ts";
import { Bearing } from "../spatial/bearing.ts";
import type { Stages } from "./stages.ts";
import { VoiceState } from "./voices.ts";

/** A voice quieter than this, −60 dB, is not worth a ray. */
const FAINTEST = 1e-3;
/** Unused rays are saved up for this many seconds, so that several voices that start together are all tested. */
const SAVED_SECONDS = 0.1;

/** Asks the game, within a budget, what lies between the listener and each voice that can be heard. */
export class Rays {
  readonly #stages: Stages;
  /** Rays earned in a block, the most that can be saved, and those in hand. */
  readonly #budget = new Float64Array(3);
  readonly #level = new Float64Array(1);
  #intervalBlocks = 0;
  /** By slot: blocks that it has been real for since its last ray. */
  readonly #age = new Int32Array(MAX_VOICE_SLOTS);

  constructor(stages: Stages) {
    this.#stages = stages;
  }

  /** Takes an `Occlusion` command's arguments. */
  configure(words: Float64Array, at: number): void {
    const saved = Math.ceil(words[at] * SAVED_SECONDS);
    this.#budget.set([(words[at] * FRAMES) / this.#stages.workspace.config.sampleRate, saved, saved]);
    this.#intervalBlocks = Math.round(words[at + 1] / FRAMES) | 0;
  }

  reset(slot: number): void {
    this.#age[slot] = 2 ** 29;
  }

  /** Call it after the voices are rendered. The voice that has waited longest goes first, and a new one before all. */
  run(): void {
    const budget = this.#budget;
    if (budget[0] === 0) return;
    const { slots, count } = this.#stages.voices.director.seats;
    budget[2] = Math.min(budget[1], budget[2] + budget[0]);
    for (let i = 0; i < count; i++) this.#age[slots[i]] = Math.min(2 ** 29, this.#age[slots[i]] + 1);
    for (; budget[2] >= 1; budget[2]--) {
      let oldest = -1;
      for (let i = 0, age = Math.max(1, this.#intervalBlocks) - 1; i < count; i++) {
        if (this.#age[slots[i]] <= age || !this.#isAudible(slots[i])) continue;
        oldest = slots[i];
        age = this.#age[oldest];
      }
      if (oldest < 0) return;
      this.#ask(oldest);
    }
  }

  #isAudible(slot: number): boolean {
    const { director, state, transport } = this.#stages.voices;
    const { placements, seats } = director;
    if (!placements.positional[slot] || !placements.attenuations[slot]?.settings.occlusion) return false;
    if (!seats.isReal[slot] || state[slot] === VoiceState.Ringing || transport.isPaused(slot)) return false;
    // Without its occlusion, or a voice that a wall has silenced would never be asked about again.
    director.volumeOf(slot, this.#level, 0);
    return this.#level[0] * director.hearing.values[director.hearing.origin(slot) + Bearing.Gain] > FAINTEST;
  }

  #ask(slot: number): void {
    const { voices, workspace, clock } = this.#stages;
    const { placements } = voices.director;
    this.#age[slot] = 0;
    placements.gauge(slot);
    const at = workspace.reports.add(Report.Ray, 8);
    const { words } = workspace.reports;
    words[at] = slot;
    words[at + 1] = clock[0];
    for (let part = 0; part < 3; part++) {
      words[at + 2 + part] = placements.listeners.positions[3 * placements.listener + part];
      words[at + 5 + part] = placements.voices.positions[3 * slot + part];
    }
  }
}
