import type { RenderConfig } from "../protocol/config.ts";
import type { Reduction } from "../protocol/decode-jobs.ts";
import { BLOCK_FRAMES, MAX_VOICES } from "../protocol/limits.ts";
import { checkBoolean, checkChoice, checkInteger, checkNumber, checkOptions, wrong } from "./check.ts";
import { checkDecodeOptions } from "./files.ts";
import type { NodeOutput } from "./output-node.ts";
import type { WebOutput } from "./output-web.ts";

/** For `createOfflineMixer`. A live mixer takes them all too. */
export interface OfflineMixerOptions {
  /** In hertz, from 8,000 to 192,000. Default 48,000. */
  sampleRate?: number;
  /** Mono, stereo, quad, 5.1 or 7.1. Default 2. */
  channels?: 1 | 2 | 4 | 6 | 8;
  /** How many voices are rendered at once. Beyond that, the least audible are virtual. Default 512. */
  maxVoices?: number;
  /** Whether a look-ahead limiter keeps the output under −0.3 dB. It delays it by 2 ms. Default true. */
  limiter?: boolean;
  /** A whole number, from which all randomness is drawn. Default 1 offline, and a random one live. */
  seed?: number;
  /** Whether to use the WebAssembly SIMD kernels where they can run, and not their plain twins. Default true. */
  simd?: boolean;
  /** Shrinks every sound as it loads, for a small device. Each `load` can say otherwise. */
  loadDefaults?: Reduction;
  /** In bytes. Beyond it, the sounds that have been idle longest are dropped, and reloaded when they are next played. Default: none. */
  memoryBudget?: number;
}

/** For `createMixer`. */
export interface MixerOptions extends OfflineMixerOptions {
  /** Frames rendered at a time, a multiple of 128. Default 256. An AudioWorklet renders as the browser asks. */
  bufferFrames?: number;
  /** How many buffers are rendered ahead of the device. Default: 3, and more for a while after an underrun. */
  bufferCount?: number;
  /** Whether to lower the resamplers' quality, and then make voices virtual, when the load nears 1. Default true. */
  shedLoad?: boolean;
  /** `"silent"` keeps time and feeds taps, and plays to no device. Default `"default"`. */
  output?: "default" | "silent" | NodeOutput | WebOutput;
}

/** A mixer's options after they have been checked. */
export interface MixerPlan {
  readonly config: RenderConfig;
  readonly loadDefaults: Reduction;
  readonly memoryBudget: number | undefined;
  readonly bufferFrames: number;
  /** Without one, the lead adapts. */
  readonly bufferCount: number | undefined;
  /** The host checks it. */
  readonly output: unknown;
}

const OPTIONS = [
  ...["sampleRate", "channels", "maxVoices", "limiter", "seed", "simd", "loadDefaults", "memoryBudget"],
  ...["bufferFrames", "bufferCount", "shedLoad", "output"],
];

/** An offline mixer accepts and ignores the options of a device, so that one set of options can serve both. */
export function planMixer(options: MixerOptions, isLive: boolean): MixerPlan {
  const defaultSeed = isLive ? Math.floor(Math.random() * 2 ** 30) : 1;
  const {
    sampleRate = 48000,
    channels = 2,
    maxVoices = 512,
    seed = defaultSeed,
  } = checkOptions("The mixer's options", options, OPTIONS);
  const { limiter = true, simd = true, loadDefaults = {}, memoryBudget } = options;
  const { bufferFrames = 256, bufferCount, output = "default" } = options;
  if (checkInteger("bufferFrames", bufferFrames, BLOCK_FRAMES, 16384) % BLOCK_FRAMES !== 0) {
    throw wrong("bufferFrames", `a multiple of ${BLOCK_FRAMES}`, bufferFrames, RangeError);
  }
  checkInteger("seed", seed, Number.MIN_SAFE_INTEGER, Number.MAX_SAFE_INTEGER);
  return {
    config: {
      sampleRate: checkInteger("sampleRate", sampleRate, 8000, 192000),
      channels: checkChoice("channels", channels, [1, 2, 4, 6, 8]),
      maxVoices: checkInteger("maxVoices", maxVoices, 1, MAX_VOICES),
      // Folded into 30 bits, which every engine passes without boxing.
      seed: (seed ^ Math.imul(seed / 2 ** 30, 0x2f0b4c47)) & 0x3fffffff,
      limiter: checkBoolean("limiter", limiter),
      simd: checkBoolean("simd", simd),
      shedsLoad: checkBoolean("shedLoad", options.shedLoad ?? true) && isLive,
    },
    loadDefaults: { ...checkDecodeOptions("loadDefaults", loadDefaults as object, ["maxSampleRate", "mono"]) },
    memoryBudget: memoryBudget === undefined ? undefined : checkNumber("memoryBudget", memoryBudget, 0),
    bufferFrames,
    bufferCount: bufferCount === undefined ? undefined : checkInteger("bufferCount", bufferCount, 2, 64),
    output,
  };
}
