import { TweenTable } from "../dsp/tween-table.ts";
import type { Workspace } from "../kernels/workspace.ts";
import { VoiceColumn } from "../protocol/commands.ts";
import { MAX_STEP, MAX_VOICE_SLOTS } from "../protocol/limits.ts";
import type { Playheads } from "../sources/playheads.ts";
import type { Source } from "../sources/source.ts";
import { Panner, WIDENED_MONO } from "../spatial/panner.ts";
import { Bearing, Placements } from "../spatial/placements.ts";
import { Filters } from "./filters.ts";
import { Gains } from "./gains.ts";
import { NO_SEAT, Tracks } from "./tracks.ts";

/** Turns each voice's parameters and place into steps, gains and filters. It works only on what has changed. */
export class Director {
  readonly params = new TweenTable(MAX_VOICE_SLOTS, VoiceColumn.Count);
  readonly placements = new Placements();
  readonly tracks: Tracks;
  readonly gains: Gains;
  readonly highpass: Filters;
  readonly lowpass: Filters;
  /** By slot. */
  readonly seat = new Int32Array(MAX_VOICE_SLOTS);
  /** By slot: how many tracks it has. */
  readonly width = new Uint8Array(MAX_VOICE_SLOTS);
  readonly #workspace: Workspace;
  readonly #playheads: Playheads;
  readonly #panner: Panner;
  /** By slot: the source's rate over the mixer's. */
  readonly #rateRatio = new Float64Array(MAX_VOICE_SLOTS);
  /** By slot: its channel count as a `Panner` knows it. */
  readonly inputs = new Uint8Array(MAX_VOICE_SLOTS);
  readonly #aimedPan = new Float64Array(MAX_VOICE_SLOTS);
  /** By slot: blocks until its ramps have all come to rest. */
  readonly #busyBlocks = new Uint8Array(MAX_VOICE_SLOTS);

  constructor(workspace: Workspace, playheads: Playheads) {
    this.#workspace = workspace;
    this.#playheads = playheads;
    this.tracks = new Tracks(workspace);
    this.#panner = new Panner(workspace.config.channels);
    this.gains = new Gains(workspace, this.tracks);
    this.highpass = new Filters(workspace, this.tracks, true);
    this.lowpass = new Filters(workspace, this.tracks, false);
  }

  /** Gives a new voice its defaults. */
  reset(slot: number, source: Source): void {
    const { values } = this.params;
    const { sampleRate } = this.#workspace.config;
    const first = slot * VoiceColumn.Count;
    values[first + VoiceColumn.Volume] = values[first + VoiceColumn.Pitch] = 1;
    values[first + VoiceColumn.Pan] = values[first + VoiceColumn.Highpass] = 0;
    values[first + VoiceColumn.Lowpass] = sampleRate / 2;
    this.#rateRatio[slot] = source.sampleRate / sampleRate;
    this.inputs[slot] = this.width[slot] = source.channels;
    this.seat[slot] = NO_SEAT;
    this.placements.reset(slot);
  }

  /** Returns whether there was a seat. */
  admit(slot: number): boolean {
    this.seat[slot] = this.tracks.takeSeat();
    return this.seat[slot] !== NO_SEAT;
  }

  release(slot: number): void {
    if (this.seat[slot] !== NO_SEAT) this.tracks.freeSeat(this.seat[slot]);
    this.params.release(slot);
  }

  /** An effect has made stereo of a mono voice. */
  widen(slot: number): void {
    const seat = this.seat[slot];
    this.width[slot] = 2;
    this.inputs[slot] = WIDENED_MONO;
    this.gains.split(seat);
    this.highpass.split(seat);
    this.lowpass.split(seat);
    this.placements.moved[slot] = 1;
  }

  /** Sets a seated voice's tracks for this block. */
  update(slot: number): void {
    const { params, placements } = this;
    const moved = placements.moved[slot] === 1 || (placements.listenerMoved && placements.positional[slot] === 1);
    if (moved || params.changed[slot] || !params.heard[slot]) this.#takeChanges(slot, moved);
    else if (this.#busyBlocks[slot] > 0) this.#step(slot, false);
  }

  isRinging(slot: number): boolean {
    const seat = this.seat[slot];
    return this.highpass.isRinging(seat, this.width[slot]) || this.lowpass.isRinging(seat, this.width[slot]);
  }

  #takeChanges(slot: number, moved: boolean): void {
    const { params, placements } = this;
    const { values } = params;
    const first = slot * VoiceColumn.Count;
    const seat = this.seat[slot];
    const isNew = !params.heard[slot];

    this.gains.volume[seat] = values[first + VoiceColumn.Volume];
    this.highpass.cutoff[seat] = values[first + VoiceColumn.Highpass];
    this.lowpass.cutoff[seat] = values[first + VoiceColumn.Lowpass];
    this.#playheads.step[slot] = Math.min(MAX_STEP, this.#rateRatio[slot] * values[first + VoiceColumn.Pitch]);
    if (isNew) this.#playheads.lastStep[slot] = this.#playheads.step[slot];

    if (isNew || moved || values[first + VoiceColumn.Pan] !== this.#aimedPan[slot]) {
      this.#aimedPan[slot] = values[first + VoiceColumn.Pan];
      const bearing = placements.positional[slot] ? placements.locate(slot) : undefined;
      this.gains.aimedAttenuation[seat] = bearing ? bearing[Bearing.Gain] : 1;
      if (bearing) this.#panner.place(this.inputs[slot], bearing);
      else this.#panner.pan(this.inputs[slot], this.#aimedPan, slot);
      this.gains.aim(seat, this.width[slot], this.#panner.matrix);
    }

    params.changed[slot] = placements.moved[slot] = 0;
    params.heard[slot] = 1;
    // One block more than the glide, for each ramp's start to catch up with its end.
    this.#busyBlocks[slot] = isNew ? 1 : this.#workspace.rampBlocks + 1;
    this.#step(slot, isNew);
  }

  #step(slot: number, jump: boolean): void {
    const seat = this.seat[slot];
    const width = this.width[slot];
    this.#busyBlocks[slot]--;
    this.gains.step(seat, width, jump);
    this.highpass.step(seat, width, jump);
    this.lowpass.step(seat, width, jump);
  }
}
