import type { Kernels } from "../kernels.ts";
import { ADPCM_FRAMES, ADPCM_WORDS } from "../layout.ts";
import type { KernelMemory } from "../memory.ts";
import { packInt16 } from "../storage.ts";

export function plainStorage(memory: KernelMemory): Pick<Kernels, "packInt16" | "unpackInt16" | "unpackAdpcm"> {
  return {
    packInt16: (source, page, count) => packInt16(memory.floats, source, count, memory, page),

    unpackInt16(page, frame, target, count) {
      const { floats, shorts } = memory;
      const unit = floats[page];
      for (let i = 0; i < count; i++) floats[target + i] = unit * shorts[2 * page + 2 + frame + i];
    },

    unpackAdpcm(firstBlock, target, count) {
      const { floats, integers } = memory;
      for (let block = firstBlock, out = target; out < target + count; block += ADPCM_WORDS, out += ADPCM_FRAMES) {
        const shape = integers[block + 1];
        integers[out] = shape & 0xffff0000;
        const step = floats[out];
        const near = (((shape << 16) >> 24) + 1) / 64;
        const far = ((shape << 24) >> 24) / 128;
        let before = (integers[block] << 16) >> 16;
        let last = integers[block] >> 16;
        for (let i = 0; i < ADPCM_FRAMES; i++) {
          floats[out + i] = before * step;
          const code = (integers[block + 2 + (i >> 3)] << (4 * (i & 7))) >> 28;
          // A bass note's prediction magnifies rounding, so this rounds just as SIMD does.
          const next = Math.fround(Math.fround(near * last) + Math.fround(Math.fround(far * before) + code));
          before = last;
          last = next;
        }
      }
    },
  };
}
