import type { eq } from "../../effects/builtin/filters.ts";
import type { ParamValues } from "../../effects/contract.ts";
import { Command, NONE } from "../../protocol/commands.ts";
import { Law, type ModulatorMessage } from "../../protocol/modulation.ts";
import { CLASS_PARAMS, Table } from "../../protocol/params.ts";
import type { Core } from "../core.ts";
import {
  type Adjustment,
  Adjustments,
  beginParams,
  type Cell,
  configureParams,
  type Param,
  paramOptions,
  Rank,
  type RowParam,
  Signal,
} from "../param.ts";
import { adjustmentsFor, type CurvePlan, curveList, effectTarget, planCurves } from "../parameters/curves.ts";
import { handleOrName, nameOption, Part } from "../registry.ts";
import {
  anyObject,
  check,
  definedOnly,
  dictionary,
  type Input,
  number,
  optional,
  options,
  type Parsed,
  parse,
} from "../schema.ts";
import type { Call, When } from "../time/calls.ts";
import { estimateTime, time, timeOptions, whenOf } from "../time/clock.ts";
import type { SoundClass } from "./sound-class.ts";
import type { Submix } from "./submix.ts";

const { volume, pitch, lowpass } = CLASS_PARAMS;

const classLevels = options({
  /** Linear. It multiplies the class's own. */
  volume: optional(number(volume.min, volume.max)),
  /** A ratio. It multiplies the class's own. */
  pitch: optional(number(pitch.min, pitch.max)),
  /** In hertz. The lower of it and the class's own counts. */
  lowpass: optional(number(lowpass.min, lowpass.max)),
});

/** What a mix does to a class. */
export interface ClassLevels extends Input<typeof classLevels> {}

const submixLevels = options({
  /** Linear. It multiplies the submix's own. */
  volume: optional(number(volume.min, volume.max)),
  /** Volumes that take the place of those of its sends, by the name of their target. A send that it lacks is made. */
  sends: optional(dictionary(number(volume.min, volume.max)), {}),
  /** Values that take the place of its effects' parameters, by the effect's type or index and then by the parameter. */
  effects: optional(dictionary(dictionary(number())), {}),
});

/** What a mix does to a submix. */
export interface SubmixLevels extends Input<typeof submixLevels> {}

const MIX_PARAMS = {
  /** How far it goes when it holds, from 0 to 1. Default 1. */
  weight: { default: 1, min: 0, max: 1 },
};

export const mixOptions = options({
  /** `mixer.mix` finds it by this. */
  name: nameOption,
  /** What it does to each class, by the class's name. */
  classes: optional(dictionary(classLevels), {}),
  /** What it does to each submix, by the submix's name. */
  submixes: optional(dictionary(submixLevels), {}),
  ...paramOptions(MIX_PARAMS),
  /** From game parameters to its `weight`. With any, it always holds, and needs no `push`. Default: none. */
  curves: curveList,
  /** Parameters of the `eq` effect on `mixer.eq`. Gains add to its own, and the others take their place. */
  eq: optional(anyObject<Partial<ParamValues<NonNullable<(typeof eq)["definition"]["params"]>>>>(), {}),
  /** Seconds to come in over. Default 0.2. */
  fadeIn: optional(number(0), 0.2),
  /** Seconds to go out over. Default 0.2. */
  fadeOut: optional(number(0), 0.2),
  /** Makes it passive: it also holds by itself while a voice of this class, or of one below it, is heard. */
  whilePlaying: optional(handleOrName<SoundClass>("class")),
});

/** For `mixer.createMix`. */
export interface MixOptions extends Input<typeof mixOptions> {}
type Settings = Parsed<typeof mixOptions>;

const changeOptions = options({
  /** Seconds, in place of the mix's own. */
  fade: optional(number(0)),
  /** When it takes effect. Default: at once. */
  at: optional(time),
  /** Aborting it calls this off, if its time has not come. */
  signal: timeOptions.entries.signal,
});

/** For a mix's `push` and `pop`. */
export interface MixChangeOptions extends Input<typeof changeOptions> {}

const rank = Rank.Mix;

function planClasses({ registry, link }: Core, classes: Settings["classes"]): Adjustment[] {
  return Object.entries(classes).flatMap(([name, levels]) => {
    const target = registry.findKey<SoundClass>("classes", name, "class");
    const { volume = 1, pitch = 1, lowpass = Infinity } = levels;
    const all: Record<string, Adjustment> = {
      volume: [(target.volume as RowParam).cell, { law: Law.Scale, rank, numbers: [volume] }],
      pitch: [(target.pitch as RowParam).cell, { law: Law.Octaves, rank, numbers: [Math.log2(pitch)] }],
      lowpass: [
        (target.lowpass as RowParam).cell,
        { law: Law.Cap, rank, numbers: [Math.min(link.sampleRate / 2, lowpass)] },
      ],
    };
    return Object.keys(definedOnly(levels)).map((level) => all[level]);
  });
}

function planEq({ catalogue, registry }: Core, settings: Settings["eq"]): Adjustment[] {
  const { values } = catalogue.check("effect", "eq", { ...settings, type: "eq" });
  return Object.keys(definedOnly(settings)).map((name) => {
    const param = registry.find<Submix>("eq", "eq", "submix").effects.get("eq")[name] as RowParam;

    return [param.cell, { law: name.endsWith("Db") ? Law.Add : Law.Toward, rank, numbers: [values[name]] }];
  });
}

/** One function for each parameter that is named, which finds it or throws. */
function planSubmix(
  { registry }: Core,
  submix: Submix,
  { volume, sends, effects }: Parsed<typeof submixLevels>,
): (() => Adjustment)[] {
  const toward = (cell: Cell, value: number): Adjustment => [cell, { law: Law.Toward, rank, numbers: [value] }];
  const onVolume = (): Adjustment => [
    (submix.volume as RowParam).cell,
    { law: Law.Scale, rank, numbers: [volume as number] },
  ];
  const onSends = Object.entries(sends).map(([name, value]) => {
    const to = registry.findKey<Submix>(`submixes.${submix.name}.sends`, name, "submix");
    submix.findTarget(`submixes.${submix.name}.sends.${name}`, to);
    return () => toward((submix.send(to).volume as RowParam).cell, value);
  });
  const onEffects = Object.entries(effects).flatMap(([which, values]) =>
    Object.entries(values).map(([name, value]) => () => {
      const where = `submixes.${submix.name}.effects`;
      const target = effectTarget(`${where}.${which}.${name}`, submix.effects.plans, which, name);
      check(`${where}.${which}.${name}`, number(target.range.min, target.range.max), value);
      return toward({ ...target, row: submix.rowOf(target) }, value);
    }),
  );
  return [...(volume === undefined ? [] : [onVolume]), ...onEffects, ...onSends];
}

/** A snapshot over sound classes, submixes and the master EQ, such as "underwater". Mixes that hold at once all apply. */
export class Mix extends Part<typeof mixOptions> {
  readonly #core: Core;
  readonly #signal: Signal;
  readonly #onClasses: Adjustments;
  readonly #onEq: Adjustments;
  readonly #onSubmixes: Adjustments;
  readonly #weightSignal: Signal;
  readonly #params: { weight: RowParam };
  readonly #curves: Adjustments;
  #bySubmix: Map<Submix, (() => Adjustment)[]>;
  #watched: SoundClass | undefined;
  /** Its pushes less its pops, but for those in `#later`, which can still be called off. */
  #pushes = 0;
  readonly #later: { call: Call; step: number }[] = [];

  /** @internal */
  constructor(core: Core, given: MixOptions) {
    super(core.registry, "mix", "createMix", mixOptions, given);
    const { settings } = this;
    const [onClasses, onEq] = [planClasses(core, settings.classes), planEq(core, settings.eq)];
    this.#core = core;
    this.#watched = this.#watchedIn(settings);
    this.#bySubmix = this.#planSubmixes(settings);
    const onSubmixes = [...this.#bySubmix.values()].flat().map((find) => find());
    const curves = planCurves(core, "", settings.curves, { params: MIX_PARAMS });
    Adjustments.checkRoom(core, onClasses, onEq, onSubmixes, curves);
    core.link.checkRoom(Table.Modulator, 2);
    this.#weightSignal = new Signal(core);
    this.#params = beginParams(core, "mix", this.#weightSignal.row, MIX_PARAMS, settings);
    this.#signal = new Signal(core, this.#messageFor(settings));
    this.#signal.row.holder = this;
    this.#curves = new Adjustments(core, this.#onWeight(curves));
    this.#onClasses = new Adjustments(core, onClasses, this.#signal);
    this.#onEq = new Adjustments(core, onEq, this.#signal);
    this.#onSubmixes = new Adjustments(core, onSubmixes, this.#signal);
  }

  /** How far it goes when it holds, from 0 to 1. */
  get weight(): Param {
    return this.#params.weight;
  }

  /** Whether it has been pushed more often than popped. */
  get pushed(): boolean {
    const count = this.#later.reduce(
      (sum, { call, step }) => Math.max(0, call.calledOff ? sum : sum + step),
      this.#pushes,
    );
    return count > 0 && !this.removed;
  }

  /** Fades it in. It holds until it has been popped as often as it was pushed. */
  push(options: MixChangeOptions = {}): void {
    this.#change("push", 1, this.settings.fadeIn, options);
  }

  /** Undoes one `push`, and fades it out if that was the last. */
  pop(options: MixChangeOptions = {}): void {
    this.#change("pop", -1, this.settings.fadeOut, options);
  }

  /** @internal */
  protected apply(settings: Settings, changes: Partial<Settings>): void {
    const core = this.#core;
    const onClasses = changes.classes && planClasses(core, changes.classes);
    const onEq = changes.eq && planEq(core, changes.eq);
    const bySubmix = changes.submixes && this.#planSubmixes(settings);
    const onSubmixes = bySubmix && [...bySubmix.values()].flat().map((find) => find());
    const curves = "curves" in changes ? planCurves(core, "", settings.curves, { params: MIX_PARAMS }) : undefined;
    Adjustments.checkRoom(core, onClasses, onEq, onSubmixes, curves);
    if ("whilePlaying" in changes) this.#watched = this.#watchedIn(settings);
    this.#signal.define(this.#messageFor(settings));
    if (onClasses) this.#onClasses.replace(onClasses);
    if (onEq) this.#onEq.replace(onEq);
    if (onSubmixes) this.#onSubmixes.replace(onSubmixes);
    if (curves) this.#curves.replace(this.#onWeight(curves));
    this.#bySubmix = bySubmix ?? this.#bySubmix;
    configureParams(this.#params, changes);
  }

  /** @internal It takes hold of the new effects and sends, and passes over what is no longer there. */
  submixChanged(submix: Submix): void {
    if (!this.#bySubmix.has(submix)) return;
    const found = [...this.#bySubmix.values()].flat().flatMap((find) => {
      try {
        return [find()];
      } catch {
        return [];
      }
    });
    this.#onSubmixes.replace(found);
  }

  /** @internal */
  protected free(): void {
    this.#signal.remove();
    this.#weightSignal.remove();
  }

  #planSubmixes({ submixes }: Settings): Map<Submix, (() => Adjustment)[]> {
    return new Map(
      Object.entries(submixes).map(([name, levels]) => {
        const submix = this.#core.registry.findKey<Submix>("submixes", name, "submix");
        return [submix, planSubmix(this.#core, submix, levels)];
      }),
    );
  }

  #onWeight(curves: readonly CurvePlan[]): Adjustment[] {
    const early = curves.map((plan) => ({ ...plan, following: { ...plan.following, rank: Rank.OnWeight } }));
    return adjustmentsFor(early, () => this.#weightSignal.row);
  }

  #watchedIn({ whilePlaying }: Settings): SoundClass | undefined {
    return whilePlaying === undefined ? undefined : this.#core.registry.find("whilePlaying", whilePlaying, "class");
  }

  #messageFor({ fadeIn, fadeOut, curves = [] }: Settings): ModulatorMessage {
    return {
      type: "mix",
      soundClass: this.#watched?.row.owned ? this.#watched.row.id : NONE,
      fadeIn,
      fadeOut,
      weight: this.#weightSignal.row.id,
      isHeld: curves.length > 0,
    };
  }

  /** A pop with no push left to undo takes the place of one that waits for its time or later. Returns whether there is one. */
  #callOffPopAfter(when: When): boolean {
    const core = this.#core;
    const isLater = ({ call, step }: { call: Call; step: number }): boolean =>
      step < 0 &&
      !call.calledOff &&
      !core.calls.isDue(call) &&
      estimateTime(core, call.when) >= estimateTime(core, when);
    const waiting = this.#later.findLast(isLater);
    if (waiting) core.calls.callOff(waiting.call);
    return waiting !== undefined;
  }

  /** The renderer does the counting that is heard, since pushes and pops need not be given in the order of their times. */
  #change(name: string, step: number, ownFade: number, given: MixChangeOptions): void {
    const { link, calls } = this.#core;
    const { fade = ownFade, ...timing } = parse(name, changeOptions, given);
    const when = whenOf(this.#core, timing);
    if (this.removed || (step < 0 && !this.pushed && !this.#callOffPopAfter(when))) return;
    const call = calls.begin(when);
    calls.send(Command.Push, call, this.#signal.row, { step, fadeFrames: link.framesIn(fade) });
    const later = this.#later;
    later.push({ call, step });
    for (
      ;
      later[0] && (calls.isDue(later[0].call) || (later[0].call.calledOff && later[0].call.waiting === 0));
      later.shift()
    ) {
      if (!later[0].call.calledOff) this.#pushes = Math.max(0, this.#pushes + later[0].step);
    }
  }
}
