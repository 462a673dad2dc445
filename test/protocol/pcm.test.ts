import { expect, test } from "vitest";
import { fingerprintOf } from "../../src/protocol/pcm.ts";

const ramp = (frames: number): Float32Array => Float32Array.from({ length: frames }, (_, i) => (i + 1) / frames);
const of = (channels: Float32Array[]): string => fingerprintOf(channels.map(({ buffer }) => buffer));

test("the shape, the order of channels, and every bit or pair of bits change a fingerprint", () => {
  const [a, b] = [ramp(5), ramp(5).reverse()];
  const prints = [of([a]), of([a, b]), of([b, a]), of([Float32Array.of(...a, 0)])];
  for (let first = 0; first < 160; first++) {
    for (let second = 0; second <= first; second++) {
      const words = new Int32Array(a.slice().buffer);
      for (const bit of new Set([first, second])) words[bit >> 5] ^= 1 << bit;
      prints.push(of([new Float32Array(words.buffer)]));
    }
  }
  expect(new Set(prints).size).toBe(prints.length);
});
