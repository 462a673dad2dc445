import { execFileSync } from "node:child_process";
import { buildSync } from "esbuild";
import { afterEach, expect, test, vi } from "vitest";
import { directionOf } from "../../scripts/binaural/kemar.ts";
import { simdFir } from "../../src/kernels/load.ts";
import { KernelMemory } from "../../src/kernels/memory.ts";
import { SIDE_CHANNELS } from "../../src/spatial/binaural/harmonics.ts";
import { maxDifference, noise, peak, RATE } from "../support/signals.ts";
import { binauralRig, decode, silence } from "./binaural-rig.ts";

const noisyField = (seed = 1) =>
  Array.from({ length: 16 }, (_, channel) => noise(1000, { amplitude: 0.2, seed: 16 * seed + channel }));

async function decodeAfresh({ sizes = [128], maxFrames = 128, channels = 2, rate = RATE } = {}) {
  const { processor } = await binauralRig(rate, { outputChannels: channels, maxFrames });
  return decode(processor.createDecoder(), noisyField(), { sizes, channels });
}

afterEach(() => vi.unstubAllGlobals());

test("each order's gains obey the addition theorem of spherical harmonics", async () => {
  const { gainsFor } = await binauralRig();
  const directions = [
    [0, 0],
    [20, 35],
    [100, -70],
    [215, 10],
    [300, 90],
  ].map(([around, up]) => directionOf(around, up));
  const dot = (a, b) => a.reduce((sum, x, i) => sum + x * b[i], 0);
  for (const a of directions) {
    for (const b of directions) {
      const x = dot(a, b);
      for (const [order, legendre] of [1, x, (3 * x ** 2 - 1) / 2, (5 * x ** 3 - 3 * x) / 2].entries()) {
        const ofOrder = (direction) => gainsFor(direction).subarray(order ** 2, (order + 1) ** 2);
        expect(dot(ofOrder(a), ofOrder(b))).toBeCloseTo((2 * order + 1) * legendre, 3);
      }
    }
  }
});

test("a direction of no length feeds only the first channel", async () => {
  const [first, ...rest] = (await binauralRig()).gainsFor([0, 0, 0]);
  expect(first).toBeGreaterThan(1);
  expect(rest.map(Math.abs)).toEqual(Array(15).fill(0));
});

test("mirroring a direction swaps the ears", async () => {
  const { responseTo } = await binauralRig();
  expect(responseTo(directionOf(50, 20))).toEqual(responseTo(directionOf(-50, 20)).reverse());
});

test.each([8000, RATE, 192000])("each ear is the field convolved with the filters at %i Hz", async (rate) => {
  const { data } = await binauralRig(rate);
  const field = noisyField();
  for (const [ear, heard] of (await decodeAfresh({ rate })).entries()) {
    const wanted = heard.map((_, frame) =>
      data.leftEar.reduce((total, filter, channel) => {
        const sum = filter.reduce(
          (soFar, tap, age) => (age > frame ? soFar : soFar + tap * field[channel][frame - age]),
          0,
        );
        return total + (ear === 1 && SIDE_CHANNELS.includes(channel) ? -sum : sum);
      }, 0),
    );
    expect(maxDifference(heard, wanted)).toBeLessThan(1e-5);
  }
});

test("the size of the blocks makes no difference", async () => {
  const wanted = await decodeAfresh();
  expect(await decodeAfresh({ sizes: [1, 127, 0, 33, 128, 7] })).toEqual(wanted);
  expect(await decodeAfresh({ sizes: [5], maxFrames: 5 })).toEqual(wanted);
  expect(await decodeAfresh({ sizes: [441], maxFrames: 441 })).toEqual(wanted);
});

test("reset forgets all input, even NaN", async () => {
  const decoder = (await binauralRig()).processor.createDecoder();
  decode(
    decoder,
    noisyField(2).map((row) => row.fill(Number.NaN, 950)),
  );
  decoder.reset();
  expect(decode(decoder, noisyField())).toEqual(await decodeAfresh());
});

test("decoders of one spatializer don't hear each other", async () => {
  const { processor } = await binauralRig();
  const [decoder, other] = [processor.createDecoder(), processor.createDecoder()];
  const interrupted = {
    process(field, output, frames) {
      decode(other, noisyField(2));
      decoder.process(field, output, frames);
    },
  };
  expect(decode(interrupted, noisyField())).toEqual(await decodeAfresh());
});

test("the tail ends within tailFrames", async () => {
  const decoder = (await binauralRig()).processor.createDecoder();
  decode(decoder, noisyField());
  for (const ear of decode(decoder, silence(16, 400))) {
    expect(peak(ear.subarray(decoder.tailFrames - 10))).toBeGreaterThan(0);
    expect(peak(ear.subarray(decoder.tailFrames))).toBe(0);
  }
});

test("one channel gets the ears' fold, and channels past two stay silent", async () => {
  const [left, right] = await decodeAfresh();
  const [mono] = await decodeAfresh({ channels: 1 });
  expect(
    maxDifference(
      mono,
      left.map((x, i) => (x + right[i]) * Math.SQRT1_2),
    ),
  ).toBeLessThan(1e-6);
  expect(await decodeAfresh({ channels: 6 })).toEqual([left, right, ...silence(4, left.length)]);
});

class ForbiddenModule {
  constructor() {
    throw new WebAssembly.CompileError("Refused by the content security policy");
  }
}

test.each([
  ["missing", undefined],
  ["forbidden", Object.create(WebAssembly, { Module: { value: ForbiddenModule } })],
])("the plain twin takes over and agrees where WebAssembly is %s", async (_, standIn) => {
  expect(simdFir(new KernelMemory())).toBeDefined();
  const simd = await decodeAfresh();
  vi.stubGlobal("WebAssembly", standIn);
  // A thread keeps what it has compiled, so the modules are loaded again, as on a page that starts with this policy.
  vi.resetModules();
  expect((await import("../../src/kernels/load.ts")).simdFir(new KernelMemory())).toBeUndefined();
  const { processor } = await (await import("./binaural-rig.ts")).binauralRig();
  const plain = decode(processor.createDecoder(), noisyField(), { sizes: [128, 3, 61] });
  for (const ear of [0, 1]) {
    expect(peak(plain[ear])).toBeGreaterThan(0.1);
    expect(maxDifference(plain[ear], simd[ear])).toBeLessThan(1e-5);
  }
});

test("encode and process allocate nothing once warm", () => {
  const entryPoints = ["test/spatial/binaural-allocation-probe.ts"];
  const [{ text }] = buildSync({
    entryPoints,
    bundle: true,
    write: false,
    platform: "node",
    format: "esm",
  }).outputFiles;
  const flags = ["--input-type=module", "--expose-gc", "--min-semi-space-size=16"];
  // Measuring costs a little itself, but the smallest object in each block would cost 12 bytes.
  expect(Number.parseFloat(execFileSync(process.execPath, flags, { input: text, encoding: "utf8" }))).toBeLessThan(2);
});
