import type { eq } from "../../effects/builtin/filters.ts";
import type { ParamValues } from "../../effects/contract.ts";
import { Command, NONE } from "../../protocol/commands.ts";
import { Law, type ModulatorMessage } from "../../protocol/modulation.ts";
import { CLASS_PARAMS } from "../../protocol/params.ts";
import type { Core } from "../core.ts";
import { type Adjustment, Adjustments, type RowParam, Signal } from "../param.ts";
import { handleOrName, nameOption, Part } from "../registry.ts";
import {
  anyObject,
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

const mixOptions = options({
  /** `mixer.mix` finds it by this. */
  name: nameOption,
  /** What it does to each class, by the class's name. */
  classes: optional(dictionary(classLevels), {}),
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

/** After the zones, and before the game's own modulations. */
const rank = 1e4;

function planClasses({ registry, link }: Core, classes: Settings["classes"]): Adjustment[] {
  return Object.entries(classes).flatMap(([name, levels]) => {
    const target = registry.find<SoundClass>("Each key of classes", name, "class");
    const { volume = 1, pitch = 1, lowpass = Infinity } = levels;
    const all: Record<string, Adjustment> = {
      volume: [target.volume as RowParam, { law: Law.Scale, rank, numbers: [volume] }],
      pitch: [target.pitch as RowParam, { law: Law.Octaves, rank, depth: Math.log2(pitch) }],
      lowpass: [target.lowpass as RowParam, { law: Law.Cap, rank, numbers: [Math.min(link.sampleRate / 2, lowpass)] }],
    };
    return Object.keys(definedOnly(levels)).map((level) => all[level]);
  });
}

function planEq({ catalogue, registry }: Core, settings: Settings["eq"]): Adjustment[] {
  const { values } = catalogue.check("effect", "eq", { ...settings, type: "eq" });
  return Object.keys(definedOnly(settings)).map((name) => {
    const param = registry.find<Submix>("eq", "eq", "submix").effects.get("eq")[name] as RowParam;
    const value = values[name];
    return [
      param,
      name.endsWith("Db") ? { law: Law.Add, rank, depth: value } : { law: Law.Toward, rank, numbers: [value] },
    ];
  });
}

/** A snapshot over sound classes and the master EQ, such as "underwater". Mixes that hold at once all apply. */
export class Mix extends Part<typeof mixOptions> {
  readonly #core: Core;
  readonly #signal: Signal;
  readonly #onClasses: Adjustments;
  readonly #onEq: Adjustments;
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
    Adjustments.checkRoom(core, onClasses, onEq);
    this.#signal = new Signal(core, this.#messageFor(settings));
    this.#onClasses = new Adjustments(this.#signal, onClasses);
    this.#onEq = new Adjustments(this.#signal, onEq);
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
    Adjustments.checkRoom(core, onClasses, onEq);
    if ("whilePlaying" in changes) this.#watched = this.#watchedIn(settings);
    this.#signal.define(this.#messageFor(settings));
    if (onClasses) this.#onClasses.replace(onClasses);
    if (onEq) this.#onEq.replace(onEq);
  }

  /** @internal */
  protected free(): void {
    this.#signal.remove();
  }

  #watchedIn({ whilePlaying }: Settings): SoundClass | undefined {
    return whilePlaying === undefined ? undefined : this.#core.registry.find("whilePlaying", whilePlaying, "class");
  }

  #messageFor({ fadeIn, fadeOut }: Settings): ModulatorMessage {
    return { type: "mix", soundClass: this.#watched?.row.owned ? this.#watched.row.id : NONE, fadeIn, fadeOut };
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
