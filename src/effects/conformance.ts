import { toDb } from "../dsp/levels.ts";
import { smoothstep } from "../dsp/smoothing.ts";
import { BLOCK_FRAMES } from "../protocol/limits.ts";
import { differenceOf, peakOf, type RigSetup, sharpnessOf, Trial, type Values } from "./conformance-rig.ts";
import type { EffectDefinition } from "./contract.ts";

/** Returns what is wrong, if anything. NaN fails none of the comparisons, so only `checkFinite` reports it. */
type Check = (trial: Trial) => string | undefined;

/** −80 dB. */
const SILENCE = 1e-4;
/** Longer tails take too long to wait for. */
const LONGEST_TAIL_SECONDS = 5;
/** The largest second difference that a change may add to a 100 Hz sine at half scale and 48 kHz. */
const CLICK_LIMIT = 0.002;
const UNEVEN_BLOCKS = [1, 127, 64, 3, 128, 17, 100];

function describe(values: Values): string {
  return Object.keys(values).length > 0 ? JSON.stringify(values) : "its starting values";
}

function checkFinite(trial: Trial): string | undefined {
  const signals = [trial.silence(0.01), trial.noise(0.05, 4), trial.silence(0.02)];
  for (const values of [{}, ...trial.limits(), ...trial.corners()]) {
    const rig = trial.start(values);
    const steady = signals.map((signal) => peakOf(rig.run(signal)));
    rig.set(trial.undo(values));
    if (![...steady, peakOf(rig.run(signals[1]))].every(Number.isFinite)) {
      return `its output is not finite with ${describe(values)}`;
    }
  }
  return undefined;
}

function checkTail(trial: Trial): string | undefined {
  const burst = trial.noise(0.1, 0.5);
  for (const values of [{}, ...trial.limits()]) {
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
  for (const values of [{}, ...trial.corners()]) {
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
  for (const values of [{}, ...trial.corners()]) {
    const whole = trial.start(values).run(input);
    const difference = differenceOf(whole, trial.start(values).run(input, { blockSizes: UNEVEN_BLOCKS }));
    if (difference > SILENCE * Math.max(1, peakOf(whole))) {
      return `uneven blocks change its output by ${difference.toPrecision(2)}, with ${describe(values)}`;
    }
  }
  return undefined;
}

function checkClicks({ definition, setup }: Trial): string | undefined {
  const trial = new Trial(definition, { ...setup, sampleRate: 48000 });
  // The tone fades in, or its own start would be the sharpest corner in a long echo.
  const fadeFrames = 2400;
  const input = trial.tone(0.8).map((samples) => samples.map((x, i) => x * smoothstep(Math.min(1, i / fadeFrames))));
  const changeFrame = 151 * BLOCK_FRAMES;
  const before = input.map((samples) => samples.subarray(0, changeFrame));
  const after = input.map((samples) => samples.subarray(changeFrame));

  const measure = (from: Values, to: Values): { sharpness: number; peak: number } => {
    const rig = trial.start(from);
    const head = rig.run(before);
    rig.set(to);
    const joined = rig.run(after).map((tail, channel) => {
      const samples = new Float32Array(input[0].length);
      samples.set(head[channel]);
      samples.set(tail, changeFrame);
      return samples;
    });
    return { sharpness: sharpnessOf(joined, changeFrame), peak: peakOf(joined, changeFrame) };
  };

  for (const limit of trial.limits()) {
    const start = trial.undo(limit);
    for (const [from, to] of [
      [start, limit],
      [limit, start],
    ]) {
      const { sharpness, peak } = measure(from, to);
      // A louder output has sharper corners in proportion.
      const excess = sharpness - CLICK_LIMIT * Math.max(1, 2 * peak);
      if (!(excess > 0)) continue;
      // An effect that is rough by nature may be as rough as it is at any value on the way, and it varies a little.
      const steady = Math.max(...trial.between(from, to).map((values) => measure(values, {}).sharpness));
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
  const trial = new Trial(definition, setup);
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
