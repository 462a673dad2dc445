import { GAIN_PAN, GAIN_WORDS, ROW, SPARE_RAMP } from "../kernels/layout.ts";
import { delayFactor, delayRamp } from "../kernels/onset.ts";
import type { Workspace } from "../kernels/workspace.ts";
import { ClassColumn, VoiceColumn } from "../protocol/commands.ts";
import { MAX_CHANNELS } from "../protocol/limits.ts";
import type { Attenuation } from "../spatial/attenuation.ts";
import type { Voices } from "./voices.ts";

/** Makes a tween of volume, occlusion, pan or a send begin on its frame, though gains ramp across the whole block. */
export class GainOnsets {
  readonly #workspace: Workspace;
  readonly #voices: Voices;
  readonly #forSend: number;
  readonly #forOutput: number;

  constructor(workspace: Workspace, voices: Voices) {
    this.#workspace = workspace;
    this.#voices = voices;
    this.#forSend = workspace.memory.allot(MAX_CHANNELS * ROW);
    this.#forOutput = workspace.memory.allot(ROW);
  }

  /** Whether any voice's or class's tween begins in the middle of this block. */
  get any(): boolean {
    const { params, classes } = this.#voices.director;
    return params.onsets.count + classes.onsets.count > 0;
  }

  /** Corrects the voice's rows in place. */
  delayVolume(slot: number, row: number): void {
    const { floats } = this.#workspace.memory;
    const { params, classes, soundClass, width, isNew, seats, placements } = this.#voices.director;
    if (isNew[seats.of[slot]]) return;
    const ofClass = soundClass[slot] * ClassColumn.Count + ClassColumn.Volume;
    delayFactor(floats, row, width[slot], params.onsets, params.values, slot * VoiceColumn.Count + VoiceColumn.Volume);
    delayFactor(floats, row, width[slot], classes.onsets, classes.effective, ofClass);
    const occlusion = slot * VoiceColumn.Count + VoiceColumn.Occlusion;
    if (params.onsets.frames[occlusion] === 0) return;
    const loss = 1 - (placements.attenuations[slot] as Attenuation).occlusion[1];
    floats[SPARE_RAMP] = 1 - loss * params.onsets.before[occlusion];
    floats[SPARE_RAMP + 1] = 1 - loss * params.values[occlusion];
    delayRamp(floats, row, width[slot], params.onsets.frames[occlusion]);
  }

  /** The rows to send: these, or a corrected copy that lasts until the next call. Call it before the send is stepped. */
  rowsFor(send: number, row: number, width: number): number {
    const { onsets, values, heard } = this.#voices.sends.params;
    if (onsets.count === 0 || onsets.frames[send] === 0 || !heard[send]) return row;
    this.#workspace.kernels.copy(row, this.#forSend, width * ROW);
    delayFactor(this.#workspace.memory.floats, this.#forSend, width, onsets, values, send);
    return this.#forSend;
  }

  delaysPan(slot: number): boolean {
    const { params, aim, seats, isNew } = this.#voices.director;
    const seat = seats.of[slot];
    const begins = params.onsets.frames[slot * VoiceColumn.Count + VoiceColumn.Pan] > 0;
    return begins && aim.panOnset[seat] > 0 && !isNew[seat] && aim.lastVolume[seat] > 0;
  }

  /** Adds a voice whose pan is delayed to the rows at `target`. */
  mixPanned(seat: number, row: number, width: number, target: number, level: number): void {
    const { kernels, memory, config } = this.#workspace;
    const { floats } = memory;
    const { aim } = this.#voices.director;
    for (let channel = 0; channel < width; channel++) {
      for (let output = 0; output < config.channels; output++) {
        const gain = aim.speakers.address(seat, channel) + output * GAIN_WORDS;
        kernels.copy(row + channel * ROW, this.#forOutput, ROW);
        floats[SPARE_RAMP] = floats[gain] / aim.lastVolume[seat];
        floats[SPARE_RAMP + 1] = floats[gain + GAIN_PAN];
        delayRamp(floats, this.#forOutput, 1, aim.panOnset[seat]);
        kernels.spread(this.#forOutput, target + output * ROW, 1, gain, level);
      }
    }
  }
}
