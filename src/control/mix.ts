import type { eq } from "../effects/builtin/filters.ts";
import type { ParamValues } from "../effects/contract.ts";
import { Command, Table } from "../protocol/commands.ts";
import { Law } from "../protocol/modulation.ts";
import { checkNumber, checkOptions, definedOnly } from "./check.ts";
import type { Core } from "./core.ts";
import { Signal } from "./modulators.ts";
import type { Following, RowParam } from "./param.ts";
import { type ClassLevels, checkLevels, LEVEL_OPTIONS, type SoundClass } from "./sound-class.ts";
import { checkTime, type Time } from "./time.ts";

/** For `mixer.createMix`. */
export interface MixOptions {
  /** `mixer.mix` finds it by this. */
  name?: string;
  /** What it does to each class, by the class's name. Volumes and pitches multiply the class's own. */
  classes?: Readonly<Record<string, ClassLevels>>;
  /** Parameters of the `eq` effect on `mixer.eq`. Gains add to its own, and the others take their place. */
  eq?: Partial<ParamValues<NonNullable<(typeof eq)["definition"]["params"]>>>;
  /** Seconds to come in over. Default 0.2. */
  fadeIn?: number;
  /** Seconds to go out over. Default 0.2. */
  fadeOut?: number;
  /** Makes it passive: it also holds by itself while a voice of this class, or of one below it, is heard. */
  whilePlaying?: SoundClass | string;
}

/** For a mix's `push` and `pop`. */
export interface MixChangeOptions {
  /** Seconds, in place of the mix's own. */
  fade?: number;
  /** Default: at once. */
  at?: Time;
}

type Adjustment = [param: RowParam, law: number, following: Following];

/** After the zones, and before the game's own modulations. */
const RANK = 1e4;

function planClass(core: Core, name: string, levels: ClassLevels): Adjustment[] {
  const target = core.classes.find("Each key of classes", name);
  const where = `classes.${name}`;
  const [volume, pitch, lowpass] = checkLevels(
    `${where}.`,
    checkOptions(where, levels, LEVEL_OPTIONS),
    core.link.sampleRate,
  );
  const all: Record<string, Adjustment> = {
    volume: [target.volume as RowParam, Law.Scale, { rank: RANK, numbers: [volume] }],
    pitch: [target.pitch as RowParam, Law.Octaves, { rank: RANK, depth: Math.log2(pitch) }],
    lowpass: [target.lowpass as RowParam, Law.Cap, { rank: RANK, numbers: [lowpass] }],
  };
  return Object.keys(definedOnly(levels)).map((level) => all[level]);
}

function planEq(core: Core, settings: Readonly<Record<string, number | undefined>>): Adjustment[] {
  const known = Object.keys(core.catalogue.find("effect", "eq", "eq").params ?? {});
  const names = Object.keys(definedOnly(checkOptions("eq", settings, known)));
  core.catalogue.check("effect", "eq", { ...settings, type: "eq" }, []);
  return names.map((name) => {
    const param = core.routes.submix("eq", "eq").effects.get("eq")[name] as RowParam;
    const value = settings[name] as number;
    return name.endsWith("Db")
      ? [param, Law.Add, { rank: RANK, depth: value }]
      : [param, Law.Toward, { rank: RANK, numbers: [value] }];
  });
}

/** A snapshot over sound classes and the master EQ, such as "underwater". Mixes that hold at once all apply. */
export class Mix {
  readonly name: string | undefined;
  readonly #core: Core;
  readonly #signal: Signal;
  readonly #fadeIn: number;
  readonly #fadeOut: number;
  #pushes = 0;

  /** @internal */
  constructor(core: Core, options: MixOptions) {
    const known = ["name", "classes", "eq", "fadeIn", "fadeOut", "whilePlaying"];
    const {
      name,
      classes = {},
      eq = {},
      fadeIn = 0.2,
      fadeOut = 0.2,
      whilePlaying,
    } = checkOptions("createMix's options", options, known);
    this.#core = core;
    this.name = core.mixes.checkFree(name);
    this.#fadeIn = checkNumber("fadeIn", fadeIn, 0);
    this.#fadeOut = checkNumber("fadeOut", fadeOut, 0);
    const entries = Object.entries(checkOptions("classes", classes, Object.keys(classes ?? {})));
    const adjustments = [
      ...entries.flatMap(([target, levels]) => planClass(core, target, levels)),
      ...planEq(core, eq),
    ];
    const soundClass = whilePlaying === undefined ? undefined : core.classes.find("whilePlaying", whilePlaying).row.id;
    const passive =
      soundClass === undefined ? undefined : ({ type: "passiveMix", soundClass, fadeIn, fadeOut } as const);
    core.link.modulationIds.checkRoom(adjustments.length);

    this.#signal = new Signal(core.link, passive, { name: "mix", min: 0, max: 1 }, 0);
    for (const [param, law, following] of adjustments) param.follow(this.#signal, law, following);
    core.mixes.add(name, this);
  }

  /** Whether it has been pushed more often than popped. */
  get pushed(): boolean {
    return this.#pushes > 0;
  }

  /** Fades it in. It holds until it has been popped as often as it was pushed. */
  push(options: MixChangeOptions = {}): void {
    this.#change(1, this.#fadeIn, options);
  }

  /** Undoes one `push`, and fades it out if that was the last. */
  pop(options: MixChangeOptions = {}): void {
    this.#change(-1, this.#fadeOut, options);
  }

  /** Ends it for good, and frees its name. */
  remove(): void {
    if (this.#signal.row.owned) this.#core.mixes.delete(this.name, this);
    this.#signal.remove();
  }

  /** The renderer does the counting that is heard, since pushes and pops need not be given in the order of their times. */
  #change(step: 1 | -1, ownFade: number, options: MixChangeOptions): void {
    const { fade = ownFade, at } = checkOptions("The mix's options", options, ["fade", "at"]);
    const { link, id, owned } = this.#signal.row;
    if (!owned || this.#pushes + step < 0) return;
    link.sendTimed(
      Command.Push,
      checkTime(link, at),
      Table.Modulator,
      id,
      step,
      link.framesIn(checkNumber("fade", fade, 0)),
    );
    this.#pushes += step;
  }
}
