// The SIMD side of the filters, the compressor, the delay, the distortion and the limiter.
import { copySamples } from "../dsp/blocks.ts";
import type { DelayLine } from "../dsp/delay-line.ts";
import { halfBandTaps, roundTripFrames } from "../dsp/oversampler.ts";
import { phaseTaps, type TruePeakDetector, worstRise } from "../dsp/true-peak-detector.ts";
import { MAX_CHANNELS } from "../protocol/limits.ts";
import { effectsBinary } from "./effects.generated.ts";
import {
  COMPRESSOR_NUMBERS,
  DETECTOR_FLOOR,
  DETECTOR_INPUT,
  DETECTOR_TAPS,
  DETECTOR_WORDS,
  ECHO_FED,
  FOLD,
  FRAMES,
  HARD,
  LINE,
  OCTAVE_INPUT,
  OCTAVE_REACH,
  OCTAVE_TAPS,
  OCTAVE_WORDS,
  PAST,
  SOFT,
} from "./layout.ts";
import { simdLoader } from "./load.ts";
import { KernelMemory } from "./memory.ts";

/**
 * `layout.ts` states what lies at each first argument. They work in place, on a channel a line, and may use the lines
 * that follow. For the first three, `frames` is a multiple of 4.
 */
interface EffectKernels {
  /** Runs the channels through sections that lie `stride` apart. Its twin is `StateVariableFilter`. */
  runSections(sections: number, words: number, stride: number, line: number, channels: number, frames: number): void;
  /** Listens to the lines from `key` on, which are the last in use. Its twin is in `Compressor`. */
  compress(compressor: number, line: number, channels: number, key: number, keys: number, frames: number): void;
  /** Blends a line with the echoes in the next, and leaves there what is fed back. Its twin is in `Delay`. */
  echo(loop: number, line: number, frames: number): void;
  /** Doubles the rate `count` times, applies a curve, and halves the rate as often. Its twin is `Oversampler`. */
  shape(octaves: number, count: number, curve: number, line: number, frames: number): void;
  /** Raises `peaks` as its twin `TruePeakDetector` does. Returns 0 if it has left them, as no sample is over the floor. */
  findPeaks(detector: number, reach: number, line: number, frames: number, peaks: number): number;
}

/** Applies a curve to one channel, in place, at a raised sample rate. */
export interface Shaper {
  readonly latencyFrames: number;
  process(samples: Float32Array, frames: number): void;
  reset(): void;
}

export type PeakFinder = Pick<TruePeakDetector, "floor" | "process" | "reset">;

const CURVES = { soft: SOFT, hard: HARD, fold: FOLD };
/** A block, a sidechain, and a compressor's gains. */
const LINES = 2 * MAX_CHANNELS + 1;
/** After those that `findPeaks` uses. */
const PEAKS_LINE = 4;

/** `set` is several times as fast as a loop, but takes only whole arrays. */
function copy(from: Float32Array, to: Float32Array, frames: number): void {
  if (frames === from.length && frames === to.length) to.set(from);
  else copySamples(from, to, frames);
}

/**
 * The one small memory in which all of a thread's effects run their kernels. Each has its state and its samples copied in
 * and out, which is quick in the first cache. So an effect owns no kernel memory, and needs no freeing.
 */
export class Scratchpad {
  readonly #memory: KernelMemory;
  readonly #kernels: EffectKernels;
  readonly #state: number;
  readonly #line: number;
  /** A block's worth of each line. */
  readonly #lines: Float32Array[];
  /** Views of `#state`, by their length. */
  readonly #states: (Float32Array | undefined)[] = Array.from({ length: LINE });
  readonly #compressor: Float64Array;

  constructor(memory: KernelMemory, kernels: EffectKernels) {
    this.#memory = memory;
    this.#kernels = kernels;
    this.#state = memory.allot(LINE);
    this.#line = memory.allot(LINES * LINE) + PAST;
    const { buffer } = memory.floats;
    this.#lines = Array.from(
      { length: LINES },
      (_, i) => new Float32Array(buffer, 4 * (this.#line + i * LINE), FRAMES),
    );
    this.#compressor = new Float64Array(buffer, 4 * this.#state, COMPRESSOR_NUMBERS);
  }

  runSections(sections: Float32Array, stride: number, block: readonly Float32Array[], frames: number): void {
    const state = this.#loadState(sections);
    this.#load(block, frames, 0);
    this.#kernels.runSections(this.#state, sections.length, stride, this.#line, block.length, frames);
    this.#unload(block, frames);
    sections.set(state);
  }

  compress(numbers: Float64Array, block: readonly Float32Array[], frames: number, key: readonly Float32Array[]): void {
    const keyLine = key === block ? 0 : block.length;
    this.#compressor.set(numbers);
    this.#load(block, frames, 0);
    if (key !== block) this.#load(key, frames, keyLine);
    this.#kernels.compress(this.#state, this.#line, block.length, this.#line + keyLine * LINE, key.length, frames);
    this.#unload(block, frames);
    numbers.set(this.#compressor);
  }

  /** One channel of a whole block. `delay` is at least a block, and `loop` has a last feedback for each channel. */
  echo(loop: Float64Array, channel: number, samples: Float32Array, line: DelayLine, delay: number): void {
    const { floats } = this.#memory;
    const lines = this.#lines;
    for (let i = 0; i < ECHO_FED; i++) floats[this.#state + i] = loop[i];
    floats[this.#state + ECHO_FED] = loop[ECHO_FED + channel];
    copy(samples, lines[0], FRAMES);
    line.readBlock(lines[1], delay);
    this.#kernels.echo(this.#state, this.#line, FRAMES);
    line.writeSpan(lines[1], 0, FRAMES);
    copy(lines[0], samples, FRAMES);
    loop[ECHO_FED + channel] = floats[this.#state + ECHO_FED];
  }

  createShaper(curve: keyof typeof CURVES, factor: number): Shaper {
    const filters = halfBandTaps(factor);
    const octaves = new Float32Array(filters.length * OCTAVE_WORDS);
    const code = CURVES[curve];
    for (const [i, taps] of filters.entries()) {
      octaves[i * OCTAVE_WORDS + OCTAVE_REACH] = taps.length / 2;
      octaves.set(taps, i * OCTAVE_WORDS + OCTAVE_TAPS);
    }
    return {
      latencyFrames: roundTripFrames(filters),
      process: (samples, frames): void => {
        const state = this.#loadState(octaves);
        copy(samples, this.#lines[0], frames);
        this.#kernels.shape(this.#state, filters.length, code, this.#line, frames);
        copy(this.#lines[0], samples, frames);
        octaves.set(state);
      },
      reset(): void {
        for (let at = 0; at < octaves.length; at += OCTAVE_WORDS) octaves.fill(0, at + OCTAVE_INPUT, at + OCTAVE_WORDS);
      },
    };
  }

  /** `reach` is at most 16. */
  createPeakFinder(reach: number): PeakFinder {
    const phases = phaseTaps(reach);
    const rise = worstRise(phases);
    const detector = new Float32Array(DETECTOR_WORDS);
    for (const [i, taps] of phases.entries()) detector.set(taps, DETECTOR_TAPS + i * PAST);
    const finder: PeakFinder = {
      floor: 0,
      process: (samples, peaks, frames): void => {
        detector[DETECTOR_FLOOR] = finder.floor / rise;
        const state = this.#loadState(detector);
        copy(samples, this.#lines[0], frames);
        copy(peaks, this.#lines[PEAKS_LINE], frames);
        const isRaised = this.#kernels.findPeaks(
          this.#state,
          reach,
          this.#line,
          frames,
          this.#line + PEAKS_LINE * LINE,
        );
        if (isRaised) copy(this.#lines[PEAKS_LINE], peaks, frames);
        detector.set(state);
      },
      reset(): void {
        detector.fill(0, DETECTOR_INPUT, DETECTOR_TAPS);
      },
    };
    return finder;
  }

  /** Returns the copy. */
  #loadState(words: Float32Array): Float32Array {
    const state = this.#states[words.length] ?? this.#memory.floats.subarray(this.#state, this.#state + words.length);
    this.#states[words.length] = state;
    state.set(words);
    return state;
  }

  #load(block: readonly Float32Array[], frames: number, firstLine: number): void {
    for (let i = 0; i < block.length; i++) copy(block[i], this.#lines[firstLine + i], frames);
  }

  #unload(block: readonly Float32Array[], frames: number): void {
    for (let i = 0; i < block.length; i++) copy(this.#lines[i], block[i], frames);
  }
}

const simdEffects = /* @__PURE__ */ simdLoader<EffectKernels>(effectsBinary);
/** `null` where the kernels can't run. */
let shared: Scratchpad | null | undefined;

function openScratchpad(): Scratchpad | null {
  try {
    const memory = new KernelMemory();
    const kernels = simdEffects(memory);
    return kernels ? new Scratchpad(memory, kernels) : null;
  } catch {
    // There is no address space left for a memory.
    return null;
  }
}

/** What an effect's setup says of blocks and kernels. It has the thread's scratchpad, unless the kernels can't run. */
export function kernelSetup(simd: boolean): { maxFrames: number; simd: boolean; scratchpad: Scratchpad | undefined } {
  if (simd && shared === undefined) shared = openScratchpad();
  return { maxFrames: FRAMES, simd, scratchpad: (simd && shared) || undefined };
}
