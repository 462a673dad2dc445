import { readdirSync, readFileSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { decodePlainWav } from "../../src/codecs/plain-wav.ts";
import { encodeWav } from "../../src/codecs/wav-writer.ts";
import { available, sharedPath } from "../support/requirements.ts";
import { maxDifference } from "../support/signals.ts";
import { decodeBytes } from "./support.ts";

/** Returns whether the file was taken. One that is has to be one that the whole decoder finds nothing wrong with. */
async function expectAsWhole(bytes: Uint8Array): Promise<boolean> {
  const plain = decodePlainWav(bytes);
  if (!plain) return false;
  const { sampleRate, channels, loop, warnings } = await decodeBytes(bytes);
  expect([plain.sampleRate, plain.loop, []]).toEqual([sampleRate, loop, warnings]);
  expect(plain.channels.map(({ length }) => length)).toEqual(channels.map(({ length }) => length));
  for (const [channel, samples] of channels.entries()) expect(maxDifference(plain.channels[channel], samples)).toBe(0);
  return true;
}

describe.each(["int16", "int24", "float32"])("a plain WAV file of %s", (format) => {
  const samples = (channel) => Float32Array.from({ length: 21 }, (_, i) => Math.sin(i + channel));
  const file = encodeWav({ sampleRate: 22050, numberOfChannels: 3, length: 21, getChannelData: samples }, { format });

  test("is taken", async () => {
    expect(await expectAsWhole(file)).toBe(true);
  });

  test("is left to the whole decoder, or read alike, however it is damaged", async () => {
    const change = fc.tuple(fc.nat(file.length - 1), fc.oneof(fc.nat(255), fc.constantFrom(0, 255)));
    const length = fc.oneof(fc.constant(file.length), fc.nat(file.length));
    await fc.assert(
      fc.asyncProperty(fc.array(change, { maxLength: 3 }), length, async (changes, end) => {
        const damaged = file.slice();
        for (const [at, byte] of changes) damaged[at] = byte;
        await expectAsWhole(damaged.subarray(0, end));
      }),
      { numRuns: 1000, seed: 1 },
    );
  });
});

test.runIf(available("shared"))("real files are left to the whole decoder or read alike, loops too", async () => {
  const taken = [];
  for (const name of readdirSync(sharedPath("formats")).filter((file) => file.endsWith(".wav"))) {
    if (await expectAsWhole(readFileSync(sharedPath("formats", name)))) taken.push(name);
  }
  expect(taken.join()).toMatch(/s24-extensible/);
  expect(taken.join()).toMatch(/smpl-loop/);
});
