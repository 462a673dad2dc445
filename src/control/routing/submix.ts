import { Command, NONE } from "../../protocol/commands.ts";
import { SUBMIX_COLUMNS, SUBMIX_PARAMS, Table, VOLUME } from "../../protocol/params.ts";
import type { Core } from "../core.ts";
import type { Row } from "../link.ts";
import {
  Adjustments,
  beginParams,
  cellsOf,
  configureParams,
  guardParams,
  type Param,
  paramOptions,
  RowParam,
} from "../param.ts";
import { adjustmentsFor, type CurvePlan, curveList, planCurves, type Target } from "../parameters/curves.ts";
import { handleOrName, nameOption, Part } from "../registry.ts";
import {
  boolean,
  check,
  type Input,
  list,
  mistake,
  number,
  type OptionsSchema,
  optional,
  options,
  type Parsed,
  wrong,
} from "../schema.ts";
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
import { type EffectPlan, Effects, effectDescription, planEffects } from "./effects.ts";
import { isAdmitted, setSolo } from "./solo.ts";

/** A copy of a voice or a submix that goes elsewhere too. */
export interface Send {
  /** Linear. */
  readonly volume: Param;
}

const submixSend = options({
  /** Another submix, or its name. */
  to: handleOrName<Submix>("submix"),
  /** Linear. Default 1. */
  volume: optional(number(VOLUME.min, VOLUME.max), VOLUME.default),
});

export const submixOptions = options({
  /** Unique among the mixer's submixes and buses. Options that take a submix take its name too. */
  name: nameOption,
  /** Default: the master. */
  parent: optional(handleOrName<Submix>("submix")),
  ...paramOptions(SUBMIX_PARAMS),
  /** Default false. */
  muted: optional(boolean, false),
  /** Its chain, in the order that sound passes it. Default: none. */
  effects: optional(list(effectDescription)),
  /** Copies of its sound, after its effects and volume, for other submixes. Default: none. */
  sends: optional(list(submixSend)),
  /** From game parameters to its `volume`, its sends and its effects. Default: none. */
  curves: curveList,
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
  readonly #sends = new Map<Submix, { readonly volume: RowParam }>();
  readonly #curves: Adjustments;
  #curvePlans: readonly CurvePlan[];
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
    const sends = this.#planSends(settings);
    const curves = this.#planCurves(settings, plans, sends);
    link.checkRoom(Table.Effect, plans.length);
    this.row = link.takeRow(Table.Submix);
    this.row.holder = this;
    if (this.#parent) link.send(Command.CreateSubmix, { submix: this.row.id, parent: this.#parent.row.id });
    this.#params = beginParams(core, "submix", this.row, SUBMIX_COLUMNS, {
      ...settings,
      unmuted: Number(!settings.muted),
      admitted: Number(isAdmitted(core, this)),
    });
    this.#effects = new Effects(core, [this.row], plans, this.name);
    this.#replaceSends(sends);
    this.#curvePlans = curves;
    this.#curves = new Adjustments(core, adjustmentsFor(curves, this.rowOf));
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

  /** For debugging. While any submixes are on solo, only the voices that play into those, or into one below them, and voices' sends to those are heard. */
  get solo(): boolean {
    return this.#core.soloed.has(this);
  }

  set solo(solo: boolean) {
    setSolo(this.#core, this, check("solo", boolean, solo) && !this.removed);
  }

  /** @internal */
  get admitted(): Param {
    return this.#params.admitted;
  }

  /** Crossfades it to another parent. */
  setParent(parent: Submix | string): void {
    this.configure({ parent: check("parent", handleOrName<Submix>("submix"), parent) });
  }

  /** Its send to another submix. One that it does not have yet is made, at volume 0. */
  send(to: Submix | string): Send {
    const known = this.#sends.get(to as Submix);
    return known ?? this.#sendTo(this.findTarget("to", to), 0);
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
  readonly rowOf = ({ effect, send }: Target): Row =>
    (effect ? this.#effects.rowOf(effect) : send ? this.#sends.get(send as Submix)?.volume.cell.row : this.row) as Row;

  /** @internal Gives its effects their newest code. */
  renewEffects(): void {
    if (this.#effects.renew().length === 0) return;
    this.#curves.replace(adjustmentsFor(this.#curvePlans, this.rowOf));
    this.#tellMixes();
  }

  /** @internal */
  protected apply(settings: Settings, changes: Partial<Settings>): void {
    const { link, registry } = this.#core;
    const plans = "effects" in changes ? planEffects(this.#core, settings.effects) : undefined;
    const parent = "parent" in changes ? registry.find("parent", settings.parent ?? "master", "submix") : undefined;
    if (parent && this.#isFedBy(parent))
      throw wrong("parent", `a submix outside "${this.name}", which does not send to it`, parent.name, RangeError);
    const sends = "sends" in changes ? this.#planSends(settings) : undefined;
    const reaches = plans || sends || "curves" in changes;
    const curves = reaches && this.#planCurves(settings, plans ?? this.#effects.plans, sends ?? this.#sends);
    link.checkRoom(Table.Effect, plans?.length ?? 0);
    if (plans) this.#effects.replace(plans);
    if (sends) this.#replaceSends(sends);
    if (curves) this.#curves.replace(adjustmentsFor(curves, this.rowOf));
    if (curves) this.#curvePlans = curves;
    if (plans || sends) this.#tellMixes();
    configureParams(this.#params, changes);
    if (!parent) return;
    this.#parent = parent;
    setSolo(this.#core, this, this.solo);
    link.send(Command.MoveSubmix, { submix: this.row.id, parent: parent.row.id });
  }

  /** @internal */
  protected free(): void {
    setSolo(this.#core, this, false);
    this.#replaceSends(new Map());
    this.row.disown();
    this.#core.link.send(Command.MoveSubmix, { submix: this.row.id, parent: NONE });
  }

  #tellMixes(): void {
    for (const mix of this.#core.registry.all<Part<OptionsSchema> & SubmixWatcher>("mix")) mix.submixChanged(this);
  }

  /** Whether the sound of `other` reaches it by any way, or it is `other`. */
  #isFedBy(other: Submix): boolean {
    const reached = new Set<Submix>([other]);
    for (const submix of reached) {
      for (const next of [submix.parent, ...submix.#sends.keys()]) if (next?.removed === false) reached.add(next);
    }
    return reached.has(this);
  }

  /** @internal Checks the target of a send. */
  findTarget(where: string, given: Submix | string): Submix {
    const target = this.#core.registry.find(where, given, "submix");
    if (this.#isFedBy(target))
      throw wrong(where, `a submix whose sound does not come back to "${this.name}"`, target.name, RangeError);
    return target;
  }

  /** Their volumes, by target. */
  #planSends({ sends = [] }: Settings): Map<Submix, number> {
    const planned = new Map(sends.map(({ to, volume }, i) => [this.findTarget(`sends[${i}].to`, to), volume]));
    if (planned.size < sends.length) throw mistake("sends", " has two to the same submix");
    this.#core.link.checkRoom(Table.Send, planned.size);
    return planned;
  }

  #planCurves({ curves }: Settings, effects: readonly EffectPlan[], sends: ReadonlyMap<Submix, unknown>): CurvePlan[] {
    Adjustments.checkRoom(this.#core, curves);
    return planCurves(this.#core, "", curves, { params: SUBMIX_PARAMS, effects, sends: [...sends.keys()] });
  }

  #replaceSends(volumes: ReadonlyMap<Submix, number>): void {
    for (const [target, { volume }] of this.#sends) {
      const { row } = volume.cell;
      if (volumes.has(target)) continue;
      if (row.owned) this.#core.link.send(Command.SubmixSend, { send: row.id, submix: this.row.id, target: NONE });
      row.disown();
      this.#sends.delete(target);
    }
    for (const [target, volume] of volumes) this.#sendTo(target, volume).volume.set(volume);
  }

  #sendTo(target: Submix, first: number): Send {
    const known = this.#sends.get(target);
    if (known) return known;
    const { link } = this.#core;
    const row = link.takeRow(Table.Send, this.row, target.row);
    if (row.owned) link.send(Command.SubmixSend, { send: row.id, submix: this.row.id, target: target.row.id });
    const send = guardParams({
      volume: new RowParam(this.#core, "send.volume", cellsOf([row], 0, VOLUME), first).begin(),
    });
    this.#sends.set(target, send);
    return send;
  }
}

/** A mix, which this file comes before. */
interface SubmixWatcher {
  /** It has new effects or sends. */
  submixChanged(submix: Submix): void;
}
