import { MAX_VOICE_SLOTS } from "../protocol/limits.ts";
import { VoiceColumn } from "../protocol/params.ts";
import { type Attenuation, EARSHOT, Spatial } from "../spatial/attenuation.ts";
import type { Director } from "./director.ts";

/** A real voice counts as 3 dB louder than it is, so that two that are alike don't keep changing places. */
const INCUMBENCY = Math.SQRT2;
/** One step of priority outweighs any loudness. */
const PRIORITY_STEP = 2;
/** Where there are more voices to rate than this, their ratings are kept for several blocks. */
export const RATED_PER_BLOCK = 192;
export const OUT_OF_EARSHOT = Number.NEGATIVE_INFINITY;

/** How much each voice deserves to be real: by priority, and then by loudness. */
export class AudibilityRanker {
  // By slot.
  readonly priority = new Int16Array(MAX_VOICE_SLOTS);
  /** Its sends from its source to a bus, which hear it however far and quiet it is. */
  readonly preSends = new Uint16Array(MAX_VOICE_SLOTS);
  /** Whether its time came while its class was paused, so that it runs unheard until that resumes. */
  readonly runsUnheard = new Uint8Array(MAX_VOICE_SLOTS);
  /** Whether its source is dry and its effects have rung out, so that it has no use for a strip. */
  readonly isResting = new Uint8Array(MAX_VOICE_SLOTS);
  /** How many switches of its cue have turned it off. */
  readonly closedGates = new Uint8Array(MAX_VOICE_SLOTS);
  // What `rate` found.
  readonly loudness = new Float64Array(MAX_VOICE_SLOTS);
  readonly isOutOfEarshot = new Uint8Array(MAX_VOICE_SLOTS);
  readonly distance = new Float64Array(MAX_VOICE_SLOTS);
  readonly score = new Float64Array(MAX_VOICE_SLOTS);
  /** What `findCut` found: the lowest score that makes it, and how many more with just that score do. */
  readonly #cut = new Float64Array(1);
  #ties = 0;
  readonly #director: Director;
  readonly #candidates = new Float64Array(MAX_VOICE_SLOTS);

  constructor(director: Director) {
    this.#director = director;
  }

  /** `silent` is for a paused voice, which comes after all that can be heard. */
  rate(slot: number, silent: boolean): void {
    const { placements, params, strips } = this.#director;
    const { loudness } = this;
    let gain = 1;
    this.distance[slot] = 0;
    if (placements.positional[slot]) {
      const spatial = placements.measureArrival(slot);
      const occlusion = params.values[slot * VoiceColumn.Count + VoiceColumn.Occlusion];
      gain = spatial[Spatial.Gain];
      this.distance[slot] = spatial[Spatial.Distance];
      this.#director.volumeOf(slot, loudness, slot);
      loudness[slot] *= gain * (1 + ((placements.attenuations[slot] as Attenuation).occlusion[1] - 1) * occlusion);
    } else {
      this.#director.volumeOf(slot, loudness, slot);
    }
    const elsewhere = Math.min(1, this.preSends[slot]);
    const claim = Math.max(loudness[slot], elsewhere, 1e-9) * (1 + (INCUMBENCY - 1) * strips.isReal[slot]);
    const standing = PRIORITY_STEP * (silent ? -2000 : this.priority[slot]);
    this.score[slot] = standing + claim / (1 + claim);
    this.isOutOfEarshot[slot] = gain < EARSHOT && !elsewhere ? 1 : this.runsUnheard[slot];
    if (this.isOutOfEarshot[slot] || this.isResting[slot] || this.closedGates[slot]) this.score[slot] = OUT_OF_EARSHOT;
  }

  /** Finds the best `limit` of `count` slots. Then ask `makesCut` of each, once. Of equals, those asked first make it. */
  findCut(slots: Int32Array, count: number, limit: number): void {
    const scores = this.#candidates;
    let audible = 0;
    for (let i = 0; i < count; i++)
      if (this.score[slots[i]] !== OUT_OF_EARSHOT) scores[audible++] = this.score[slots[i]];
    this.#cut[0] = limit > 0 ? OUT_OF_EARSHOT : Number.POSITIVE_INFINITY;
    this.#ties = 0;
    if (audible <= limit || limit === 0) return;

    // Quickselect, highest first.
    for (let low = 0, high = audible - 1; low < high; ) {
      const pivot = scores[limit - 1];
      let i = low;
      let j = high;
      while (i <= j) {
        while (scores[i] > pivot) i++;
        while (scores[j] < pivot) j--;
        if (i > j) break;
        const swapped = scores[i];
        scores[i++] = scores[j];
        scores[j--] = swapped;
      }
      if (j < limit - 1) low = i;
      if (i > limit - 1) high = j;
    }
    this.#cut[0] = scores[limit - 1];
    for (let i = 0; i < limit; i++) if (scores[i] === this.#cut[0]) this.#ties++;
  }

  makesCut(slot: number): boolean {
    return this.score[slot] > this.#cut[0] || (this.score[slot] === this.#cut[0] && this.#ties-- > 0);
  }
}
