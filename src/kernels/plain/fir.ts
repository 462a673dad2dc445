import type { FirKernel } from "../kernels.ts";
import type { KernelMemory } from "../memory.ts";

export function plainFir(memory: KernelMemory): FirKernel {
  return (source, stride, rows, filters, taps, target, frames) => {
    const { floats } = memory;
    // Four frames at once, so that each sample and each tap is read a quarter as often.
    for (let frame = 0; frame < frames; frame += 4) {
      let a = 0;
      let b = 0;
      let c = 0;
      let d = 0;
      for (let row = 0; row < rows; row++) {
        const now = source + row * stride + frame;
        const filter = filters + row * taps;
        let forB = floats[now + 1];
        let forC = floats[now + 2];
        let forD = floats[now + 3];
        for (let tap = 0; tap < taps; tap++) {
          const weight = floats[filter + tap];
          const forA = floats[now - tap];
          a += weight * forA;
          b += weight * forB;
          c += weight * forC;
          d += weight * forD;
          forD = forC;
          forC = forB;
          forB = forA;
        }
      }
      floats[target + frame] = a;
      floats[target + frame + 1] = b;
      floats[target + frame + 2] = c;
      floats[target + frame + 3] = d;
    }
  };
}
