// AssemblyScript. `../kernels.ts` states what the kernel does. The lanes hold four output frames in a row.
import { add, all, at, mul } from "./vector";

export function sumFiltered(
  source: i32,
  stride: i32,
  rows: i32,
  filters: i32,
  taps: i32,
  target: i32,
  frames: i32,
): void {
  // More than four sums at once spill out of x86's registers.
  for (let frame = 0; frame < frames; frame += 16) {
    let a = all(0);
    let b = a;
    let c = a;
    let d = a;
    for (let row = 0; row < rows; row++) {
      const end = at(filters + (row + 1) * taps);
      for (let first = 0; first < 4; first++) {
        // Taps that are four apart need the same vectors of samples, so a pair of them shares its loads.
        let samples = at(source + row * stride + frame - first - 4);
        for (let tap = at(filters + row * taps + first); tap < end; tap += 32, samples -= 32) {
          const early = v128.load32_splat(tap);
          const late = v128.load32_splat(tap, 16);
          const x1 = v128.load(samples, 16);
          const x2 = v128.load(samples, 32);
          const x3 = v128.load(samples, 48);
          a = add(a, add(mul(early, x1), mul(late, v128.load(samples))));
          b = add(b, add(mul(early, x2), mul(late, x1)));
          c = add(c, add(mul(early, x3), mul(late, x2)));
          d = add(d, add(mul(early, v128.load(samples, 64)), mul(late, x3)));
        }
      }
    }
    const out = at(target + frame);
    v128.store(out, a);
    v128.store(out, b, 16);
    v128.store(out, c, 32);
    v128.store(out, d, 48);
  }
}
