import type { Kernels } from "../kernels.ts";
import {
  BROKEN,
  FRAMES,
  GAIN_WORDS,
  METER_BLOCKS,
  MIX_GAINS,
  MIX_JOBS,
  MIX_LEVEL,
  MIX_WORDS,
  RAMP_WORDS,
  ROW,
  SILENT,
  SOUNDING,
  UNITY,
} from "../layout.ts";
import type { KernelMemory } from "../memory.ts";

function addRow(floats: Float32Array, source: number, target: number, ramp: number, level: number): void {
  const from = floats[ramp] * floats[level];
  const to = floats[ramp + 1] * floats[level + 1];
  if (from === 0 && to === 0) return;
  const step = (to - from) / FRAMES;
  for (let i = 0, gain = from + step; i < FRAMES; i++, gain += step) floats[target + i] += floats[source + i] * gain;
}

/** For two outputs, the gain of each job at the start of the block, and then what each gains in a frame. */
const weights = new Float64Array(4 * MIX_JOBS);
const STEPS = 2 * MIX_JOBS;

/** Returns whether any of them ramps. */
function loadWeights({ floats, integers }: KernelMemory, jobs: number, channel: number, outputs: number): boolean {
  let ramps = false;
  for (let i = 0; i < STEPS; i++) {
    const job = jobs + (i % MIX_JOBS) * MIX_WORDS;
    const output = (i / MIX_JOBS) | 0;
    const gain = integers[job + MIX_GAINS] + (channel + output) * GAIN_WORDS;
    const level = integers[job + MIX_LEVEL];
    weights[i] = output < outputs ? floats[gain] * floats[level] : 0;
    weights[STEPS + i] = output < outputs ? (floats[gain + 1] * floats[level + 1] - weights[i]) / FRAMES : 0;
    ramps ||= weights[STEPS + i] !== 0;
  }
  return ramps;
}

/** Reading a sample costs more than using it, so each serves two outputs. */
function addFour({ floats, integers }: KernelMemory, jobs: number, left: number, right: number, first: number): void {
  const rowA = integers[jobs];
  const rowB = integers[jobs + MIX_WORDS];
  const rowC = integers[jobs + 2 * MIX_WORDS];
  const rowD = integers[jobs + 3 * MIX_WORDS];
  const leftA = weights[first];
  const leftB = weights[first + 1];
  const leftC = weights[first + 2];
  const leftD = weights[first + 3];
  const rightA = weights[first + 4];
  const rightB = weights[first + 5];
  const rightC = weights[first + 6];
  const rightD = weights[first + 7];
  const growth = first === STEPS ? 1 : 0;
  for (let i = 0, times = 1; i < FRAMES; i++, times += growth) {
    const a = floats[(rowA + i) | 0];
    const b = floats[(rowB + i) | 0];
    const c = floats[(rowC + i) | 0];
    const d = floats[(rowD + i) | 0];
    floats[(left + i) | 0] += times * (a * leftA + b * leftB + (c * leftC + d * leftD));
    floats[(right + i) | 0] += times * (a * rightA + b * rightB + (c * rightC + d * rightD));
  }
}

export function plainMixing(
  memory: KernelMemory,
): Pick<Kernels, "mix" | "spread" | "accumulate" | "scale" | "copy" | "copyMetered" | "clear" | "inspect"> {
  return {
    mix(jobs, target, channels) {
      for (let channel = 0; channel < channels; channel += 2) {
        const outputs = Math.min(2, channels - channel);
        const left = target + channel * ROW;
        const right = left + (outputs - 1) * ROW;
        const ramps = loadWeights(memory, jobs, channel, outputs);
        addFour(memory, jobs, left, right, 0);
        if (ramps) addFour(memory, jobs, left, right, STEPS);
      }
    },

    spread(row, target, channels, gains, level) {
      for (let channel = 0; channel < channels; channel++) {
        addRow(memory.floats, row, target + channel * ROW, gains + channel * RAMP_WORDS, level);
      }
    },

    accumulate(source, target, rows, ramp) {
      for (let row = 0; row < rows; row++) addRow(memory.floats, source + row * ROW, target + row * ROW, ramp, UNITY);
    },

    scale(first, rows, ramp) {
      const { floats } = memory;
      const step = (floats[ramp + 1] - floats[ramp]) / FRAMES;
      for (let row = first; row < first + rows * ROW; row += ROW) {
        for (let i = 0, gain = floats[ramp] + step; i < FRAMES; i++, gain += step) floats[row + i] *= gain;
      }
    },

    copy(source, target, words) {
      memory.floats.copyWithin(target, source, source + words);
    },

    copyMetered(source, target, rows, meter) {
      const { floats } = memory;
      let sum = 1e-30;
      let likeness = sum;
      for (let row = 0; row < rows * ROW; row += ROW) {
        for (let i = row; i < row + FRAMES; i++) {
          const sample = floats[source + i];
          likeness += sample * floats[target + i];
          floats[target + i] = sample;
          sum += sample * sample;
        }
      }
      floats[meter] += (sum / FRAMES - floats[meter]) / METER_BLOCKS;
      floats[meter + 1] += (likeness / FRAMES - floats[meter + 1]) / METER_BLOCKS;
    },

    clear(target, words) {
      memory.floats.fill(0, target, target + words);
    },

    inspect(first, rows) {
      const { floats } = memory;
      let most = 0;
      for (let row = first; row < first + rows * ROW; row += ROW) {
        for (let i = row; i < row + FRAMES; i++) most = Math.max(most, Math.abs(floats[i]));
      }
      if (!(most <= 1e6)) return BROKEN;
      return most > 1e-6 ? SOUNDING : SILENT;
    },
  };
}
