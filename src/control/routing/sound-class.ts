import { Command, NONE } from "../../protocol/commands.ts";
import { CLASS_COLUMNS, CLASS_PARAMS, Table, VOLUME } from "../../protocol/params.ts";
import type { Core } from "../core.ts";
import type { Row } from "../link.ts";
import { Adjustments, beginParams, configureParams, type Param, paramOptions, type RowParam } from "../param.ts";
import { adjustmentsFor, type CurvePlan, curveList, planCurves } from "../parameters/curves.ts";
import { handleOrName, nameOption, Part } from "../registry.ts";
import { boolean, check, type Input, number, optional, options, type Parsed, wrong } from "../schema.ts";
import type { Playing } from "../sounds/source.ts";
import { Timeline } from "../time/calls.ts";
import { sendPause, type TimeOptions } from "../time/clock.ts";
import { beginStop, type StopOptions } from "../time/stop.ts";
import { isAdmitted, setSolo } from "./solo.ts";
import type { Submix } from "./submix.ts";

export const classOptions = options({
  /** Options that take a class take this in its place. */
  name: nameOption,
  /** Default: `mixer.masterClass`. */
  parent: optional(handleOrName<SoundClass>("class")),
  /** Where its voices go unless `play` says otherwise. Default: the parent's. */
  submix: optional(handleOrName<Submix>("submix")),
  /** Short for `submix: mixer.eq`, and `false` for the master. */
  eq: optional(boolean),
  /** The linear volume of a send to `mixer.reverb`. Default: the parent's, which is 0 for the master class. */
  reverb: optional(number(VOLUME.min, VOLUME.max)),
  ...paramOptions(CLASS_PARAMS),
  /** Default false. */
  muted: optional(boolean, false),
  /** From game parameters to its `volume`, `pitch` and `lowpass`. Default: none. */
  curves: curveList,
});

/** For `mixer.createSoundClass`. */
export interface SoundClassOptions extends Input<typeof classOptions> {}
type Settings = Parsed<typeof classOptions>;

/** A voice, as its class and its attenuation know it. */
export interface RoutedVoice extends Playing {
  /** Whether it carries voice chat, which goes on when its class is stopped. */
  readonly outlastsStops: boolean;
  /** Its class's or its attenuation's settings have changed. */
  reroute(): void;
}

/**
 * A kind of sound, such as music or dialogue. Its volume and pitch multiply those of its voices and child classes. When
 * it is removed, they play on in its parent.
 */
export class SoundClass extends Part<typeof classOptions> {
  /** @internal */
  readonly row: Row;
  /** @internal Those that are in it directly. */
  readonly voices = new Set<RoutedVoice>();
  /** @internal For one that a piece of music has made for itself: the name of that. */
  music: string | undefined;
  readonly #core: Core;
  readonly #params: Record<keyof typeof CLASS_COLUMNS, RowParam>;
  readonly #pauses: Timeline<boolean>;
  readonly #curves: Adjustments;
  #parent: SoundClass | undefined;
  #submix: Submix | undefined;
  #reverb: number | undefined;

  /** @internal The first class of a mixer is the root. */
  constructor(core: Core, given: SoundClassOptions) {
    super(core.registry, "class", "createSoundClass", classOptions, given);
    const { link, registry } = core;
    const { settings } = this;
    const isRoot = link.rowsTaken(Table.Class) === 0;
    this.#core = core;
    this.#parent = isRoot ? undefined : registry.find("parent", settings.parent ?? "master", "class");
    this.#submix = this.#submixIn(settings);
    this.#reverb = settings.reverb;
    this.#pauses = new Timeline(core.calls, false);
    const curves = this.#planCurves(settings);
    this.row = link.takeRow(Table.Class);
    this.row.holder = this;
    if (this.#parent) link.send(Command.CreateClass, { soundClass: this.row.id, parent: this.#parent.row.id });
    this.#params = beginParams(core, "soundClass", this.row, CLASS_COLUMNS, {
      ...settings,
      unmuted: Number(!settings.muted),
      admitted: Number(isAdmitted(core, this)),
    });
    this.#curves = new Adjustments(
      core,
      adjustmentsFor(curves, () => this.row),
    );
  }

  /** `undefined` for the master class. */
  get parent(): SoundClass | undefined {
    while (this.#parent?.removed) this.#parent = this.#parent.#parent;
    return this.#parent;
  }

  /** Linear. */
  get volume(): Param {
    return this.#params.volume;
  }

  /** A ratio of speed. */
  get pitch(): Param {
    return this.#params.pitch;
  }

  /** In hertz. Of a voice's own cutoff and its classes', the lowest counts. */
  get lowpass(): Param {
    return this.#params.lowpass;
  }

  /** Switching it fades its voices and those of the classes below it out or in, and leaves `volume` as it is. */
  get muted(): boolean {
    return this.#params.unmuted.value === 0;
  }

  set muted(muted: boolean) {
    this.configure({ muted: check("muted", boolean, muted) });
  }

  /** For debugging. While any classes are on solo, only the voices of those and of the classes below them are heard. */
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

  /** Whether it or a class above it is paused, as of `mixer.time`. */
  get paused(): boolean {
    return this.#pauses.now || this.parent?.paused === true;
  }

  /** @internal Where its voices go. It may have been removed since. */
  get submix(): Submix {
    return this.#submix ?? this.parent?.submix ?? this.#core.registry.find<Submix>("submix", "master", "submix");
  }

  /** @internal */
  get reverb(): number {
    return this.#reverb ?? this.parent?.reverb ?? 0;
  }

  /** Pauses its voices and those of the classes below it, and any that are played meanwhile. */
  pause(options: TimeOptions = {}): void {
    sendPause(this.#core, "soundClass.pause", [this.row], this.#pauses, options);
  }

  /** Voices that were paused by themselves stay so. */
  resume(options: TimeOptions = {}): void {
    sendPause(this.#core, "soundClass.resume", [this.row], this.#pauses, options);
  }

  /** Stops the voices so far of it and the classes below it, scheduled ones included. Voice chat goes on. */
  stop(options: StopOptions = {}): void {
    const stop = beginStop(this.#core, options);
    for (const voice of this.#voicesWithin()) if (!voice.outlastsStops) voice.stopBy(stop);
  }

  /** @internal */
  protected apply(settings: Settings, changes: Partial<Settings>): void {
    const { link, registry } = this.#core;
    const parent = "parent" in changes ? registry.find("parent", settings.parent ?? "master", "class") : undefined;
    if (isWithin(parent, this)) throw wrong("parent", "a class outside this one", parent?.name, RangeError);
    const curves = "curves" in changes ? this.#planCurves(settings) : undefined;
    if ("submix" in changes || "eq" in changes) this.#submix = this.#submixIn(changes);
    this.#reverb = settings.reverb;
    this.#parent = parent ?? this.#parent;
    if (parent) setSolo(this.#core, this, this.solo);
    if (parent) link.send(Command.MoveClass, { soundClass: this.row.id, parent: parent.row.id });
    configureParams(this.#params, changes);
    if (curves) this.#curves.replace(adjustmentsFor(curves, () => this.row));
    for (const voice of this.#voicesWithin()) voice.reroute();
  }

  /** @internal */
  protected free(): void {
    setSolo(this.#core, this, false);
    const heir = this.parent as SoundClass;
    this.row.disown();
    this.#core.link.send(Command.MoveClass, { soundClass: this.row.id, parent: NONE });
    for (const voice of this.voices) heir.voices.add(voice);
    this.voices.clear();
    for (const voice of heir.#voicesWithin()) voice.reroute();
  }

  #planCurves({ curves }: Settings): CurvePlan[] {
    Adjustments.checkRoom(this.#core, curves);
    return planCurves(this.#core, "", curves, { params: CLASS_PARAMS });
  }

  #submixIn({ submix, eq }: Partial<Settings>): Submix | undefined {
    if (submix !== undefined && eq !== undefined) throw wrong("eq", "left out when submix is given", eq);
    const given = submix ?? (eq === undefined ? undefined : eq ? "eq" : "master");
    return given === undefined ? undefined : this.#core.registry.find("submix", given, "submix");
  }

  #voicesWithin(): RoutedVoice[] {
    return this.#core.registry
      .all<SoundClass>("class")
      .flatMap((other) => (isWithin(other, this) ? [...other.voices] : []));
  }
}

function isWithin(soundClass: SoundClass | undefined, ancestor: SoundClass): boolean {
  return soundClass !== undefined && (soundClass === ancestor || isWithin(soundClass.parent, ancestor));
}
