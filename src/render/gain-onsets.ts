import { GAIN_PAN, GAIN_WORDS, ROW, SPARE_RAMP } from "../kernels/layout.ts";
import { delayFactor, delayRamp } from "../kernels/onset.ts";
import type { Workspace } from "../kernels/workspace.ts";
import { MAX_CHANNELS } from "../protocol/limits.ts";
import { ClassColumn, VoiceColumn } from "../protocol/params.ts";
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
    const { params, classes, soundClass, width, isNew, strips, placements } = this.#voices.director;
    if (isNew[strips.of[slot]]) return;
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
    const { params, panning, strips, isNew } = this.#voices.director;
    const strip = strips.of[slot];
    const begins = params.onsets.frames[slot * VoiceColumn.Count + VoiceColumn.Pan] > 0;
    return begins && panning.panOnset[strip] > 0 && !isNew[strip] && panning.lastVolume[strip] > 0;
  }

  /** Adds a voice whose pan is delayed to the rows at `target`. */
  mixPanned(strip: number, row: number, width: number, target: number, level: number): void {
    const { kernels, memory, config } = this.#workspace;
    const { floats } = memory;
    const { panning } = this.#voices.director;
    for (let channel = 0; channel < width; channel++) {
      for (let output = 0; output < config.channels; output++) {
        const gain = panning.speakers.address(strip, channel) + output * GAIN_WORDS;
        kernels.copy(row + channel * ROW, this.#forOutput, ROW);
        floats[SPARE_RAMP] = floats[gain] / panning.lastVolume[strip];
        floats[SPARE_RAMP + 1] = floats[gain + GAIN_PAN];
        delayRamp(floats, this.#forOutput, 1, panning.panOnset[strip]);
        kernels.spread(this.#forOutput, target + output * ROW, 1, gain, level);
      }
    }
  }
}
