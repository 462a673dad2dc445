import { createBlock } from "../dsp/blocks.ts";
import { toDb } from "../dsp/levels.ts";
import { Random } from "../dsp/random.ts";
import { smoothstep } from "../dsp/smoothing.ts";
import { BLOCK_FRAMES } from "../protocol/limits.ts";
import type { EffectDefinition } from "./contract.ts";
import { EffectRig, glide, type RigSetup, type Signal, type Values } from "./rig.ts";

/** Returns what is wrong, if anything. NaN fails none of the comparisons, so only `checkFinite` reports it. */
type Check = (trial: Trial) => string | undefined;

/** −80 dB. */
const SILENCE = 1e-4;
/** Longer tails take too long to wait for. */
const LONGEST_TAIL_SECONDS = 5;
/** The largest second difference that a change may add to a 100 Hz sine at half scale and 48 kHz. */
const CLICK_LIMIT = 0.002;
const UNEVEN_BLOCKS = [1, 127, 64, 3, 128, 17, 100];

/** An effect under test, with the signals and parameter values to try on it. */
function trialOf(definition: EffectDefinition, setup: RigSetup) {
  const specs = Object.entries(definition.params ?? {});
  const allAt = (key: "min" | "max" | "default"): Values =>
    Object.fromEntries(specs.map(([name, spec]) => [name, spec[key]]));
  const silence = (seconds: number) => createBlock(setup.channels, Math.ceil(seconds * setup.sampleRate));
  return {
    definition,
    setup,
    starting: { ...allAt("default"), ...setup.params },
    /** Each parameter alone at its minimum, and at its maximum. */
    limits: specs.flatMap(([name, { min, max }]): Values[] => [{ [name]: min }, { [name]: max }]),
    corners: [allAt("min"), allAt("max")],
    /** A new processor. */
    start: (changes: Values = {}) => new EffectRig(definition, { ...setup, params: { ...setup.params, ...changes } }),
    silence,
    /** White, and different on each channel. */
    noise(seconds: number, amplitude: number, seed = 1): Float32Array[] {
      const random = new Random();
      random.seed(seed);
      return silence(seconds).map((samples) => samples.map(() => amplitude * (2 * random.next() - 1)));
    },
  };
}

type Trial = ReturnType<typeof trialOf>;

/** The largest magnitude on any channel, from frame `first`. It is NaN if any sample is. */
function peakOf(signal: Signal, first = 0): number {
  let peak = 0;
  for (const samples of signal)
    for (let i = first; i < samples.length; i++) peak = Math.max(peak, Math.abs(samples[i]));
  return peak;
}

const differenceOf = (a: Signal, b: Signal): number =>
  peakOf(a.map((samples, channel) => samples.map((x, i) => x - b[channel][i])));

function describe(values: Values): string {
  return Object.keys(values).length > 0 ? JSON.stringify(values) : "its starting values";
}

function checkFinite(trial: Trial): string | undefined {
  const signals = [trial.silence(0.01), trial.noise(0.05, 4), trial.silence(0.02)];
  for (const values of [{}, ...trial.limits, ...trial.corners]) {
    const rig = trial.start(values);
    const steady = signals.map((signal) => peakOf(rig.run(signal)));
    rig.set(trial.starting);
    if (![...steady, peakOf(rig.run(signals[1]))].every(Number.isFinite)) {
      return `its output is not finite with ${describe(values)}`;
    }
  }
  return undefined;
}

function checkTail(trial: Trial): string | undefined {
  const burst = trial.noise(0.1, 0.5);
  for (const values of [{}, ...trial.limits]) {
    const rig = trial.start(values);
    rig.run(burst);
    const { tailFrames: statedFrames } = rig.processor;
    const tailSeconds =
      statedFrames === undefined ? (rig.processor.tailSeconds ?? 0) : statedFrames / trial.setup.sampleRate;
    if (!(tailSeconds >= 0)) return `its tailSeconds is ${tailSeconds} with ${describe(values)}`;
    if (tailSeconds > LONGEST_TAIL_SECONDS) continue;
    const tailFrames = Math.ceil(tailSeconds * trial.setup.sampleRate) + (rig.processor.latencyFrames ?? 0);
    // An echo can follow a long gap, so the wait is longest where it is done only once.
    const wait = Object.keys(values).length === 0 ? 2 : 0.3;
    const level = peakOf(rig.run(trial.silence(tailSeconds + wait)), tailFrames);
    if (level > SILENCE) {
      return `it sounds at ${toDb(level).toFixed(0)} dB after its tailSeconds of ${tailSeconds}, with ${describe(values)}`;
    }
  }
  return undefined;
}

function checkReset(trial: Trial): string | undefined {
  const input = trial.noise(0.6, 0.5);
  const expected = trial.start().run(input);
  for (const values of [{}, ...trial.corners]) {
    const rig = trial.start(values);
    rig.run(trial.noise(0.317, 2, 2));
    rig.reset(trial.setup.params);
    const difference = differenceOf(rig.run(input), expected);
    if (difference > 1e-7) {
      return `after running with ${describe(values)} and a reset, it differs from new by ${difference.toPrecision(2)}`;
    }
  }
  return undefined;
}

function checkBlockSize(trial: Trial): string | undefined {
  // Loud and quiet by turns, to keep compressors and gates moving.
  const input = trial
    .noise(0.6, 1.5)
    .map((samples) => samples.map((x, i) => x * Math.sin((9 * i) / samples.length) ** 8));
  for (const values of [{}, ...trial.corners]) {
    const whole = trial.start(values).run(input);
    const difference = differenceOf(whole, trial.start(values).run(input, UNEVEN_BLOCKS));
    if (difference > SILENCE * Math.max(1, peakOf(whole))) {
      return `uneven blocks change its output by ${difference.toPrecision(2)}, with ${describe(values)}`;
    }
  }
  return undefined;
}

function checkClicks({ definition, setup }: Trial): string | undefined {
  const trial = trialOf(definition, { ...setup, sampleRate: 48000 });
  // 100 Hz at half scale, a radian apart from one channel to the next. It fades in over 50 ms, or its own start would be
  // the sharpest corner in a long echo.
  const tone = (i: number, phase: number): number =>
    0.5 * Math.sin((2 * Math.PI * i) / 480 + phase) * smoothstep(Math.min(1, i / 2400));
  const input = trial.silence(0.8).map((samples, channel) => samples.map((_, i) => tone(i, channel)));
  const changeFrame = 151 * BLOCK_FRAMES;

  const measure = (from: Values, to: Values): { sharpness: number; peak: number } => {
    const rig = trial.start(from);
    const head = rig.run(input.map((samples) => samples.subarray(0, changeFrame)));
    rig.set(to);
    const tail = rig.run(input.map((samples) => samples.subarray(changeFrame)));
    const secondDifferences = tail.map((samples, channel) => {
      const at = (i: number): number => (i < 0 ? head[channel][changeFrame + i] : samples[i]);
      return samples.map((x, i) => x - 2 * at(i - 1) + at(i - 2));
    });
    return { sharpness: peakOf(secondDifferences), peak: peakOf(tail) };
  };

  for (const limit of trial.limits) {
    const [name] = Object.keys(limit);
    const start = { [name]: trial.starting[name] };
    for (const [from, to] of [
      [start, limit],
      [limit, start],
    ]) {
      const { sharpness, peak } = measure(from, to);
      // A louder output has sharper corners in proportion.
      const excess = sharpness - CLICK_LIMIT * Math.max(1, 2 * peak);
      if (!(excess > 0)) continue;
      // An effect that is rough by nature may be as rough as it is at any value on the way, and it varies a little.
      const onTheWay = [0, 0.25, 0.5, 0.75, 1].map((share) => glide(definition, from, to, share));
      const steady = Math.max(...onTheWay.map((values) => measure(values, {}).sharpness));
      if (excess > 1.5 * steady) {
        const sizes = `${sharpness.toPrecision(2)}, against ${steady.toPrecision(2)} when steady`;
        return `going from ${describe(from)} to ${describe(to)} leaves a second difference of ${sizes}`;
      }
    }
  }
  return undefined;
}

/** The latency can be measured when the response to an impulse is mostly one sample, and always as late. */
function checkLatency(trial: Trial): string | undefined {
  const rig = trial.start();
  const declared = rig.processor.latencyFrames ?? 0;
  if (!Number.isInteger(declared) || declared < 0) return `its latencyFrames is ${declared}, not a count of frames`;
  // An effect that does its own blending may be an echo, which is late on purpose. Only its dry path tells.
  if (trial.definition.params?.mix && declared === 0) rig.reset({ ...trial.setup.params, mix: 0 });
  const impulse = trial.silence(0.1 + declared / trial.setup.sampleRate);
  for (const samples of impulse) samples[0] = 0.01;
  const [lag, laterLag] = [rig.run(impulse), rig.run(impulse)].map(([response]) => {
    const energy = response.reduce((sum, x) => sum + x * x, 0);
    return response.findIndex((x) => x * x > 0.8 * energy);
  });
  if (lag < 0 || lag !== laterLag || lag === declared) return undefined;
  return `its output lags by ${lag} frames, but its latencyFrames is ${declared}`;
}

const CHECKS: readonly [EffectProblem["check"], Check][] = [
  ["finite", checkFinite],
  ["tail", checkTail],
  ["reset", checkReset],
  ["blockSize", checkBlockSize],
  ["click", checkClicks],
  ["latency", checkLatency],
];

/** One way in which an effect breaks the contract. */
export interface EffectProblem {
  /**
   * - `"finite"`: NaN or infinity came out, with parameters at their limits.
   * - `"tail"`: sound over −80 dB came out after `tailSeconds` of silence.
   * - `"reset"`: the output after `reset` is not that of a new processor.
   * - `"blockSize"`: the output depends on how the input is cut into blocks.
   * - `"click"`: changing a parameter makes a sharper corner than the effect does when steady.
   * - `"latency"`: the output does not lag by `latencyFrames`.
   * - `"throws"`: the effect threw.
   */
  readonly check: "finite" | "tail" | "reset" | "blockSize" | "click" | "latency" | "throws";
  /** What was measured, and with which values. */
  readonly message: string;
}

/** At most one of each kind. */
export function findProblems(definition: EffectDefinition, setup: RigSetup): EffectProblem[] {
  const trial = trialOf(definition, setup);
  const problems: EffectProblem[] = [];
  for (const [check, run] of CHECKS) {
    try {
      const message = run(trial);
      if (message) problems.push({ check, message: `${definition.name}: ${message}` });
    } catch (error) {
      return [...problems, { check: "throws", message: `${definition.name}: threw in the ${check} check: ${error}` }];
    }
  }
  return problems;
}
