// AssemblyScript. `../kernels.ts` states what each kernel does.
import { FRAMES } from "../layout";
import { add, at, evens, mul, odds, sub, zipHigh, zipLow } from "./vector";

function storeButterfly(target: usize, a: v128, b: v128): void {
  v128.store(target, zipLow(add(a, b), sub(a, b)));
  v128.store(target, zipHigh(add(a, b), sub(a, b)), 16);
}

function addTo(target: usize, x: v128): void {
  v128.store(target, add(v128.load(target), x));
}

export function forwardPass(source: i32, target: i32, size: i32, roots: i32, period: i32): void {
  const imaginary = at(size);
  const half = imaginary >> 1;
  for (let i: usize = 0; i < half; i += 16) {
    const root = at(roots) + (i & (at(period) - 1));
    const cos = v128.load(root);
    const sin = v128.load(root + at(period));
    const low = at(source) + i;
    const re = v128.load(low + half);
    const im = v128.load(low + half + imaginary);
    const pair = at(target) + 2 * i;
    inline.always(storeButterfly(pair, v128.load(low), sub(mul(re, cos), mul(im, sin))));
    inline.always(storeButterfly(pair + imaginary, v128.load(low + imaginary), add(mul(re, sin), mul(im, cos))));
  }
}

export function inversePass(source: i32, target: i32, size: i32, roots: i32, period: i32): void {
  const imaginary = at(size);
  const half = imaginary >> 1;
  for (let i: usize = 0; i < half; i += 16) {
    const pair = at(source) + 2 * i;
    const evenRe = evens(pair);
    const oddRe = odds(pair);
    const evenIm = evens(pair + imaginary);
    const oddIm = odds(pair + imaginary);
    const root = at(roots) + (i & (at(period) - 1));
    const cos = v128.load(root);
    const sin = v128.load(root + at(period));
    const re = sub(evenRe, oddRe);
    const im = sub(evenIm, oddIm);
    const low = at(target) + i;
    v128.store(low, add(evenRe, oddRe));
    v128.store(low + imaginary, add(evenIm, oddIm));
    v128.store(low + half, add(mul(re, cos), mul(im, sin)));
    v128.store(low + half + imaginary, sub(mul(im, cos), mul(re, sin)));
  }
}

export function addProduct(a: i32, b: i32, target: i32, size: i32): void {
  const imaginary = at(size);
  for (let i: usize = 0; i < imaginary; i += 16) {
    const aRe = v128.load(at(a) + i);
    const aIm = v128.load(at(a + size) + i);
    const bRe = v128.load(at(b) + i);
    const bIm = v128.load(at(b + size) + i);
    addTo(at(target) + i, sub(mul(aRe, bRe), mul(aIm, bIm)));
    addTo(at(target + size) + i, add(mul(aRe, bIm), mul(aIm, bRe)));
  }
}

export function addSamples(source: i32, target: i32, words: i32): void {
  for (let i: usize = 0; i < at(words); i += 16) addTo(at(target) + i, v128.load(at(source) + i));
}

export function addFiltered(source: i32, taps: i32, target: i32): void {
  for (let i: usize = 0; i < at(FRAMES); i += 64) {
    const out = at(target) + i;
    let a = v128.load(out);
    let b = v128.load(out, 16);
    let c = v128.load(out, 32);
    let d = v128.load(out, 48);
    for (let tap = at(taps), samples = at(source) + i; tap < at(taps + FRAMES); tap += 4, samples -= 4) {
      const weight = v128.load32_splat(tap);
      a = add(a, mul(weight, v128.load(samples)));
      b = add(b, mul(weight, v128.load(samples, 16)));
      c = add(c, mul(weight, v128.load(samples, 32)));
      d = add(d, mul(weight, v128.load(samples, 48)));
    }
    v128.store(out, a);
    v128.store(out, b, 16);
    v128.store(out, c, 32);
    v128.store(out, d, 48);
  }
}
