import { Command, NONE } from "../../protocol/commands.ts";
import { SUBMIX_COLUMNS, SUBMIX_PARAMS, Table } from "../../protocol/params.ts";
import type { Core } from "../core.ts";
import type { Row } from "../link.ts";
import { beginParams, configureParams, type Param, paramOptions, type RowParam } from "../param.ts";
import { handleOrName, nameOption, Part } from "../registry.ts";
import { boolean, check, type Input, list, optional, options, type Parsed, wrong } from "../schema.ts";
import type { AudioBuffer } from "../sounds/audio-buffer.ts";
import {
  type EnvelopeOptions,
  type Loudness,
  onBuffer,
  onEnvelope,
  onLoudness,
  onSpectrum,
  type Spectrum,
  type SpectrumOptions,
} from "../taps/meters.ts";
import {
  FileRecording,
  type FileRecordingOptions,
  openPcmStream,
  type PcmStreamOptions,
  Recording,
  type RecordOptions,
} from "../taps/recording.ts";
import { Effects, effectDescription, planEffects } from "./effects.ts";

const submixOptions = options({
  /** Unique among the mixer's submixes and buses. Options that take a submix take its name too. */
  name: nameOption,
  /** Default: the master. */
  parent: optional(handleOrName<Submix>("submix")),
  ...paramOptions(SUBMIX_PARAMS),
  /** Default false. */
  muted: optional(boolean, false),
  /** Its chain, in the order that sound passes it. Default: none. */
  effects: optional(list(effectDescription)),
});

/** For `mixer.createSubmix`. */
export interface SubmixOptions extends Input<typeof submixOptions> {}
type Settings = Parsed<typeof submixOptions>;

/**
 * Sums voices and other submixes, runs its effects, applies its volume, and passes the result to its parent. When it is
 * removed, its voices and children play on into its parent, and sends to it fade out.
 */
export class Submix extends Part<typeof submixOptions> {
  /** @internal */
  readonly row: Row;
  readonly #core: Core;
  readonly #params: Record<keyof typeof SUBMIX_COLUMNS, RowParam>;
  readonly #effects: Effects;
  #parent: Submix | undefined;

  /** @internal The first submix of a mixer is its master. */
  constructor(core: Core, given: SubmixOptions) {
    super(core.registry, "submix", "createSubmix", submixOptions, given);
    const { link, registry } = core;
    const { settings } = this;
    const plans = planEffects(core, settings.effects);
    const isMaster = link.rowsTaken(Table.Submix) === 0;
    this.#core = core;
    this.#parent = isMaster ? undefined : registry.find("parent", settings.parent ?? "master", "submix");
    link.checkRoom(Table.Effect, plans.length);
    this.row = link.takeRow(Table.Submix);
    if (this.#parent) link.send(Command.CreateSubmix, { submix: this.row.id, parent: this.#parent.row.id });
    this.#params = beginParams(core, "submix", this.row, SUBMIX_COLUMNS, {
      ...settings,
      unmuted: Number(!settings.muted),
    });
    this.#effects = new Effects(core, [this.row], plans);
  }

  /** One is made up for a submix that was given none. */
  override get name(): string {
    return super.name as string;
  }

  /** Linear. */
  get volume(): Param {
    return this.#params.volume;
  }

  /** They act before its volume. */
  get effects(): Effects {
    return this.#effects;
  }

  /** `undefined` for the master. */
  get parent(): Submix | undefined {
    while (this.#parent?.removed) this.#parent = this.#parent.#parent;
    return this.#parent;
  }

  /** Switching it fades the submix out or in, with the sends of its voices, and leaves `volume` as it is. */
  get muted(): boolean {
    return this.#params.unmuted.value === 0;
  }

  set muted(muted: boolean) {
    this.configure({ muted: check("muted", boolean, muted) });
  }

  /** Crossfades it to another parent. */
  setParent(parent: Submix | string): void {
    this.configure({ parent: check("parent", handleOrName<Submix>("submix"), parent) });
  }

  /** Follows each channel's amplitude, after the volume, with its `mixer.time`. Returns a function that removes the delegate. */
  onEnvelope(delegate: (levels: number[], time: number) => void, options: EnvelopeOptions = {}): () => void {
    return onEnvelope(this.#core.taps, [this.row], delegate, options);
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
    return openPcmStream(this.#core.taps, this.#core.platform, this.row, options);
  }

  /** Starts recording to memory. */
  record(options: RecordOptions = {}): Recording {
    return new Recording(this.#core.taps, this.row, options);
  }

  /** In Node: starts recording to a WAV file. Throws if there is a file at `path`, unless `replace` is set. */
  recordToFile(path: string | URL, options: FileRecordingOptions = {}): FileRecording {
    return new FileRecording(this.#core.taps, this.#core.platform, this.row, path, options);
  }

  /** @internal */
  protected apply(settings: Settings, changes: Partial<Settings>): void {
    const { link, registry } = this.#core;
    const plans = "effects" in changes ? planEffects(this.#core, settings.effects) : undefined;
    const parent = "parent" in changes ? registry.find("parent", settings.parent ?? "master", "submix") : undefined;
    for (let above = parent; above; above = above.parent) {
      if (above === this) throw wrong("parent", `a submix outside "${this.name}"`, parent?.name, RangeError);
    }
    link.checkRoom(Table.Effect, plans?.length ?? 0);
    if (plans) this.#effects.replace(plans);
    configureParams(this.#params, changes);
    if (!parent) return;
    this.#parent = parent;
    link.send(Command.MoveSubmix, { submix: this.row.id, parent: parent.row.id });
  }

  /** @internal */
  protected free(): void {
    this.row.disown();
    this.#core.link.send(Command.MoveSubmix, { submix: this.row.id, parent: NONE });
  }
}
