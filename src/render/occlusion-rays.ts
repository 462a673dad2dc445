import { FRAMES } from "../kernels/layout.ts";
import type { Workspace } from "../kernels/workspace.ts";
import { MAX_VOICE_SLOTS } from "../protocol/limits.ts";
import { Report } from "../protocol/reports.ts";
import { Spatial } from "../spatial/attenuation.ts";
import { VoiceState, type Voices } from "./voices.ts";

/** A voice quieter than this, −60 dB, is not worth a ray. */
const FAINTEST = 1e-3;
/** Unused rays are saved up for this many seconds, so that several voices that start together are all tested. */
const SAVED_SECONDS = 0.1;

/** Asks the game, within a budget, what lies between the listener and each voice that can be heard. */
export class OcclusionRays {
  readonly #workspace: Workspace;
  readonly #voices: Voices;
  /** Rays earned in a block, the most that can be saved, and those in hand. */
  readonly #budget = new Float64Array(3);
  readonly #level = new Float64Array(1);
  readonly #from = new Float64Array(3);
  readonly #to = new Float64Array(3);
  #intervalBlocks = 0;
  /** By slot: blocks that it has been real for since its last ray. */
  readonly #age = new Int32Array(MAX_VOICE_SLOTS);

  constructor(workspace: Workspace, voices: Voices) {
    this.#workspace = workspace;
    this.#voices = voices;
  }

  configure(raysPerSecond: number, intervalFrames: number): void {
    const saved = Math.ceil(raysPerSecond * SAVED_SECONDS);
    this.#budget.set([(raysPerSecond * FRAMES) / this.#workspace.config.sampleRate, saved, saved]);
    this.#intervalBlocks = Math.round(intervalFrames / FRAMES) | 0;
  }

  reset(slot: number): void {
    this.#age[slot] = 2 ** 29;
  }

  charge(slot: number): void {
    this.#age[slot] = 0;
    this.#budget[2]--;
  }

  /** Call it after the voices are rendered. The voice that has waited longest goes first, and a new one before all. */
  run(): void {
    const budget = this.#budget;
    if (budget[0] === 0) return;
    const { slots, count } = this.#voices.director.strips;
    budget[2] = Math.min(budget[1], budget[2] + budget[0]);
    for (let i = 0; i < count; i++) this.#age[slots[i]] = Math.min(2 ** 29, this.#age[slots[i]] + 1);
    while (budget[2] >= 1) {
      let oldest = -1;
      for (let i = 0, age = Math.max(1, this.#intervalBlocks) - 1; i < count; i++) {
        if (this.#age[slots[i]] <= age || !this.#isAudible(slots[i])) continue;
        oldest = slots[i];
        age = this.#age[oldest];
      }
      if (oldest < 0) return;
      this.#ask(oldest, !this.#findEnds(oldest));
    }
  }

  #isAudible(slot: number): boolean {
    const { director, state, transport } = this.#voices;
    const { placements, strips } = director;
    if (!placements.positional[slot] || !placements.attenuations[slot]?.settings.occlusion) return false;
    if (!strips.isReal[slot] || state[slot] === VoiceState.Ringing || transport.isPaused(slot)) return false;
    // Without its occlusion, or a voice that a wall has silenced would never be asked about again.
    director.volumeOf(slot, this.#level, 0);
    return this.#level[0] * director.smoother.values[director.smoother.origin(slot) + Spatial.Gain] > FAINTEST;
  }

  /** Returns whether there is anything to test. The rooms know of their walls, so the game is asked only of the way to the door. */
  #findEnds(slot: number): boolean {
    const { placements } = this.#voices.director;
    placements.locate(slot);
    const { positions, listener, arrivals } = placements;
    for (let part = 0; part < 3; part++) {
      this.#from[part] = positions[3 * listener + part];
      this.#to[part] = positions[3 * slot + part];
    }
    return arrivals === undefined || placements.pathsOf(slot)?.findDoorstep(listener, this.#to) === true;
  }

  #ask(slot: number, isClear: boolean): void {
    this.charge(slot);
    const ray = Report.Ray.add(this.#workspace.reports);
    ray.slot = slot;
    ray.frame = this.#workspace.now[0];
    ray.isClear = isClear;
    ray.from = this.#from;
    ray.to = this.#to;
  }
}
