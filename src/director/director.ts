import { TweenTable } from "../dsp/tween-table.ts";
import type { Workspace } from "../kernels/workspace.ts";
import { ClassColumn, VoiceColumn } from "../protocol/commands.ts";
import { MAX_STEP, MAX_VOICE_SLOTS } from "../protocol/limits.ts";
import type { Playheads } from "../sources/playheads.ts";
import type { Source } from "../sources/source.ts";
import type { Attenuation } from "../spatial/attenuation.ts";
import { Bearing, clearBearing } from "../spatial/bearing.ts";
import { WIDENED_MONO } from "../spatial/panner.ts";
import { Placements } from "../spatial/placements.ts";
import { Spatializers } from "../spatial/spatializers.ts";
import { Aim } from "./aim.ts";
import { Classes } from "./classes.ts";
import { Filters } from "./filters.ts";
import { Hearing } from "./hearing.ts";
import { Seats } from "./seats.ts";

/**
 * Turns each voice's parameters, class and place into a step, gains and filters. It works only on what has changed,
 * and for a virtual voice only on the step.
 */
export class Director {
  readonly params = new TweenTable(MAX_VOICE_SLOTS, VoiceColumn.Count);
  readonly placements = new Placements();
  readonly hearing = new Hearing();
  readonly classes: Classes;
  readonly spatializers: Spatializers;
  readonly seats: Seats;
  readonly aim: Aim;
  readonly highpass: Filters;
  readonly lowpass: Filters;
  // By slot.
  readonly soundClass = new Uint8Array(MAX_VOICE_SLOTS);
  /** What its cue drew: factors on its volume and its pitch. */
  readonly trims = new Float64Array(2 * MAX_VOICE_SLOTS);
  /** How many tracks it has. */
  readonly width = new Uint8Array(MAX_VOICE_SLOTS);
  /** Its channel count as a `Panner` knows it. */
  readonly inputs = new Uint8Array(MAX_VOICE_SLOTS);
  /** By seat: its volume times its attenuation, which is what a bus hears of it. */
  readonly loudness: Float64Array;
  readonly #workspace: Workspace;
  readonly #playheads: Playheads;
  /** The source's rate over the mixer's. */
  readonly #rateRatio = new Float64Array(MAX_VOICE_SLOTS);
  readonly #aimedPan = new Float64Array(MAX_VOICE_SLOTS);
  /** Blocks until its ramps have all come to rest. */
  readonly #busyBlocks = new Uint8Array(MAX_VOICE_SLOTS);
  readonly #nowhere = clearBearing(new Float64Array(Bearing.Count));

  constructor(workspace: Workspace, playheads: Playheads) {
    this.#workspace = workspace;
    this.#playheads = playheads;
    this.classes = new Classes(workspace.config.sampleRate);
    this.spatializers = new Spatializers(workspace, () => {
      this.placements.allMoved = true;
    });
    this.seats = new Seats(workspace);
    const { tracks } = this.seats;
    this.aim = new Aim(workspace, tracks, this.spatializers);
    this.highpass = new Filters(workspace, tracks, true);
    this.lowpass = new Filters(workspace, tracks, false);
    this.loudness = new Float64Array(tracks.seats);
  }

  /** Gives a new voice its defaults. */
  reset(slot: number, source: Source): void {
    const { values } = this.params;
    const { sampleRate } = this.#workspace.config;
    const first = slot * VoiceColumn.Count;
    values[first + VoiceColumn.Volume] = values[first + VoiceColumn.Pitch] = 1;
    values[first + VoiceColumn.Pan] = values[first + VoiceColumn.Highpass] = values[first + VoiceColumn.Occlusion] = 0;
    values[first + VoiceColumn.Lowpass] = sampleRate / 2;
    this.#rateRatio[slot] = source.sampleRate / sampleRate;
    this.inputs[slot] = this.width[slot] = source.channels;
    this.placements.reset(slot);
  }

  /** An effect has made stereo of a seated mono voice. */
  widen(slot: number): void {
    const seat = this.seats.of[slot];
    this.width[slot] = 2;
    this.inputs[slot] = WIDENED_MONO;
    this.aim.split(seat);
    this.highpass.split(seat);
    this.lowpass.split(seat);
    this.placements.moved[slot] = 1;
  }

  /** Sets a seated voice's tracks for this block. */
  update(slot: number): void {
    const { params, placements, seats } = this;
    const moved = placements.moved[slot] === 1 || (placements.allMoved && placements.positional[slot] === 1);
    const isNew = !params.heard[slot];
    if (moved || isNew || params.changed[slot] || this.classes.changed[this.soundClass[slot]] || seats.isFading(slot)) {
      if (isNew || moved || params.values[slot * VoiceColumn.Count + VoiceColumn.Pan] !== this.#aimedPan[slot]) {
        this.#aimAgain(slot, isNew);
      }
      params.changed[slot] = placements.moved[slot] = 0;
      params.heard[slot] = 1;
      // One block more than a glide, for each ramp's start to catch up with its end.
      this.#busyBlocks[slot] = isNew ? 1 : this.#workspace.rampBlocks + 1;
    }
    if (this.#busyBlocks[slot] > 0) this.#step(slot, isNew);
  }

  /** Keeps a virtual voice's step up to date, so that it keeps its place in time. */
  updateVirtual(slot: number): void {
    if (!this.params.changed[slot] && !this.classes.changed[this.soundClass[slot]]) return;
    this.params.changed[slot] = this.params.onset[slot] = 0;
    this.#setStep(slot);
  }

  /** Places a voice that has no seat, which counts only for its Doppler shift. */
  placeVirtual(slot: number): void {
    const { placements } = this;
    this.hearing.aim(slot, placements.positional[slot] ? placements.locate(slot) : this.#nowhere, 0);
    this.#setStep(slot);
    this.#playheads.lastStep[slot] = this.#playheads.step[slot];
  }

  /** Writes the voice's volume, with its class's and its cue's, to `into[index]`. */
  volumeOf(slot: number, into: Float64Array, index: number): void {
    const ofClass = this.classes.effective[this.soundClass[slot] * ClassColumn.Count + ClassColumn.Volume];
    into[index] = this.params.values[slot * VoiceColumn.Count + VoiceColumn.Volume] * ofClass * this.trims[2 * slot];
  }

  isRinging(slot: number): boolean {
    const seat = this.seats.of[slot];
    return this.highpass.isRinging(seat, this.width[slot]) || this.lowpass.isRinging(seat, this.width[slot]);
  }

  #aimAgain(slot: number, jump: boolean): void {
    const { placements } = this;
    const seat = this.seats.of[slot];
    const bearing = placements.positional[slot] ? placements.locate(slot) : this.#nowhere;
    this.#aimedPan[slot] = this.params.values[slot * VoiceColumn.Count + VoiceColumn.Pan];
    this.hearing.aim(slot, bearing, jump ? 0 : this.#workspace.rampBlocks);
    if (bearing === this.#nowhere) this.aim.pan(seat, this.width[slot], this.inputs[slot], this.#aimedPan, slot);
    else
      this.aim.place(
        seat,
        this.width[slot],
        this.inputs[slot],
        bearing,
        (placements.attenuations[slot] as Attenuation).settings,
      );
  }

  #setStep(slot: number): void {
    const pitch =
      this.params.values[slot * VoiceColumn.Count + VoiceColumn.Pitch] *
      this.classes.effective[this.soundClass[slot] * ClassColumn.Count + ClassColumn.Pitch] *
      this.trims[2 * slot + 1] *
      this.hearing.values[this.hearing.origin(slot) + Bearing.Doppler];
    this.#playheads.step[slot] = Math.min(MAX_STEP, this.#rateRatio[slot] * pitch);
  }

  #step(slot: number, jump: boolean): void {
    const { hearing, aim, seats } = this;
    const { values } = this.params;
    const first = slot * VoiceColumn.Count;
    const origin = hearing.origin(slot);
    const seat = seats.of[slot];
    const width = this.width[slot];
    this.#busyBlocks[slot]--;
    hearing.step(slot);
    seats.stepPresence(slot);
    this.#setStep(slot);
    if (jump) this.#playheads.lastStep[slot] = this.#playheads.step[slot];

    const occlusion = values[first + VoiceColumn.Occlusion];
    const occluded = (this.placements.attenuations[slot] as Attenuation).occlusion;
    aim.lastVolume[seat] = aim.volume[seat];
    this.volumeOf(slot, aim.volume, seat);
    aim.volume[seat] *= seats.presence[seat] * (1 + (occluded[1] - 1) * occlusion);
    this.loudness[seat] = aim.volume[seat] * hearing.values[origin + Bearing.Gain];
    aim.step(seat, width, jump);

    // Whatever would close the low-pass or raise the high-pass furthest has its way.
    const darkness = Math.max(hearing.values[origin + Bearing.Darkness], occluded[0] * occlusion);
    const ofClass = this.classes.effective[this.soundClass[slot] * ClassColumn.Count + ClassColumn.Lowpass];
    const ofPlace = darkness > 0 ? (this.#workspace.config.sampleRate / 2) * Math.exp(-darkness) : ofClass;
    this.lowpass.cutoff[seat] = Math.min(values[first + VoiceColumn.Lowpass], ofClass, ofPlace);
    this.highpass.cutoff[seat] = Math.max(
      values[first + VoiceColumn.Highpass],
      hearing.values[origin + Bearing.Highpass],
    );
    const highpassMoves = this.highpass.step(seat, width, jump);
    if (this.lowpass.step(seat, width, jump) || highpassMoves)
      this.#busyBlocks[slot] = Math.max(1, this.#busyBlocks[slot]);
  }
}
