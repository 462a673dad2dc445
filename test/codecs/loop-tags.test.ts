import fc from "fast-check";
import { expect, test } from "vitest";
import { loopFromTags, parseComments } from "../../src/codecs/tags.ts";
import { bytesOf, le } from "./chunk-files.ts";

const loopFromComments = (bytes: Uint8Array, rate: number) => loopFromTags(parseComments(bytes), rate);
const block = (tags: string[]) =>
  bytesOf(le(4, 4), "tool", le(4, tags.length), ...tags.flatMap((tag) => [le(4, tag.length), tag]));

test.each([
  [
    ["LOOPSTART=10", "LOOPLENGTH=90"],
    [10, 100],
  ],
  [
    ["loopend=100", "LoopStart= 10 "],
    [10, 100],
  ],
  [
    ["LOOP_START=10", "LOOP-END=100"],
    [10, 100],
  ],
  [
    ["LOOPSTART=10", "LOOPEND=50", "LOOPLENGTH=90"],
    [10, 100],
  ],
  [["LOOPSTART=10"], [10, Number.POSITIVE_INFINITY]],
  [
    ["LOOPSTART=10", "LOOPLENGTH=0"],
    [10, Number.POSITIVE_INFINITY],
  ],
  [["LOOPEND=100"], [0, 100]],
  [["COMMENT=LOOPSTART=10 LOOPLENGTH=90"], [10, 100]],
  [
    ["LOOPSTART=0.5", "LOOPEND=1:02.25"],
    [4000, 498_000],
  ],
  [["LOOPSTART=soon", "LOOPEND=-1", "TITLE=LOOPSTART=3", "LOOPS=2"], undefined],
])("%j gives %j", (tags, points) => {
  expect(loopFromComments(block(tags), 8000)).toEqual(points && { startFrame: points[0], endFrame: points[1] });
});

test("a damaged or cut block gives a loop or none, and never throws", () => {
  const whole = block(["LOOPSTART=10", "LOOPLENGTH=90"]);
  const place = fc.nat(whole.length);
  const property = fc.property(place, fc.nat(255), place, (at, value, length) => {
    const loop = loopFromComments(whole.map((byte, i) => (i === at ? value : byte)).subarray(0, length), 8000);
    return loop === undefined || (loop.startFrame >= 0 && loop.endFrame > 0);
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});
