import type { Workspace } from "../kernels/workspace.ts";
import { MAX_CHANNELS } from "../protocol/limits.ts";
import { MAX_FIELD_CHANNELS } from "../spatial/contract.ts";
import { Panner } from "../spatial/panner.ts";
import { Pointer } from "../spatial/pointer.ts";
import type { Spatializers } from "../spatial/spatializers.ts";
import { SpeakerRing } from "../spatial/speaker-ring.ts";
import { Gains } from "./gains.ts";
import type { Tracks } from "./tracks.ts";

/** Points each seat's tracks at the speakers, or into the spatializer's field, and crossfades between the two. */
export class Aim {
  readonly speakers: Gains;
  /** Made when a spatializer is first used. */
  field: Gains | undefined = undefined;
  /** By seat: whether anything goes to the speakers directly in this block, and whether anything goes into the field. */
  readonly isDirect: Uint8Array;
  readonly isInField: Uint8Array;
  /** By seat: the volume for this block, and that for the last. */
  readonly volume: Float64Array;
  readonly lastVolume: Float64Array;
  /** By seat, in a block in which a tween of its pan begins: the frame from which its gains may move. */
  readonly panOnset: Uint8Array;
  readonly #workspace: Workspace;
  readonly #tracks: Tracks;
  readonly #spatializers: Spatializers;
  readonly #panner: Panner;
  readonly #pointer: Pointer;
  /** By seat: the share that goes into the field, in steps of one block's worth, and whether that is rising. */
  readonly #fieldBlocks: Uint8Array;
  readonly #wantsField: Uint8Array;

  constructor(workspace: Workspace, tracks: Tracks, spatializers: Spatializers) {
    const { channels } = workspace.config;
    this.#workspace = workspace;
    this.#tracks = tracks;
    this.#spatializers = spatializers;
    this.#panner = new Panner(channels);
    this.#pointer = new Pointer(new SpeakerRing(channels), channels);
    this.speakers = new Gains(workspace, tracks, channels);
    this.volume = new Float64Array(tracks.seats);
    this.lastVolume = new Float64Array(tracks.seats);
    this.isDirect = new Uint8Array(tracks.seats).fill(1);
    this.panOnset = new Uint8Array(tracks.seats);
    this.isInField = new Uint8Array(tracks.seats);
    this.#fieldBlocks = new Uint8Array(tracks.seats);
    this.#wantsField = new Uint8Array(tracks.seats);
  }

  /** Call it between blocks, as it grows kernel memory. */
  makeField(): void {
    this.field ??= new Gains(this.#workspace, this.#tracks, MAX_FIELD_CHANNELS);
  }

  /** For a voice with no position. The pan is `pans[index]`. */
  pan(seat: number, width: number, inputs: number, pans: Float64Array, index: number): void {
    this.#panner.pan(inputs, pans, index);
    this.speakers.aim(seat, width, this.#panner.matrix, MAX_CHANNELS);
    this.#wantsField[seat] = 0;
  }

  /** `stereoWidth` is read from the settings, so that it need not be boxed. */
  place(seat: number, width: number, inputs: number, bearing: Float64Array, settings: { stereoWidth: number }): void {
    this.#pointer.halfWidth[0] = settings.stereoWidth / 2;
    this.#pointer.place(inputs, bearing);
    this.speakers.aim(seat, width, this.#pointer.matrix, this.#pointer.stride);
    const pointer = this.#spatializers.pointer;
    this.#wantsField[seat] = pointer ? 1 : 0;
    if (!pointer) return;
    pointer.halfWidth[0] = this.#pointer.halfWidth[0];
    pointer.place(inputs, bearing);
    this.field?.aim(seat, width, pointer.matrix, pointer.stride);
  }

  step(seat: number, width: number, jump: boolean): void {
    const { field, speakers } = this;
    if (field === undefined) {
      speakers.volume[seat] = this.volume[seat];
      speakers.step(seat, width, jump);
      return;
    }
    const { rampBlocks } = this.#workspace;
    const wanted = this.#wantsField[seat];
    const before = jump ? wanted * rampBlocks : this.#fieldBlocks[seat];
    const blocks = wanted ? Math.min(rampBlocks, before + 1) : Math.max(0, before - 1);
    this.#fieldBlocks[seat] = blocks;
    speakers.volume[seat] = this.volume[seat] * (1 - blocks / rampBlocks);
    speakers.step(seat, width, jump);
    this.isDirect[seat] = before + blocks < 2 * rampBlocks ? 1 : 0;
    this.isInField[seat] = before + blocks > 0 ? 1 : 0;
    if (!this.isInField[seat]) return;
    if (before === 0) {
      // The ramps are another voice's, so they start from silence.
      field.volume[seat] = 0;
      field.step(seat, width, true);
    }
    field.volume[seat] = (this.volume[seat] * blocks) / rampBlocks;
    field.step(seat, width, jump);
  }

  split(seat: number): void {
    this.speakers.split(seat);
    this.field?.split(seat);
  }
}
