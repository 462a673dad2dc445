import { GAIN_AIM, GAIN_PAN, GAIN_WORDS, ROW } from "../kernels/layout.ts";
import type { Workspace } from "../kernels/workspace.ts";
import { MAX_CHANNELS } from "../protocol/limits.ts";
import { MAX_FIELD_CHANNELS } from "../spatial/contract.ts";
import { Panner } from "../spatial/panner.ts";
import { type Arrivals, PointPanner } from "../spatial/point-panner.ts";
import type { Spatializers } from "../spatial/spatializers.ts";
import { SpeakerRing } from "../spatial/speaker-ring.ts";
import type { Tracks } from "./strips.ts";

/**
 * Each track's gain to each output: its pan, which glides to its latest target, times the voice's volume.
 * Gliding the gains and not the position keeps a sound that jumps across the listener from passing through the head.
 */
export class GainRamps {
  /** By strip: the volume for this block. */
  readonly volume: Float64Array;
  readonly #workspace: Workspace;
  readonly #tracks: Tracks;
  readonly #outputs: number;
  /** In kernel memory: by track, a gain for each output. */
  readonly #gains: number;
  /** By strip. */
  readonly #glideBlocks: Uint8Array;

  constructor(workspace: Workspace, tracks: Tracks, outputs: number) {
    this.#workspace = workspace;
    this.#tracks = tracks;
    this.#outputs = outputs;
    this.#gains = workspace.memory.allot(tracks.strips * MAX_CHANNELS * outputs * GAIN_WORDS);
    this.#glideBlocks = new Uint8Array(tracks.strips);
    this.volume = new Float64Array(tracks.strips);
  }

  /** The address of a track's gains. */
  address(strip: number, channel: number): number {
    return this.#gains + this.#tracks.index(strip, channel) * this.#outputs * GAIN_WORDS;
  }

  isAtRest(strip: number): boolean {
    return this.#glideBlocks[strip] === 0;
  }

  /** The gains lie in `matrix` at `channel * stride + output`. */
  setTarget(strip: number, width: number, matrix: Float64Array, stride: number): void {
    const { floats } = this.#workspace.memory;
    for (let channel = 0; channel < width; channel++) {
      const first = this.address(strip, channel);
      for (let output = 0; output < this.#outputs; output++) {
        floats[first + output * GAIN_WORDS + GAIN_AIM] = output < stride ? matrix[channel * stride + output] : 0;
      }
    }
    this.#glideBlocks[strip] = this.#workspace.rampBlocks;
  }

  /** Writes the ramps for this block. With `jump` they stand at their target from the first frame. */
  step(strip: number, width: number, jump: boolean): void {
    const { floats } = this.#workspace.memory;
    const words = this.#outputs * GAIN_WORDS;
    const volume = this.volume[strip];
    const blocksLeft = jump ? 1 : Math.max(1, this.#glideBlocks[strip]);
    this.#glideBlocks[strip] = blocksLeft - 1;
    const remaining = 1 - 1 / blocksLeft;
    for (let channel = 0; channel < width; channel++) {
      for (let gain = this.address(strip, channel), end = gain + words; gain < end; gain += GAIN_WORDS) {
        const target = floats[gain + GAIN_AIM];
        const pan = jump ? target : target + (floats[gain + GAIN_PAN] - target) * remaining;
        floats[gain + GAIN_PAN] = pan;
        floats[gain] = jump ? pan * volume : floats[gain + 1];
        floats[gain + 1] = pan * volume;
      }
    }
  }

  /** Shares a mono voice's gains between two tracks, which sounds the same while both hold the same samples. */
  split(strip: number): void {
    const { floats } = this.#workspace.memory;
    for (let output = 0; output < this.#outputs; output++) {
      const left = this.address(strip, 0) + output * GAIN_WORDS;
      const right = this.address(strip, 1) + output * GAIN_WORDS;
      floats[right + GAIN_PAN] = floats[left + GAIN_PAN] /= 2;
      floats[right + GAIN_AIM] = floats[left + GAIN_AIM] /= 2;
      floats[right + 1] = floats[left + 1] /= 2;
    }
  }
}

interface GainQueue {
  add(submix: number, row: number, gains: number, level: number): void;
}

const DULL = 255;
const NO_GAINS = new Float64Array(MAX_CHANNELS * MAX_FIELD_CHANNELS);

/** Points each strip's tracks at the speakers, or into the spatializer's field, and crossfades between the two. */
export class VoicePanning {
  readonly speakers: GainRamps;
  /** Made when a spatializer is first used. */
  field: GainRamps | undefined = undefined;
  /** By strip: whether anything goes to the speakers directly in this block, and whether anything goes into the field. */
  readonly isDirect: Uint8Array;
  readonly isInField: Uint8Array;
  /** By strip: the volume for this block, and that for the last. */
  readonly volume: Float64Array;
  readonly lastVolume: Float64Array;
  /** By strip, in a block in which a tween of its pan begins: the frame from which its gains may move. */
  readonly panOnset: Uint8Array;
  /** The gains for a copy of each track with no treble. Made when rooms are first used. */
  dull: VoicePanning | undefined = undefined;
  /** By strip: `DULL` while it has such gains, and then the blocks until they have faded out. */
  readonly dullBlocks: Uint8Array;
  readonly #workspace: Workspace;
  readonly #tracks: Tracks;
  readonly #spatializers: Spatializers;
  readonly #panner: Panner;
  readonly #pointPanner: PointPanner;
  /** By strip: the share that goes into the field, in steps of one block's worth, and whether that is rising. */
  readonly #fieldBlocks: Uint8Array;
  readonly #wantsField: Uint8Array;

  constructor(workspace: Workspace, tracks: Tracks, spatializers: Spatializers) {
    const { channels } = workspace.config;
    this.#workspace = workspace;
    this.#tracks = tracks;
    this.#spatializers = spatializers;
    this.#panner = new Panner(channels);
    this.#pointPanner = new PointPanner(new SpeakerRing(channels), channels);
    this.speakers = new GainRamps(workspace, tracks, channels);
    this.volume = new Float64Array(tracks.strips);
    this.lastVolume = new Float64Array(tracks.strips);
    this.isDirect = new Uint8Array(tracks.strips).fill(1);
    this.panOnset = new Uint8Array(tracks.strips);
    this.dullBlocks = new Uint8Array(tracks.strips);
    this.isInField = new Uint8Array(tracks.strips);
    this.#fieldBlocks = new Uint8Array(tracks.strips);
    this.#wantsField = new Uint8Array(tracks.strips);
  }

  /** Call it between blocks, as it grows kernel memory. */
  makeField(): void {
    this.field ??= new GainRamps(this.#workspace, this.#tracks, MAX_FIELD_CHANNELS);
    this.dull?.makeField();
  }

  /** As `makeField`. */
  makeDull(): void {
    this.dull ??= new VoicePanning(this.#workspace, this.#tracks, this.#spatializers);
    if (this.field) this.dull.makeField();
  }

  /** For a voice with no position. The pan is `pans[index]`. */
  pan(strip: number, width: number, inputs: number, pans: Float64Array, index: number): void {
    this.#panner.pan(inputs, pans, index);
    this.speakers.setTarget(strip, width, this.#panner.matrix, MAX_CHANNELS);
    this.#wantsField[strip] = this.dullBlocks[strip] = 0;
  }

  /** `stereoWidth` is read from the settings, so that it need not be boxed. With `arrivals`, those give the directions. */
  place(
    strip: number,
    width: number,
    inputs: number,
    spatial: Float64Array,
    settings: { stereoWidth: number },
    arrivals: Arrivals | undefined,
  ): void {
    const toSpeakers = this.#pointPanner;
    const toField = this.#spatializers.pointPanner;
    toSpeakers.halfWidth[0] = settings.stereoWidth / 2;
    if (arrivals) toSpeakers.placeAll(inputs, spatial, arrivals);
    else toSpeakers.place(inputs, spatial);
    if (toField) toField.halfWidth[0] = toSpeakers.halfWidth[0];
    if (arrivals) toField?.placeAll(inputs, spatial, arrivals);
    else toField?.place(inputs, spatial);
    this.#aim(strip, width, toSpeakers.matrix, toField?.matrix);

    const { dull, dullBlocks } = this;
    if (!dull || (!arrivals && dullBlocks[strip] !== DULL)) return;
    if (!arrivals || dullBlocks[strip] === 0) dull.#aim(strip, width, NO_GAINS, toField && NO_GAINS);
    // Its ramps are another voice's, so they start from silence.
    if (dullBlocks[strip] === 0) dull.step(strip, width, true);
    if (arrivals) dull.#aim(strip, width, toSpeakers.dullMatrix, toField?.dullMatrix);
    dullBlocks[strip] = arrivals ? DULL : this.#workspace.rampBlocks + 1;
  }

  step(strip: number, width: number, jump: boolean): void {
    const { field, speakers, dull } = this;
    if (dull !== undefined && this.dullBlocks[strip] > 0) {
      if (this.dullBlocks[strip] !== DULL) this.dullBlocks[strip]--;
      dull.volume[strip] = this.volume[strip];
      dull.step(strip, width, jump);
    }
    if (field === undefined) {
      speakers.volume[strip] = this.volume[strip];
      speakers.step(strip, width, jump);
      return;
    }
    const { rampBlocks } = this.#workspace;
    const wanted = this.#wantsField[strip];
    const before = jump ? wanted * rampBlocks : this.#fieldBlocks[strip];
    const blocks = wanted ? Math.min(rampBlocks, before + 1) : Math.max(0, before - 1);
    this.#fieldBlocks[strip] = blocks;
    speakers.volume[strip] = this.volume[strip] * (1 - blocks / rampBlocks);
    speakers.step(strip, width, jump);
    this.isDirect[strip] = before + blocks < 2 * rampBlocks ? 1 : 0;
    this.isInField[strip] = before + blocks > 0 ? 1 : 0;
    if (!this.isInField[strip]) return;
    if (before === 0) {
      // The ramps are another voice's, so they start from silence.
      field.volume[strip] = 0;
      field.step(strip, width, true);
    }
    field.volume[strip] = (this.volume[strip] * blocks) / rampBlocks;
    field.step(strip, width, jump);
  }

  /** Gives each of a strip's rows to whichever of the two queues it is heard through. */
  queue(
    toSpeakers: GainQueue,
    toFields: GainQueue,
    strip: number,
    row: number,
    width: number,
    submix: number,
    level: number,
  ): void {
    const { speakers, field } = this;
    for (let channel = 0, samples = row; channel < width; channel++, samples += ROW) {
      if (field === undefined || this.isDirect[strip])
        toSpeakers.add(submix, samples, speakers.address(strip, channel), level);
      if (field !== undefined && this.isInField[strip])
        toFields.add(submix, samples, field.address(strip, channel), level);
    }
  }

  split(strip: number): void {
    this.speakers.split(strip);
    this.field?.split(strip);
    this.dull?.split(strip);
  }

  #aim(strip: number, width: number, toSpeakers: Float64Array, toField: Float64Array | undefined): void {
    this.speakers.setTarget(strip, width, toSpeakers, this.#pointPanner.stride);
    this.#wantsField[strip] = toField ? 1 : 0;
    if (toField) this.field?.setTarget(strip, width, toField, this.#spatializers.channels);
  }
}
