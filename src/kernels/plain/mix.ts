import type { Kernels } from "../kernels.ts";
import { BROKEN, FRAMES, RAMP_WORDS, ROW, SILENT, SOUNDING, UNITY } from "../layout.ts";
import type { KernelMemory } from "../memory.ts";

function addRow(floats: Float32Array, source: number, target: number, ramp: number, level: number): void {
  const from = floats[ramp] * floats[level];
  const to = floats[ramp + 1] * floats[level + 1];
  if (from === 0 && to === 0) return;
  const step = (to - from) / FRAMES;
  for (let i = 0, gain = from + step; i < FRAMES; i++, gain += step) floats[target + i] += floats[source + i] * gain;
}

export function plainMixing(
  memory: KernelMemory,
): Pick<Kernels, "spread" | "accumulate" | "scale" | "copy" | "clear" | "inspect"> {
  return {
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
