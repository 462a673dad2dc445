// What all the voices are doing.
import { NO_STRIP } from "../../director/strips.ts";
import { FRAMES, ROW } from "../../kernels/layout.ts";
import type { Workspace } from "../../kernels/workspace.ts";
import { NONE } from "../../protocol/commands.ts";
import { SURVEY_SLOTS, SURVEY_STATES, Surveyed, type VoiceSnapshot } from "../../protocol/inspection.ts";
import { Spatial } from "../../spatial/attenuation.ts";
import type { VoiceBatch } from "../voice-batch.ts";
import { VoiceState, type Voices } from "../voices.ts";

/** Voices are metered for so many seconds after a survey, in one block of so many. It is odd, so as not to keep step with a tone. */
const METERED_SECONDS = 2;
const METERED_STRIDE = 3;
const [ENDED, SCHEDULED, PAUSED, WAITING, VIRTUAL, REAL] = SURVEY_STATES.keys();

export class Survey {
  readonly #workspace: Workspace;
  readonly #voices: Voices;
  /** In kernel memory, two for each strip. */
  readonly #meters: number;
  #blocksLeft = 0;

  constructor(workspace: Workspace, voices: Voices) {
    this.#workspace = workspace;
    this.#voices = voices;
    this.#meters = workspace.memory.allot(2 * voices.director.strips.tracks.strips);
  }

  /** Of the voice in a slot, or with `NONE` of all that have started. */
  snapshot(only: number): VoiceSnapshot[] {
    const { active, isActive, sources, ranker, director } = this.#voices;
    const { strips, placements } = director;
    const slots = only === NONE ? [...active.slots.subarray(0, active.count)] : isActive[only] ? [only] : [];
    return slots.map((slot) => {
      const [x, y, z] = placements.positions.subarray(3 * slot, 3 * slot + 3);
      const position = placements.positional[slot] ? { x, y, z } : undefined;
      const paths = position && placements.pathsOf(slot);
      const isElsewhere = paths && strips.isReal[slot] && placements.locate(slot) && placements.arrivals;
      return {
        slot,
        virtual: !strips.isReal[slot],
        volume: ranker.loudness[slot],
        position,
        buffered: sources[slot]?.source.secondsAhead?.(slot),
        room: paths?.roomOf(slot).id,
        paths: isElsewhere ? paths.describe(slot, placements.listener) : [],
      };
    });
  }

  /** The `Surveyed` numbers of some slots. So few take no time that a block would miss. */
  read(first: number): Float32Array {
    const { memory, config } = this.#workspace;
    const { state, sources, transport, ranker, director } = this.#voices;
    const { strips, placements, panning, smoother } = director;
    const table = new Float32Array(SURVEY_SLOTS * Surveyed.Count);
    this.#blocksLeft +=
      METERED_STRIDE * Math.round(((METERED_SECONDS * config.sampleRate) / FRAMES - this.#blocksLeft) / METERED_STRIDE);
    for (let slot = first, at = 0; at < table.length; slot++, at += Surveyed.Count) {
      table[at + Surveyed.State] = ENDED;
      if (!sources[slot]) continue;
      const strip = strips.of[slot];
      const isRendered = strips.isReal[slot] ? REAL : VIRTUAL;
      const isWaiting = transport.delay[slot] > 0 || ranker.isResting[slot] ? WAITING : isRendered;
      const isScheduled = state[slot] === VoiceState.Waiting;
      table[at + Surveyed.State] = isScheduled ? SCHEDULED : transport.isPaused(slot) ? PAUSED : isWaiting;
      table[at + Surveyed.Gain] = isScheduled ? 0 : ranker.loudness[slot];
      table[at + Surveyed.Distance] = isScheduled ? 0 : ranker.distance[slot];
      for (let part = 0; part < 3; part++)
        table[at + Surveyed.X + part] = placements.positional[slot]
          ? placements.positions[3 * slot + part]
          : Number.NaN;
      if (strip === NO_STRIP || table[at + Surveyed.State] !== REAL) continue;
      const gain = panning.volume[strip] * smoother.values[smoother.origin(slot) + Spatial.Gain];
      table[at + Surveyed.Level] = gain * Math.sqrt(memory.floats[this.#meters + 2 * strip]);
    }
    return table;
  }

  /** Takes voices after their filters. */
  meter({ strips, widths, count, firstRow }: VoiceBatch): void {
    if (this.#blocksLeft % METERED_STRIDE !== 1) return;
    for (let i = 0, row = firstRow; i < count; row += widths[i++] * ROW) {
      this.#workspace.kernels.copyMetered(row, row, widths[i], this.#meters + 2 * strips[i]);
    }
  }

  endBlock(): void {
    if (this.#blocksLeft > 0) this.#blocksLeft--;
  }
}
