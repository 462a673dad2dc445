import { earlier } from "../dsp/onsets.ts";
import { TweenTable } from "../dsp/tween-table.ts";
import type { Workspace } from "../kernels/workspace.ts";
import { MAX_STEP, MAX_VOICE_SLOTS } from "../protocol/limits.ts";
import { ClassColumn, defaultsOf, VOICE_PARAMS, VoiceColumn } from "../protocol/params.ts";
import type { Playheads } from "../sources/playheads.ts";
import type { Source } from "../sources/source.ts";
import type { Attenuation } from "../spatial/attenuation.ts";
import { clearSpatial, Spatial } from "../spatial/attenuation.ts";
import { WIDENED_MONO } from "../spatial/panner.ts";
import { Placements } from "../spatial/placements.ts";
import { Spatializers } from "../spatial/spatializers.ts";
import { Classes } from "./classes.ts";
import { Filters } from "./filters.ts";
import { VoicePanning } from "./panning.ts";
import { SpatialSmoother } from "./spatial-smoother.ts";
import { ChannelStrips } from "./strips.ts";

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
  readonly smoother = new SpatialSmoother();
  readonly classes: Classes;
  readonly spatializers: Spatializers;
  readonly strips: ChannelStrips;
  readonly panning: VoicePanning;
  readonly highpass: Filters;
  readonly lowpass: Filters;
  /** Told when a rendered voice has new targets, while `placements` still holds what was found for it. */
  onRetarget: ((slot: number, jump: boolean) => void) | undefined = undefined;
  // By slot.
  readonly soundClass = new Uint8Array(MAX_VOICE_SLOTS);
  /** What its cue drew: factors on its volume and its pitch. */
  readonly cueFactors = new Float64Array(2 * MAX_VOICE_SLOTS);
  /** Its source's rate over the mixer's. */
  readonly rateRatio = new Float64Array(MAX_VOICE_SLOTS);
  /** How many tracks it has. */
  readonly width = new Uint8Array(MAX_VOICE_SLOTS);
  /** Its channel count as a `Panner` knows it. */
  readonly inputs = new Uint8Array(MAX_VOICE_SLOTS);
  /** By strip, for a voice that has changed in this block: whether it jumps to its values, as it has not been heard. */
  readonly isNew: Uint8Array;
  readonly #workspace: Workspace;
  readonly #playheads: Playheads;
  /** By column. */
  readonly #defaults: Float64Array;

  readonly #appliedPan = new Float64Array(MAX_VOICE_SLOTS);
  /** By strip, for each `Busy`: blocks until it has come to rest. */
  readonly #busyBlocks: Uint8Array;
  readonly #nowhere = clearSpatial(new Float64Array(Spatial.Count));

  constructor(workspace: Workspace, playheads: Playheads) {
    this.#defaults = defaultsOf(VOICE_PARAMS, workspace.config.sampleRate);
    this.#workspace = workspace;
    this.#playheads = playheads;
    this.classes = new Classes(workspace, (id, parent) => {
      const { soundClass } = this;
      for (let slot = soundClass.indexOf(id); slot >= 0; slot = soundClass.indexOf(id, slot + 1)) {
        soundClass[slot] = parent;
        this.params.touch(slot);
      }
    });
    this.spatializers = new Spatializers(workspace, () => {
      this.placements.allMoved = true;
    });
    this.strips = new ChannelStrips(workspace);
    const { tracks } = this.strips;
    this.panning = new VoicePanning(workspace, tracks, this.spatializers);
    this.highpass = new Filters(workspace, tracks, true);
    this.lowpass = new Filters(workspace, tracks, false);
    this.isNew = new Uint8Array(tracks.strips);
    this.#busyBlocks = new Uint8Array(tracks.strips * Busy.Count);
  }

  /** Gives a new voice its defaults. */
  reset(slot: number, source: Source): void {
    this.params.values.set(this.#defaults, slot * VoiceColumn.Count);
    this.params.touch(slot);
    this.rateRatio[slot] = source.sampleRate / this.#workspace.config.sampleRate;
    this.inputs[slot] = this.width[slot] = source.channels;
    this.placements.reset(slot);
  }

  /** An effect has made stereo of a rendered mono voice. */
  widen(slot: number): void {
    const strip = this.strips.of[slot];
    this.width[slot] = 2;
    this.inputs[slot] = WIDENED_MONO;
    this.panning.split(strip);
    this.highpass.split(strip);
    this.lowpass.split(strip);
    this.placements.moved[slot] = 1;
  }

  /** Sets the rendered voices' tracks for this block. */
  update(): void {
    const { params, placements, strips, classes, soundClass } = this;
    const { slots, count, of: stripOf } = strips;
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
        changed[slot] === 1 || (classes.anyChanged && classes.changed[soundClass[slot]] === 1) || strips.isFading(slot);
      if (isNew || hasMoved || hasChanged) this.#noteChange(slot, isNew, hasMoved, hasChanged);
      if (busyBlocks[stripOf[slot] * Busy.Count] > 0) this.#step(slot, isNew);
    }
  }

  /** Keeps a virtual voice's step up to date, so that it keeps its place in time. */
  updateVirtual(slot: number): void {
    if (!this.params.changed[slot] && !this.classes.changed[this.soundClass[slot]]) return;
    this.params.changed[slot] = 0;
    this.#setStep(slot);
  }

  /** Places a voice that has no strip, which counts only for its Doppler shift. */
  placeVirtual(slot: number): void {
    const { placements } = this;
    this.smoother.setTarget(slot, placements.positional[slot] ? placements.measureMotion(slot) : this.#nowhere, 0);
    this.#setStep(slot);
    this.#playheads.lastStep[slot] = this.#playheads.step[slot];
  }

  /** Writes the voice's volume, with its class's and its cue's, to `into[index]`. */
  volumeOf(slot: number, into: Float64Array, index: number): void {
    const first = this.soundClass[slot] * ClassColumn.Count;
    const { effective } = this.classes;
    const ofClass =
      effective[first + ClassColumn.Volume] *
      effective[first + ClassColumn.Unmuted] *
      effective[first + ClassColumn.Admitted];
    into[index] =
      this.params.values[slot * VoiceColumn.Count + VoiceColumn.Volume] * ofClass * this.cueFactors[2 * slot];
  }

  isRinging(slot: number): boolean {
    const strip = this.strips.of[slot];
    return this.highpass.isRinging(strip, this.width[slot]) || this.lowpass.isRinging(strip, this.width[slot]);
  }

  /** Gives a voice new targets if it must be, and notes what will be busy while it gets there. */
  #noteChange(slot: number, isNew: boolean, hasMoved: boolean, hasChanged: boolean): void {
    const { params, smoother } = this;
    const first = slot * VoiceColumn.Count;
    if (isNew || hasMoved || params.values[first + VoiceColumn.Pan] !== this.#appliedPan[slot])
      this.#retarget(slot, isNew);
    params.changed[slot] = this.placements.moved[slot] = 0;
    params.heard[slot] = 1;
    // A move may stand for new attenuation settings, which say what occlusion does.
    const isAllBusy = isNew || hasChanged || params.values[first + VoiceColumn.Occlusion] !== 0;
    // One block more than a glide, for each ramp's start to catch up with its end.
    const blocks = isNew ? 1 : this.#workspace.rampBlocks + 1;
    const busy = this.strips.of[slot] * Busy.Count;
    this.#busyBlocks[busy + Busy.Gains] = blocks;
    this.isNew[this.strips.of[slot]] = isNew ? 1 : 0;
    if (isAllBusy) this.#busyBlocks[busy + Busy.Volume] = blocks;
    if (isAllBusy || smoother.glides(slot, Spatial.Doppler)) this.#busyBlocks[busy + Busy.Pitch] = blocks;
    if (isAllBusy || smoother.glides(slot, Spatial.LowpassDepth) || smoother.glides(slot, Spatial.Highpass)) {
      this.#busyBlocks[busy + Busy.Filters] = blocks;
    }
  }

  #retarget(slot: number, jump: boolean): void {
    const { placements } = this;
    const strip = this.strips.of[slot];
    const spatial = placements.positional[slot] ? placements.locate(slot) : this.#nowhere;
    this.#appliedPan[slot] = this.params.values[slot * VoiceColumn.Count + VoiceColumn.Pan];
    this.smoother.setTarget(slot, spatial, jump ? 0 : this.#workspace.rampBlocks);
    if (jump) this.panning.dullBlocks[strip] = 0;
    const panOnset = this.params.onsets.frames[slot * VoiceColumn.Count + VoiceColumn.Pan];
    // A glide that is under way must not be squeezed into the end of the block.
    this.panning.panOnset[strip] = spatial === this.#nowhere && this.panning.speakers.isAtRest(strip) ? panOnset : 0;
    if (spatial === this.#nowhere) this.panning.pan(strip, this.width[slot], this.inputs[slot], this.#appliedPan, slot);
    else
      this.panning.place(
        strip,
        this.width[slot],
        this.inputs[slot],
        spatial,
        (placements.attenuations[slot] as Attenuation).settings,
        placements.arrivals,
      );
    this.onRetarget?.(slot, jump);
  }

  #setStep(slot: number): void {
    const pitch =
      this.params.values[slot * VoiceColumn.Count + VoiceColumn.Pitch] *
      this.classes.effective[this.soundClass[slot] * ClassColumn.Count + ClassColumn.Pitch] *
      this.cueFactors[2 * slot + 1] *
      this.smoother.values[this.smoother.origin(slot) + Spatial.Doppler];
    this.#playheads.step[slot] = Math.min(MAX_STEP, this.rateRatio[slot] * pitch);
    const onset = this.#onsetOf(slot, VoiceColumn.Pitch, ClassColumn.Pitch);
    this.#playheads.onset[slot] = onset > 0 && this.#stepRests(slot) ? onset : 0;
  }

  /** Whether only the tweens that begin in this block move the step. A glide that is under way can't wait for them. */
  #stepRests(slot: number): boolean {
    const { params, classes, smoother } = this;
    const pitch =
      params.onsets.without(slot * VoiceColumn.Count + VoiceColumn.Pitch, params.values) *
      classes.onsets.without(this.soundClass[slot] * ClassColumn.Count + ClassColumn.Pitch, classes.effective) *
      this.cueFactors[2 * slot + 1] *
      smoother.values[smoother.origin(slot) + Spatial.Doppler];
    return Math.abs(this.rateRatio[slot] * pitch - this.#playheads.lastStep[slot]) < SLIGHT_STEP_CHANGE;
  }

  #onsetOf(slot: number, column: number, classColumn: number): number {
    const own = this.params.onsets.frames[slot * VoiceColumn.Count + column];
    return earlier(own, this.classes.onsets.frames[this.soundClass[slot] * ClassColumn.Count + classColumn]);
  }

  #step(slot: number, jump: boolean): void {
    const strip = this.strips.of[slot];
    const busyBlocks = this.#busyBlocks;
    const busy = strip * Busy.Count;
    busyBlocks[busy + Busy.Gains]--;
    this.smoother.step(slot);
    if (busyBlocks[busy + Busy.Volume] > 0) {
      busyBlocks[busy + Busy.Volume]--;
      this.#stepVolume(slot, strip);
    }
    this.panning.step(strip, this.width[slot], jump);
    if (busyBlocks[busy + Busy.Pitch] > 0) {
      busyBlocks[busy + Busy.Pitch]--;
      this.#setStep(slot);
      if (jump) this.#playheads.lastStep[slot] = this.#playheads.step[slot];
    }
    if (busyBlocks[busy + Busy.Filters] > 0) {
      const stillMove = this.#stepFilters(slot, strip, jump);
      if (busyBlocks[busy + Busy.Filters] > 1 || !stillMove) busyBlocks[busy + Busy.Filters]--;
      else busyBlocks[busy + Busy.Gains] = Math.max(1, busyBlocks[busy + Busy.Gains]);
    }
  }

  #stepVolume(slot: number, strip: number): void {
    const { panning, strips } = this;
    const occlusion = this.params.values[slot * VoiceColumn.Count + VoiceColumn.Occlusion];
    const occluded = (this.placements.attenuations[slot] as Attenuation).occlusion;
    strips.stepPresence(slot);
    panning.lastVolume[strip] = panning.volume[strip];
    this.volumeOf(slot, panning.volume, strip);
    panning.volume[strip] *= strips.presence[strip] * (1 + (occluded[1] - 1) * occlusion);
  }

  /** Whatever would close the low-pass or raise the high-pass furthest has its way. Returns whether either still moves. */
  #stepFilters(slot: number, strip: number, jump: boolean): boolean {
    const { smoother, highpass, lowpass, classes } = this;
    const { values, onsets } = this.params;
    const first = slot * VoiceColumn.Count;
    const origin = smoother.origin(slot);
    const occluded = (this.placements.attenuations[slot] as Attenuation).occlusion;
    const lowpassDepth = Math.max(
      smoother.values[origin + Spatial.LowpassDepth],
      occluded[0] * values[first + VoiceColumn.Occlusion],
    );
    const ofClass = this.soundClass[slot] * ClassColumn.Count + ClassColumn.Lowpass;
    const ceiling = lowpassDepth > 0 ? (this.#workspace.config.sampleRate / 2) * Math.exp(-lowpassDepth) : Infinity;
    const floor = smoother.values[origin + Spatial.Highpass];
    lowpass.cutoff[strip] = Math.min(values[first + VoiceColumn.Lowpass], classes.effective[ofClass], ceiling);
    highpass.cutoff[strip] = Math.max(values[first + VoiceColumn.Highpass], floor);
    // A glide that is under way must not be squeezed into the end of the block, so only a cutoff at rest waits.
    let highpassOnset = onsets.frames[first + VoiceColumn.Highpass];
    if (highpassOnset > 0 && Math.max(onsets.before[first + VoiceColumn.Highpass], floor) !== highpass.applied[strip]) {
      highpassOnset = 0;
    }
    const occlusion = first + VoiceColumn.Occlusion;
    let lowpassOnset = earlier(this.#onsetOf(slot, VoiceColumn.Lowpass, ClassColumn.Lowpass), onsets.frames[occlusion]);
    if (lowpassOnset > 0) {
      const own = onsets.without(first + VoiceColumn.Lowpass, values);
      const depth = Math.max(
        smoother.values[origin + Spatial.LowpassDepth],
        occluded[0] * onsets.without(occlusion, values),
      );
      const capped = Math.min(own, classes.onsets.without(ofClass, classes.effective));
      const before = depth > 0 ? Math.min(capped, (this.#workspace.config.sampleRate / 2) * Math.exp(-depth)) : capped;
      if (before !== lowpass.applied[strip]) lowpassOnset = 0;
    }
    const highpassMoves = highpass.step(strip, this.width[slot], jump, highpassOnset);
    return lowpass.step(strip, this.width[slot], jump, lowpassOnset) || highpassMoves;
  }
}
