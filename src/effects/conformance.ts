import { MAX_CHANNELS } from "../protocol/limits.ts";
import { CHECKS, type CheckName } from "./conformance-checks.ts";
import { Trial } from "./conformance-trial.ts";
import type { EffectDefinition } from "./contract.ts";

/** For `checkEffect`. */
export interface CheckEffectOptions {
  /** In hertz. Default 48,000. Clicks are always looked for at that rate, where their limit is defined. */
  sampleRate?: number;
  /** Of the input. Default 2. */
  channels?: number;
  /** Values to start from in place of the defaults. Give some that make the effect do its work. */
  params?: Readonly<Record<string, number>>;
  /** Settings as `create` receives them. One that has no default must be given. */
  data?: Readonly<Record<string, unknown>>;
}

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

/**
 * Runs an effect on test signals and returns the ways in which it breaks the effect contract, at most one of each
 * kind. It needs no mixer and no test framework: `assert.deepEqual(checkEffect(crush), [])`.
 */
export function checkEffect(
  factory: { readonly definition: EffectDefinition },
  options: CheckEffectOptions = {},
): EffectProblem[] {
  const definition = factory?.definition;
  if (typeof definition?.create !== "function") {
    throw new TypeError("checkEffect: effect must be what defineEffect returned, without calling it");
  }
  const { sampleRate = 48000, channels = 2, params, data } = options;
  if (!(sampleRate >= 8000 && sampleRate <= 192000)) {
    throw new RangeError(`checkEffect: sampleRate must be from 8000 to 192000, but got ${sampleRate}`);
  }
  if (!Number.isInteger(channels) || channels < 1 || channels > MAX_CHANNELS) {
    throw new RangeError(`checkEffect: channels must be a whole number from 1 to ${MAX_CHANNELS}, but got ${channels}`);
  }
  for (const kind of ["params", "data"] as const) {
    const unknown = Object.keys(options[kind] ?? {}).find((name) => !definition[kind]?.[name]);
    if (unknown) throw new TypeError(`checkEffect: ${definition.name} has no "${unknown}" in its ${kind}`);
  }

  const trial = new Trial(definition, { sampleRate, channels, params, data });
  const problems: EffectProblem[] = [];
  for (const check of Object.keys(CHECKS) as CheckName[]) {
    try {
      const message = CHECKS[check](trial);
      if (message) problems.push({ check, message: `${definition.name}: ${message}` });
    } catch (error) {
      return [...problems, { check: "throws", message: `${definition.name}: threw in the ${check} check: ${error}` }];
    }
  }
  return problems;
}
