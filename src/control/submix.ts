import type { WavOptions } from "../codecs/wav-writer.ts";
import type { EffectDescription } from "../effects/factory.ts";
import { Command, NONE, SubmixColumn, Table } from "../protocol/commands.ts";
import { MAX_VOLUME } from "../protocol/limits.ts";
import type { AudioBuffer } from "./audio-buffer.ts";
import { checkBoolean, checkNumber, checkOptions, wrong } from "./check.ts";
import type { Core } from "./core.ts";
import { type EnvelopeOptions, onBuffer, onEnvelope } from "./delegates.ts";
import { Effects, planEffects } from "./effects.ts";
import { FileRecording } from "./file-recording.ts";
import { type Loudness, onLoudness, onSpectrum, type Spectrum, type SpectrumOptions } from "./meters.ts";
import { guardParams, type Param, ParamRow, RowParam } from "./param.ts";
import { openPcmStream, type PcmStreamOptions } from "./pcm-stream.ts";
import { Recording, type RecordOptions } from "./recording.ts";

/** For `mixer.createSubmix`. */
export interface SubmixOptions {
  /** Unique in the mixer. Options that take a submix take its name too. */
  name?: string;
  /** Default: the master. */
  parent?: Submix | string;
  /** Linear. Default 1. */
  volume?: number;
  /** Default false. */
  muted?: boolean;
  /** Its chain, in the order that sound passes it. Default: none. */
  effects?: readonly EffectDescription[];
}

const OPTIONS = ["name", "parent", "volume", "muted", "effects"];
const VOLUME = { name: "submix.volume", min: 0, max: MAX_VOLUME };

/** Sums voices and other submixes, runs its effects, applies its volume, and passes the result to its parent. */
export class Submix {
  readonly name: string;
  /** Linear. */
  readonly volume: Param;
  /** They act before its volume. */
  readonly effects: Effects;
  /** @internal */
  readonly row: ParamRow;
  readonly #core: Core;
  readonly #permanent: boolean;
  readonly #unmuted: Param;
  #parent: Submix | undefined;

  /** @internal The first submix of a mixer is its master. The mixer's own are `permanent`. */
  constructor(core: Core, options: SubmixOptions, permanent = false) {
    const { link, routes } = core;
    const {
      name,
      parent = "master",
      volume = 1,
      muted = false,
    } = checkOptions("createSubmix's options", options, OPTIONS);
    this.#core = core;
    this.#permanent = permanent;
    this.name = routes.freeName(name, "submix");
    this.#parent = permanent && name === "master" ? undefined : routes.submix("parent", parent);
    checkNumber("volume", volume, 0, MAX_VOLUME);
    checkBoolean("muted", muted);
    const plans = planEffects(core, options.effects);
    core.effectIds.checkRoom(plans.length);

    this.row = new ParamRow(link, Table.Submix, core.submixIds.take());
    if (this.#parent) link.send(Command.CreateSubmix, this.id, this.#parent.id);
    this.row.begin(SubmixColumn.Volume, volume);
    this.volume = new RowParam(this.row, SubmixColumn.Volume, VOLUME, volume);
    this.#unmuted = new RowParam(this.row, SubmixColumn.Unmuted, VOLUME, 1);
    this.effects = new Effects(core, this.id, this.row, plans);
    if (muted) this.muted = true;
    routes.remember(guardParams(this));
  }

  /** @internal */
  get id(): number {
    return this.row.id;
  }

  /** `undefined` for the master. */
  get parent(): Submix | undefined {
    while (this.#parent?.removed) this.#parent = this.#parent.#parent;
    return this.#parent;
  }

  get removed(): boolean {
    return !this.row.owned;
  }

  /** Switching it fades the submix out or in, and leaves `volume` as it is. */
  get muted(): boolean {
    return this.#unmuted.value === 0;
  }

  set muted(muted: boolean) {
    this.#unmuted.set(checkBoolean("muted", muted) ? 0 : 1);
  }

  /** Crossfades it to another parent. */
  setParent(parent: Submix | string): void {
    if (this.removed) return;
    const target = this.#core.routes.submix("parent", parent);
    for (let above: Submix | undefined = target; above; above = above.parent) {
      if (above === this) throw wrong("parent", `a submix outside "${this.name}"`, target.name, RangeError);
    }
    this.#parent = target;
    this.#core.link.send(Command.MoveSubmix, this.id, target.id);
  }

  /** Takes it out of the graph. Its voices and children play on into its parent, and sends to it fade out. */
  remove(): void {
    if (this.#permanent) throw new TypeError(`The "${this.name}" submix belongs to the mixer, and can't be removed`);
    if (this.removed) return;
    this.row.owned = false;
    this.effects.disown();
    this.#core.routes.forget(this);
    this.#core.link.send(Command.MoveSubmix, this.id, NONE);
  }

  /** Follows each channel's amplitude, after the volume, with its `mixer.time`. Returns a function that removes the delegate. */
  onEnvelope(delegate: (levels: number[], time: number) => void, options: EnvelopeOptions = {}): () => void {
    return onEnvelope(this.#core.taps, this.row, this.id, delegate, options);
  }

  /** Reports levels by frequency. Returns a function that removes the delegate. */
  onSpectrum(delegate: (spectrum: Spectrum) => void, options: SpectrumOptions = {}): () => void {
    return onSpectrum(this.#core.taps, this.row, delegate, options);
  }

  /** Reports loudness and true peak ten times a second. Returns a function that removes the delegate. */
  onLoudness(delegate: (loudness: Loudness) => void): () => void {
    return onLoudness(this.#core.taps, this.row, delegate);
  }

  /** Delivers every frame in order, silent ones too, counted since the mixer began. Returns the delegate's remover. */
  onBuffer(delegate: (buffer: AudioBuffer, startFrame: number) => void): () => void {
    return onBuffer(this.#core.taps, this.row, delegate);
  }

  /** Every frame from now on as raw PCM, until the submix or the mixer goes. Node's `pipeline` takes it as it is. */
  stream(options: PcmStreamOptions = {}): ReadableStream<Uint8Array> {
    return openPcmStream(this.#core.taps, this.row, options);
  }

  /** Starts recording to memory. */
  record(options: RecordOptions = {}): Recording {
    return new Recording(this.#core.taps, this.row, options);
  }

  /** In Node: starts recording to a WAV file, which replaces any file at `path`. */
  recordToFile(path: string | URL, options: WavOptions = {}): FileRecording {
    return new FileRecording(this.#core.taps, this.#core.platform, this.row, path, options);
  }
}
