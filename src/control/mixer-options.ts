import { BLOCK_FRAMES, MAX_VOICES, type RenderConfig } from "../protocol/limits.ts";
import type { NodeOutput } from "./output-node.ts";
import type { WebOutput } from "./output-web.ts";
import {
  boolean,
  choice,
  custom,
  type Input,
  integer,
  number,
  optional,
  options,
  type Parsed,
  parse,
  where,
} from "./schema.ts";
import { reductionOptions } from "./sounds/files.ts";

const offlineOptions = options({
  /** In hertz, from 8,000 to 192,000. Default 48,000. */
  sampleRate: optional(integer(8000, 192000), 48000),
  /** Mono, stereo, quad, 5.1 or 7.1. Default 2. */
  channels: optional(choice([1, 2, 4, 6, 8]), 2),
  /** How many voices are rendered at once. Beyond that, the least audible are virtual. Default 512. */
  maxVoices: optional(integer(1, MAX_VOICES), 512),
  /** Whether a look-ahead limiter keeps the output under −0.3 dB. It delays it by 2 ms. Default true. */
  limiter: optional(boolean, true),
  /** A whole number, from which all randomness is drawn. Default 1 offline, and a random one live. */
  seed: optional(integer(Number.MIN_SAFE_INTEGER, Number.MAX_SAFE_INTEGER)),
  /** Whether to use the WebAssembly SIMD kernels where they can run, and not their plain twins. Default true. */
  simd: optional(boolean, true),
  /** Shrinks every sound as it loads, for a small device. Each `load` can say otherwise. */
  loadDefaults: optional(reductionOptions, {}),
  /** In bytes. Beyond it, the sounds that have been idle longest are dropped, and reloaded when they are next played. Default: none. */
  memoryBudget: optional(number(0)),
});

/** For `createOfflineMixer`. A live mixer takes them all too. */
export interface OfflineMixerOptions extends Input<typeof offlineOptions> {}

const mixerOptions = options({
  ...offlineOptions.entries,
  /** Frames rendered at a time, a multiple of 128. Default 256. An AudioWorklet renders as the browser asks. */
  bufferFrames: optional(
    where(integer(BLOCK_FRAMES, 16384), `a multiple of ${BLOCK_FRAMES}`, (frames) => frames % BLOCK_FRAMES === 0),
    256,
  ),
  /** How many buffers are rendered ahead of the device. Default: 3, and more for a while after an underrun. */
  bufferCount: optional(integer(2, 64)),
  /** Whether to give the quietest voices cheaper resamplers, and then make them virtual, when the load nears 1. Default true. */
  shedLoad: optional(boolean, true),
  /** `"silent"` keeps time and feeds taps, and plays to no device. Default `"default"`. */
  output: optional(
    custom<"default" | "silent" | NodeOutput | WebOutput>("an output, which the host checks", () => true),
    "default",
  ),
});

/** For `createMixer`. */
export interface MixerOptions extends Input<typeof mixerOptions> {}

/** A mixer's options after they have been checked. */
export interface MixerPlan extends Parsed<typeof mixerOptions> {
  readonly config: RenderConfig;
}

/** An offline mixer has no device for the options of one to act on. It takes them, so that one set of options can serve both. */
export function planMixer(given: MixerOptions, isLive: boolean): MixerPlan {
  const settings = parse(isLive ? "createMixer" : "createOfflineMixer", mixerOptions, given);
  const {
    sampleRate,
    channels,
    maxVoices,
    limiter,
    simd,
    seed = isLive ? Math.floor(Math.random() * 2 ** 30) : 1,
  } = settings;
  // Folded into 30 bits, which every engine passes without boxing.
  const folded = (seed ^ Math.imul(seed / 2 ** 30, 0x2f0b4c47)) & 0x3fffffff;
  return {
    ...settings,
    config: {
      sampleRate,
      channels,
      maxVoices,
      limiter,
      simd,
      seed: folded,
      shedsLoad: settings.shedLoad && isLive,
      streamSeconds: 1,
    },
  };
}
