import { leftAfter } from "../dsp/smoothing.ts";
import { FRAMES, ROW } from "../kernels/layout.ts";
import type { Peer, Workspace } from "../kernels/workspace.ts";
import { NONE } from "../protocol/commands.ts";
import { MAX_CHANNELS } from "../protocol/limits.ts";
import type { PipeEnd } from "../protocol/pipe.ts";
import type { Samples } from "../protocol/records.ts";
import { Report } from "../protocol/reports.ts";

/** Something that reports on the sound of a submix or a voice. */
interface Tap {
  readonly id: number;
  /** `clock[0]` is the block's first frame. */
  feed(row: number, channels: number, clock: Float64Array): void;
  close?(): void;
}

/** Fills a report with `frames` of each row from `first` on. */
function copyRows(floats: Float32Array, first: number, frames: number, { words, start, length }: Samples): void {
  for (let done = 0, row = first; done < length; done += frames, row += ROW) {
    for (let i = 0; i < frames; i++) words[start + done + i] = floats[row + i];
  }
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
    const report = Report.Tapped.add(reports, channels * FRAMES, true);
    report.tap = this.id;
    report.frame = clock[0];
    copyRows(memory.floats, row, FRAMES, report.samples);
  }
}

/** Sends a submix's frames straight to another thread, while its gate is open. It starts shut. */
class PipeTap implements Tap {
  readonly id: number;
  readonly #workspace: Workspace;
  readonly #row: number;
  readonly #peer: Peer;
  #passing = false;

  constructor(workspace: Workspace, id: number, row: number, end: PipeEnd) {
    this.#workspace = workspace;
    this.id = id;
    this.#row = row;
    this.#peer = workspace.connect(end);
  }

  /** The change counts from `framesAgo` before the end of the last block. */
  gate(passing: boolean, framesAgo: number): void {
    if (passing === this.#passing) return;
    this.#passing = passing;
    if (passing) this.#sendLast(framesAgo);
    else Report.Rewind.add(this.#peer.outbox).frames = framesAgo;
  }

  feed(): void {
    if (this.#passing) this.#sendLast(FRAMES);
  }

  close(): void {
    this.#peer.close();
  }

  #sendLast(frames: number): void {
    const { memory, config } = this.#workspace;
    const { samples } = Report.Recorded.add(this.#peer.outbox, config.channels * frames);
    copyRows(memory.floats, this.#row + FRAMES - frames, frames, samples);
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
    const report = Report.Tapped.add(reports, channels, true);
    report.tap = this.id;
    report.frame = clock[0] + FRAMES;
    const { words, start } = report.samples;
    for (let channel = 0; channel < channels; channel++) words[start + channel] = this.#levels[channel];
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
    Report.TapClosed.add(this.#workspace.reports).tap = id;
  }

  closeAll(owner: number): void {
    const taps = this.#byOwner.get(owner);
    if (taps) for (const tap of taps) this.close(tap.id);
  }

  feed(owner: number, row: number, channels: number): void {
    const taps = this.#byOwner.get(owner);
    if (taps) for (let i = 0; i < taps.length; i++) taps[i].feed(row, channels, this.#workspace.now);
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
