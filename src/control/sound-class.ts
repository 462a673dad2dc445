import { ClassColumn, Command, Table } from "../protocol/commands.ts";
import { MAX_PITCH, MAX_VOLUME, MIN_PITCH } from "../protocol/limits.ts";
import { checkBoolean, checkNumber, checkOptions } from "./check.ts";
import type { Core } from "./core.ts";
import { guardParams, type Param, ParamRow, RowParam } from "./param.ts";
import type { Submix } from "./submix.ts";
import { type TimeOptions, timeOrNow } from "./time.ts";
import { Timeline } from "./timeline.ts";
import type { StopOptions } from "./voice.ts";

/** What a class does to its voices, and what a mix does to a class. */
export interface ClassLevels {
  /** Linear. Default 1. */
  volume?: number;
  /** A ratio. Default 1. */
  pitch?: number;
  /** In hertz. Default: none. */
  lowpass?: number;
}

/** For `mixer.createSoundClass`. */
export interface SoundClassOptions extends ClassLevels {
  /** Options that take a class take this in its place. */
  name?: string;
  /** Default: `mixer.masterClass`. */
  parent?: SoundClass | string;
  /** Where its voices go unless `play` says otherwise. Default: the parent's. */
  submix?: Submix | string;
  /** Short for `submix: mixer.eq`, and `false` for the master. */
  eq?: boolean;
  /** The linear volume of a send to `mixer.reverb`. Default: the parent's, which is 0 for the master class. */
  reverb?: number;
}

export const LEVEL_OPTIONS = ["volume", "pitch", "lowpass"];

/** By `ClassColumn`. */
export function checkLevels(
  prefix: string,
  { volume = 1, pitch = 1, lowpass }: ClassLevels,
  sampleRate: number,
): number[] {
  return [
    checkNumber(`${prefix}volume`, volume, 0, MAX_VOLUME),
    checkNumber(`${prefix}pitch`, pitch, MIN_PITCH, MAX_PITCH),
    Math.min(sampleRate / 2, checkNumber(`${prefix}lowpass`, lowpass ?? sampleRate, 1, Number.POSITIVE_INFINITY)),
  ];
}

/**
 * A kind of sound, such as music or dialogue. Its volume and pitch multiply those of its voices and child classes. It
 * lasts as long as its mixer.
 */
export class SoundClass {
  readonly name: string | undefined;
  /** `undefined` for the master class. */
  readonly parent: SoundClass | undefined;
  /** Linear. */
  readonly volume: Param;
  /** A ratio of speed. */
  readonly pitch: Param;
  /** In hertz. Of a voice's own cutoff and its classes', the lowest counts. */
  readonly lowpass: Param;
  /** @internal */
  readonly row: ParamRow;
  /** @internal */
  readonly reverb: number;
  /** @internal */
  readonly timeline: Timeline;
  readonly #core: Core;
  readonly #submix: Submix;

  /** @internal The first class of a mixer is the root. */
  constructor(core: Core, options: SoundClassOptions, isRoot = false) {
    const { link, routes, classes } = core;
    const known = ["name", "parent", "submix", "eq", "reverb", ...LEVEL_OPTIONS];
    const { name, parent = "master", eq, reverb } = checkOptions("createSoundClass's options", options, known);
    const levels = checkLevels("", options, link.sampleRate);
    this.#core = core;
    this.name = classes.checkFree(name);
    this.parent = isRoot ? undefined : classes.find("parent", parent);
    const byEq = eq === undefined ? undefined : checkBoolean("eq", eq) ? "eq" : "master";
    this.#submix = routes.submix("submix", options.submix ?? byEq ?? this.parent?.submix ?? "master");
    this.reverb = checkNumber("reverb", reverb ?? this.parent?.reverb ?? 0, 0, MAX_VOLUME);

    const row = new ParamRow(link, Table.Class, core.classIds.take());
    this.row = row;
    if (this.parent) link.send(Command.CreateClass, row.id, this.parent.row.id);
    const param = (column: number, label: string, min: number, max: number, unit?: string): Param => {
      row.begin(column, levels[column]);
      return new RowParam(row, column, { name: `soundClass.${label}`, min, max, unit }, levels[column]);
    };
    this.volume = param(ClassColumn.Volume, "volume", 0, MAX_VOLUME);
    this.pitch = param(ClassColumn.Pitch, "pitch", MIN_PITCH, MAX_PITCH);
    this.lowpass = param(ClassColumn.Lowpass, "lowpass", 1, link.sampleRate / 2, "Hz");
    this.timeline = new Timeline(link.host);
    classes.add(name, guardParams(this));
    core.classesById[row.id] = this;
  }

  /** @internal Its default submix, or the one that took that one's place when it was removed. */
  get submix(): Submix {
    return this.#submix.removed ? (this.#submix.parent as Submix) : this.#submix;
  }

  /** Whether it or a class above it is paused, as of `mixer.time`. */
  get paused(): boolean {
    return this.timeline.paused || this.parent?.paused === true;
  }

  /** Pauses its voices and those of the classes below it, and any that start meanwhile. */
  pause(options: TimeOptions = {}): void {
    this.#setPaused("pause", 1, options);
  }

  /** Voices that were paused by themselves stay so. */
  resume(options: TimeOptions = {}): void {
    this.#setPaused("resume", 0, options);
  }

  /** Stops the voices so far of it and the classes below it, scheduled ones included. Voice chat goes on. */
  stop(options: StopOptions = {}): void {
    const isWithin = (other?: SoundClass): boolean => other === this || (other !== undefined && isWithin(other.parent));
    this.#core.stopVoices(({ soundClass, entry }) => isWithin(soundClass) && !entry.carriesChat, options);
  }

  #setPaused(call: string, paused: number, options: TimeOptions): void {
    const { link, id } = this.row;
    const when = timeOrNow(link, `soundClass.${call}`, checkOptions(`${call}'s options`, options, ["at"]).at);
    link.sendTimed(Command.Pause, when, Table.Class, id, paused);
    if (typeof when === "number") this.timeline.note(Command.Pause, when, paused);
  }
}
