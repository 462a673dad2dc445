import { Account } from "../kernels/cost-meter.ts";
import { FRAMES } from "../kernels/layout.ts";
import { FIRST_VOICE_CHAIN, NONE, RESAMPLERS, Resampler } from "../protocol/commands.ts";
import { type Culprit, Report, Status } from "../protocol/reports.ts";
import type { Stages } from "./stages.ts";

/** Above this load the renderer backs off a step, and below the next it takes one back. */
const TOO_HIGH = 0.8;
const LOW_ENOUGH = 0.55;
/** Seconds between steps. A step back waits longer, since it may bring the overload with it. */
const BACK_OFF_SECONDS = 0.4;
const RECOVER_SECONDS = 1;
/** One block in so many is timed. It is odd, so as not to keep step with an effect that works every few blocks. */
const TIMED_BLOCK_STRIDE = 3;
/** The least load that a step must save. */
const WORTHWHILE = 0.05;
/** The share of a plain voice's cost that a cheaper resampler saves. */
const RESAMPLER_SAVING = 0.5;
/** The loads to cut voices for, and how few may be left for each: one with room to spare, or else one that only just keeps up. */
const COMFORTABLE = { load: 0.75, fewestVoices: 8 };
const BEARABLE = { load: 0.95, fewestVoices: 1 };
/** A step back lets in so many times the voices. */
const REGROWTH = 4 / 3;

/** For each step, the shares of the real voices, best first, that may have each resampler or a better one. */
const QUALITIES = [
  { sinc: 1, cubic: 1 },
  { sinc: 1 / 2, cubic: 1 },
  { sinc: 1 / 8, cubic: 1 },
  { sinc: 0, cubic: 1 / 2 },
];

type Suspect = Culprit<number>;

const loadOfAll = (suspects: readonly Suspect[]): number => suspects.reduce((sum, { load }) => sum + load, 0);

/**
 * Keeps a live renderer within its deadline. While the load is high it times the parts of a block, and then takes from
 * the least audible voices, if that would help: first their resamplers' quality, and then their places.
 */
export class OverloadGovernor {
  maxVoices: number;
  readonly #stages: Stages;
  readonly #status: Float64Array;
  /** Indexes `QUALITIES`. */
  #step = 0;
  /** Blocks that the load has been too high for, or if negative low enough. */
  #trend = 0;
  /** The last that was reported, until all is well again. */
  #culprit: Suspect | undefined = undefined;
  /** How many voices were real after the last step. */
  #voicesAtStep = 0;
  /** Whether the last measurement was put aside, since what it found had gone. */
  #looksAgain = false;

  constructor(stages: Stages, status: Float64Array) {
    this.#stages = stages;
    this.#status = status;
    this.maxVoices = stages.workspace.config.maxVoices;
  }

  get quality(): (typeof QUALITIES)[number] {
    return QUALITIES[this.#step];
  }

  /** Call it between blocks. */
  watch(): void {
    const { workspace, voices } = this.#stages;
    const { config, costs } = workspace;
    if (!config.shedsLoad) return;
    const load = this.#status[Status.Load];
    // Once the crowd has gone, what is left of the load is not the voices' doing.
    const isLow = load < (2 * voices.realCount < this.#voicesAtStep ? COMFORTABLE.load : LOW_ENOUGH);
    if (load > TOO_HIGH) this.#trend = Math.max(0, this.#trend) + 1;
    else this.#trend = isLow && this.#culprit ? Math.min(0, this.#trend) - 1 : 0;
    const seconds = (this.#trend * FRAMES) / config.sampleRate;
    if (seconds >= BACK_OFF_SECONDS || -seconds >= RECOVER_SECONDS) {
      if (seconds > 0) this.#backOff();
      else this.#recover();
      this.#trend = 0;
    }
    if (this.#trend <= 0) costs.clear();
    costs.isOn = this.#trend > 0 && this.#trend % TIMED_BLOCK_STRIDE === 0;
  }

  #backOff(): void {
    const { workspace, voices, graph } = this.#stages;
    const { costs } = workspace;
    const { active, ranker, director } = voices;
    const load = costs.loadOf(Account.Block);
    const real = Array.from(active.slots.subarray(0, active.count)).filter((slot) => director.strips.isReal[slot]);
    real.sort((a, b) => ranker.score[b] - ranker.score[a]);
    const onVoices = this.#effectsOn(real.map((slot) => FIRST_VOICE_CHAIN + slot));
    const effects = [...onVoices, ...this.#effectsOn(graph.order.map(({ id }) => id))];
    // Effects that have gone meanwhile may have been the cause, unless new ones keep taking their place.
    const gone = costs.loadOf(Account.Effects) - loadOfAll(effects);
    this.#looksAgain = !this.#looksAgain && load > TOO_HIGH && load - gone <= TOO_HIGH;
    // The load that the host reports is an average, which lags behind the last step.
    if (load <= TOO_HIGH || this.#looksAgain) return;

    const plainLoad = costs.loadOf(Account.Voices) - loadOfAll(onVoices);
    const suspects: Suspect[] = [
      { type: "voices", effect: undefined, submix: NONE, load: plainLoad },
      { type: "spatializer", effect: undefined, submix: NONE, load: costs.loadOf(Account.Spatializer) },
      ...effects,
    ];
    const culprit = suspects.reduce((dearest, suspect) => (suspect.load > dearest.load ? suspect : dearest));
    const before = this.#culprit;
    const isNews =
      culprit.type !== before?.type || culprit.effect !== before.effect || culprit.submix !== before.submix;
    this.#culprit = culprit;
    if (this.#cheapen(real, plainLoad) || this.#cut(real) || isNews) this.#announce();
  }

  /** Returns whether cheaper resamplers were worth a step. `plainLoad` is that of the voices without their effects. */
  #cheapen(real: readonly number[], plainLoad: number): boolean {
    const { costs } = this.#stages.workspace;
    const { step, resampler } = this.#stages.voices.playheads;
    const resampled = real.filter((slot) => step[slot] !== 1 && resampler[slot] === Resampler.Sinc);
    const saving = (RESAMPLER_SAVING * plainLoad * resampled.length) / Math.max(1, real.length);
    const isHopeless = costs.loadOf(Account.Block) - costs.loadOf(Account.Voices) > BEARABLE.load;
    if (isHopeless || saving < WORTHWHILE || this.#step === QUALITIES.length - 1) return false;
    this.#step++;
    this.#voicesAtStep = real.length;
    return true;
  }

  /** Returns whether fewer voices were worth a step. */
  #cut(real: readonly number[]): boolean {
    const kept = this.#keptFor(COMFORTABLE, real) ?? this.#keptFor(BEARABLE, real);
    if (kept !== undefined) this.maxVoices = this.#voicesAtStep = kept;
    return kept !== undefined;
  }

  /** How many of the real voices, best first, can stay for the load to come down to a goal, if it can and has to. */
  #keptFor(goal: typeof BEARABLE, real: readonly number[]): number | undefined {
    const { costs } = this.#stages.workspace;
    const excess = costs.loadOf(Account.Block) - goal.load;
    const own = real.map((slot) => costs.loadOf(Account.FirstVoice + slot));
    // What is done in batches can't be told apart, and is shared out.
    const shared = own.reduce((rest, load) => rest - load, costs.loadOf(Account.Voices)) / real.length;
    for (let kept = real.length - 1, saved = 0; excess > 0 && kept >= goal.fewestVoices; kept--) {
      saved += own[kept] + shared;
      if (saved >= Math.max(excess, WORTHWHILE)) return kept;
    }
    return undefined;
  }

  /** Effects of one name count together: on each submix, and over all voices. */
  #effectsOn(chains: readonly number[]): Suspect[] {
    const { workspace, rack } = this.#stages;
    const found = new Map<string, Suspect>();
    for (const chain of chains) {
      const submix = chain < FIRST_VOICE_CHAIN ? chain : NONE;
      for (let slot = rack.chains[chain]?.first; slot; slot = slot.next) {
        const key = `${submix} ${slot.name}`;
        const load = (found.get(key)?.load ?? 0) + workspace.costs.loadOf(Account.FirstEffect + slot.id);
        found.set(key, { type: "effect", effect: slot.name, submix, load });
      }
    }
    return [...found.values()];
  }

  #recover(): void {
    const { maxVoices } = this.#stages.workspace.config;
    if (this.maxVoices === maxVoices) this.#step = Math.max(0, this.#step - 1);
    else if (this.#stages.voices.realCount < this.maxVoices) this.maxVoices = maxVoices;
    else this.maxVoices = Math.min(maxVoices, Math.ceil(this.maxVoices * REGROWTH));
    if (!this.#isShedding) {
      this.#culprit = undefined;
      this.#voicesAtStep = 0;
    }
    this.#announce();
  }

  get #isShedding(): boolean {
    return this.#step > 0 || this.maxVoices < this.#stages.workspace.config.maxVoices;
  }

  #announce(): void {
    const { workspace, voices } = this.#stages;
    const overload = {
      overloaded: this.#isShedding,
      resampler: RESAMPLERS[this.quality.sinc > 0 ? Resampler.Sinc : Resampler.Cubic],
      maxVoices: this.maxVoices,
      load: this.#status[Status.Load],
      culprit: this.#culprit,
    };
    voices.needsAllocation = true;
    Report.Overload.write(workspace.reports, { overload });
  }
}
