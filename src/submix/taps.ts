import { leftAfter } from "../dsp/smoothing.ts";
import { FRAMES, ROW } from "../kernels/layout.ts";
import type { Workspace } from "../kernels/workspace.ts";
import { NONE } from "../protocol/commands.ts";
import { Report } from "../protocol/events.ts";
import { MAX_CHANNELS } from "../protocol/limits.ts";
import type { PipeEnd } from "../protocol/pipe.ts";
import { PipeTap } from "./pipe-tap.ts";

/** Something that reports on the sound of a submix or a voice. */
interface Tap {
  readonly id: number;
  /** `clock[0]` is the block's first frame. */
  feed(row: number, channels: number, clock: Float64Array): void;
  close?(): void;
}

/** Reports every frame. */
class SampleTap implements Tap {
  readonly id: number;
  readonly #workspace: Workspace;

  constructor(workspace: Workspace, id: number) {
    this.#workspace = workspace;
    this.id = id;
  }

  feed(row: number, channels: number, clock: Float64Array): void {
    const { reports, memory } = this.#workspace;
    let at = reports.addPatient(Report.Samples, 2 + channels * FRAMES);
    const { words } = reports;
    const { floats } = memory;
    words[at++] = this.id;
    words[at++] = clock[0];
    for (let samples = row; samples < row + channels * ROW; samples += ROW) {
      for (let i = 0; i < FRAMES; i++) words[at++] = floats[samples + i];
    }
  }
}

/** Reports each channel's amplitude. Peaks decay at the release, and the level follows them at the attack. */
class EnvelopeTap implements Tap {
  readonly id: number;
  readonly #workspace: Workspace;
  readonly #rise: number;
  readonly #decay: number;
  readonly #intervalBlocks: number;
  readonly #peaks = new Float64Array(MAX_CHANNELS);
  readonly #levels = new Float64Array(MAX_CHANNELS);
  #blocks = 0;

  constructor(workspace: Workspace, id: number, attack: number, release: number, intervalBlocks: number) {
    this.#workspace = workspace;
    this.id = id;
    this.#rise = 1 - leftAfter(1, attack, workspace.config.sampleRate);
    this.#decay = leftAfter(1, release, workspace.config.sampleRate);
    this.#intervalBlocks = intervalBlocks;
  }

  feed(row: number, channels: number, clock: Float64Array): void {
    const { reports, memory } = this.#workspace;
    const { floats } = memory;
    const rise = this.#rise;
    const decay = this.#decay;
    for (let channel = 0; channel < channels; channel++) {
      let peak = this.#peaks[channel];
      let level = this.#levels[channel];
      for (let i = row + channel * ROW, end = i + FRAMES; i < end; i++) {
        peak = Math.max(Math.abs(floats[i]), peak * decay);
        level += (peak - level) * rise;
      }
      this.#peaks[channel] = peak < 1e-9 ? 0 : peak;
      this.#levels[channel] = level < 1e-9 ? 0 : level;
    }
    if (++this.#blocks < this.#intervalBlocks) return;
    this.#blocks = 0;
    const at = reports.addPatient(Report.Envelope, 2 + channels);
    reports.words[at] = this.id;
    reports.words[at + 1] = clock[0] + FRAMES;
    for (let channel = 0; channel < channels; channel++) reports.words[at + 2 + channel] = this.#levels[channel];
  }
}

/** The open taps, by the number of their owner's chain. An owner that nobody listens to has none, and costs nothing. */
export class Taps {
  readonly #workspace: Workspace;
  readonly #byOwner = new Map<number, Tap[]>();
  readonly #owners = new Map<number, number>();

  constructor(workspace: Workspace) {
    this.#workspace = workspace;
  }

  get any(): boolean {
    return this.#owners.size > 0;
  }

  listenTo(owner: number): boolean {
    return this.#byOwner.has(owner);
  }

  openSamples(id: number, owner: number): Tap {
    return this.#open(owner, new SampleTap(this.#workspace, id));
  }

  /** Times are in seconds. */
  openEnvelope(id: number, owner: number, attack: number, release: number, intervalBlocks: number): void {
    this.#open(owner, new EnvelopeTap(this.#workspace, id, attack, release, intervalBlocks));
  }

  /** `row` is where the owner's sound lies. */
  openPipe(id: number, owner: number, row: number, end: PipeEnd): void {
    this.#open(owner, new PipeTap(this.#workspace, id, row, end));
  }

  gate(id: number, passing: boolean, framesAgo: number): void {
    const tap = this.#find(id);
    if (tap instanceof PipeTap) tap.gate(passing, framesAgo);
  }

  close(id: number): void {
    const owner = this.#owners.get(id);
    if (owner === undefined) return;
    this.#find(id)?.close?.();
    this.#owners.delete(id);
    const others = this.#byOwner.get(owner)?.filter((tap) => tap.id !== id) ?? [];
    if (others.length > 0) this.#byOwner.set(owner, others);
    else this.#byOwner.delete(owner);
    this.#workspace.report(Report.TapClosed, id);
  }

  closeAll(owner: number): void {
    const taps = this.#byOwner.get(owner);
    if (taps) for (const tap of taps) this.close(tap.id);
  }

  feed(owner: number, row: number, channels: number, clock: Float64Array): void {
    const taps = this.#byOwner.get(owner);
    if (taps) for (let i = 0; i < taps.length; i++) taps[i].feed(row, channels, clock);
  }

  #find(id: number): Tap | undefined {
    return this.#byOwner.get(this.#owners.get(id) ?? NONE)?.find((tap) => tap.id === id);
  }

  #open(owner: number, tap: Tap): Tap {
    this.#owners.set(tap.id, owner);
    this.#byOwner.set(owner, [...(this.#byOwner.get(owner) ?? []), tap]);
    return tap;
  }
}
