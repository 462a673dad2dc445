import { earlier } from "../dsp/onsets.ts";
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

/** What of a voice can be on the move. Its gains are for as long as anything is. */
const Busy = { Gains: 0, Volume: 1, Pitch: 2, Filters: 3, Count: 4 } as const;
/** A step that drifts by less than this in a block, as under a Doppler shift, can wait for an onset unheard. */
const SLIGHT_STEP_CHANGE = 0.01;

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
  /** By seat, for a voice that has changed in this block: whether it jumps to its values, as it has not been heard. */
  readonly isNew: Uint8Array;
  readonly #workspace: Workspace;
  readonly #playheads: Playheads;
  /** The source's rate over the mixer's. */
  readonly #rateRatio = new Float64Array(MAX_VOICE_SLOTS);
  readonly #aimedPan = new Float64Array(MAX_VOICE_SLOTS);
  /** By seat, for each `Busy`: blocks until it has come to rest. */
  readonly #busyBlocks: Uint8Array;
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
    this.isNew = new Uint8Array(tracks.seats);
    this.#busyBlocks = new Uint8Array(tracks.seats * Busy.Count);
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

  /** Sets the seated voices' tracks for this block. */
  update(): void {
    const { params, placements, seats, classes, soundClass } = this;
    const { slots, count, of: seatOf } = seats;
    const { heard, changed } = params;
    const { moved, positional, allMoved } = placements;
    const busyBlocks = this.#busyBlocks;
    // Cleared first, since a spatializer that fails on the way sets it for the next block.
    placements.allMoved = false;
    for (let i = 0; i < count; i++) {
      const slot = slots[i];
      const isNew = heard[slot] === 0;
      const hasMoved = moved[slot] === 1 || (allMoved && positional[slot] === 1);
      const hasChanged =
        changed[slot] === 1 || (classes.anyChanged && classes.changed[soundClass[slot]] === 1) || seats.isFading(slot);
      if (isNew || hasMoved || hasChanged) this.#stir(slot, isNew, hasMoved, hasChanged);
      if (busyBlocks[seatOf[slot] * Busy.Count] > 0) this.#step(slot, isNew);
    }
  }

  /** Keeps a virtual voice's step up to date, so that it keeps its place in time. */
  updateVirtual(slot: number): void {
    if (!this.params.changed[slot] && !this.classes.changed[this.soundClass[slot]]) return;
    this.params.changed[slot] = 0;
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

  /** Aims a voice again if it must be, and notes what will be busy while it gets there. */
  #stir(slot: number, isNew: boolean, hasMoved: boolean, hasChanged: boolean): void {
    const { params, hearing } = this;
    const first = slot * VoiceColumn.Count;
    if (isNew || hasMoved || params.values[first + VoiceColumn.Pan] !== this.#aimedPan[slot])
      this.#aimAgain(slot, isNew);
    params.changed[slot] = this.placements.moved[slot] = 0;
    params.heard[slot] = 1;
    // A move may stand for new attenuation settings, which say what occlusion does.
    const isAllBusy = isNew || hasChanged || params.values[first + VoiceColumn.Occlusion] !== 0;
    // One block more than a glide, for each ramp's start to catch up with its end.
    const blocks = isNew ? 1 : this.#workspace.rampBlocks + 1;
    const busy = this.seats.of[slot] * Busy.Count;
    this.#busyBlocks[busy + Busy.Gains] = blocks;
    this.isNew[this.seats.of[slot]] = isNew ? 1 : 0;
    if (isAllBusy) this.#busyBlocks[busy + Busy.Volume] = blocks;
    if (isAllBusy || hearing.glides(slot, Bearing.Doppler)) this.#busyBlocks[busy + Busy.Pitch] = blocks;
    if (isAllBusy || hearing.glides(slot, Bearing.Darkness) || hearing.glides(slot, Bearing.Highpass)) {
      this.#busyBlocks[busy + Busy.Filters] = blocks;
    }
  }

  #aimAgain(slot: number, jump: boolean): void {
    const { placements } = this;
    const seat = this.seats.of[slot];
    const bearing = placements.positional[slot] ? placements.locate(slot) : this.#nowhere;
    this.#aimedPan[slot] = this.params.values[slot * VoiceColumn.Count + VoiceColumn.Pan];
    this.hearing.aim(slot, bearing, jump ? 0 : this.#workspace.rampBlocks);
    const panOnset = this.params.onsets.frames[slot * VoiceColumn.Count + VoiceColumn.Pan];
    // A glide that is under way must not be squeezed into the end of the block.
    this.aim.panOnset[seat] = bearing === this.#nowhere && this.aim.speakers.isAtRest(seat) ? panOnset : 0;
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
    const onset = this.#onsetOf(slot, VoiceColumn.Pitch, ClassColumn.Pitch);
    this.#playheads.onset[slot] = onset > 0 && this.#stepRests(slot) ? onset : 0;
  }

  /** Whether only the tweens that begin in this block move the step. A glide that is under way can't wait for them. */
  #stepRests(slot: number): boolean {
    const { params, classes, hearing } = this;
    const pitch =
      params.onsets.without(slot * VoiceColumn.Count + VoiceColumn.Pitch, params.values) *
      classes.onsets.without(this.soundClass[slot] * ClassColumn.Count + ClassColumn.Pitch, classes.effective) *
      this.trims[2 * slot + 1] *
      hearing.values[hearing.origin(slot) + Bearing.Doppler];
    return Math.abs(this.#rateRatio[slot] * pitch - this.#playheads.lastStep[slot]) < SLIGHT_STEP_CHANGE;
  }

  #onsetOf(slot: number, column: number, classColumn: number): number {
    const own = this.params.onsets.frames[slot * VoiceColumn.Count + column];
    return earlier(own, this.classes.onsets.frames[this.soundClass[slot] * ClassColumn.Count + classColumn]);
  }

  #step(slot: number, jump: boolean): void {
    const seat = this.seats.of[slot];
    const busyBlocks = this.#busyBlocks;
    const busy = seat * Busy.Count;
    busyBlocks[busy + Busy.Gains]--;
    this.hearing.step(slot);
    if (busyBlocks[busy + Busy.Volume] > 0) {
      busyBlocks[busy + Busy.Volume]--;
      this.#stepVolume(slot, seat);
    }
    this.aim.step(seat, this.width[slot], jump);
    if (busyBlocks[busy + Busy.Pitch] > 0) {
      busyBlocks[busy + Busy.Pitch]--;
      this.#setStep(slot);
      if (jump) this.#playheads.lastStep[slot] = this.#playheads.step[slot];
    }
    if (busyBlocks[busy + Busy.Filters] > 0) {
      const stillMove = this.#stepFilters(slot, seat, jump);
      if (busyBlocks[busy + Busy.Filters] > 1 || !stillMove) busyBlocks[busy + Busy.Filters]--;
      else busyBlocks[busy + Busy.Gains] = Math.max(1, busyBlocks[busy + Busy.Gains]);
    }
  }

  #stepVolume(slot: number, seat: number): void {
    const { aim, seats } = this;
    const occlusion = this.params.values[slot * VoiceColumn.Count + VoiceColumn.Occlusion];
    const occluded = (this.placements.attenuations[slot] as Attenuation).occlusion;
    seats.stepPresence(slot);
    aim.lastVolume[seat] = aim.volume[seat];
    this.volumeOf(slot, aim.volume, seat);
    aim.volume[seat] *= seats.presence[seat] * (1 + (occluded[1] - 1) * occlusion);
  }

  /** Whatever would close the low-pass or raise the high-pass furthest has its way. Returns whether either still moves. */
  #stepFilters(slot: number, seat: number, jump: boolean): boolean {
    const { hearing, highpass, lowpass, classes } = this;
    const { values, onsets } = this.params;
    const first = slot * VoiceColumn.Count;
    const origin = hearing.origin(slot);
    const occluded = (this.placements.attenuations[slot] as Attenuation).occlusion;
    const darkness = Math.max(
      hearing.values[origin + Bearing.Darkness],
      occluded[0] * values[first + VoiceColumn.Occlusion],
    );
    const ofClass = this.soundClass[slot] * ClassColumn.Count + ClassColumn.Lowpass;
    const ceiling = darkness > 0 ? (this.#workspace.config.sampleRate / 2) * Math.exp(-darkness) : Infinity;
    const floor = hearing.values[origin + Bearing.Highpass];
    lowpass.cutoff[seat] = Math.min(values[first + VoiceColumn.Lowpass], classes.effective[ofClass], ceiling);
    highpass.cutoff[seat] = Math.max(values[first + VoiceColumn.Highpass], floor);
    // A glide that is under way must not be squeezed into the end of the block, so only a cutoff at rest waits.
    let highpassOnset = onsets.frames[first + VoiceColumn.Highpass];
    if (highpassOnset > 0 && Math.max(onsets.before[first + VoiceColumn.Highpass], floor) !== highpass.applied[seat]) {
      highpassOnset = 0;
    }
    const occlusion = first + VoiceColumn.Occlusion;
    let lowpassOnset = earlier(this.#onsetOf(slot, VoiceColumn.Lowpass, ClassColumn.Lowpass), onsets.frames[occlusion]);
    if (lowpassOnset > 0) {
      const own = onsets.without(first + VoiceColumn.Lowpass, values);
      const dark = Math.max(hearing.values[origin + Bearing.Darkness], occluded[0] * onsets.without(occlusion, values));
      const capped = Math.min(own, classes.onsets.without(ofClass, classes.effective));
      const before = dark > 0 ? Math.min(capped, (this.#workspace.config.sampleRate / 2) * Math.exp(-dark)) : capped;
      if (before !== lowpass.applied[seat]) lowpassOnset = 0;
    }
    const highpassMoves = highpass.step(seat, this.width[slot], jump, highpassOnset);
    return lowpass.step(seat, this.width[slot], jump, lowpassOnset) || highpassMoves;
  }
}
