import { describe, expect, test, vi } from "vitest";
import { bytesSource } from "../../src/codecs/byte-source.ts";
import { openDecoder } from "../../src/codecs/open.ts";
import { decodeWhole } from "../../src/platform/decode/decode-whole.ts";
import { testContext } from "../codecs/support.ts";

/** A stereo sound of `frames` that counts up, in a tiny file whose header says `stated`. */
async function counting(frames: number, stated: number, loop = undefined) {
  const piece = [new Float32Array(1000), new Float32Array(1000)];
  let position = 0;
  const read = vi.fn(async () => {
    if (position >= frames) return undefined;
    for (let i = 0; i < 1000; i++) [piece[0][i], piece[1][i]] = [(position + i) / 1024, 1];
    position += 1000;
    return piece;
  });
  const inner = { sampleRate: 48000, channels: 2, frames: stated, loop, read, seek() {}, close: vi.fn() };
  const codec = { name: "count", detect: () => true, open: async () => inner };
  return { inner, decoder: await openDecoder(bytesSource("a.xyz", new Uint8Array(9)), testContext(), [codec]) };
}

describe("decodeWhole", () => {
  test.each([0, 999_000, 1_000_000, 1_000_001, 5e7])(
    "gives every frame in exact buffers when told of %i",
    async (stated) => {
      const { decoder, inner } = await counting(1_000_000, stated);
      const { channels } = await decodeWhole(decoder);
      expect(channels.map((buffer) => buffer.byteLength)).toEqual([4e6, 4e6]);
      expect(new Float32Array(channels[0]).every((sample, i) => sample === i / 1024)).toBe(true);
      expect(new Float32Array(channels[1]).every((sample) => sample === 1)).toBe(true);
      expect(inner.close).toHaveBeenCalledOnce();
    },
  );

  test("does not reserve the length that a tiny file claims", async () => {
    const { decoder } = await counting(5000, 1e8);
    const { frames, channels } = await decodeWhole(decoder);
    expect([frames, channels[0].byteLength]).toEqual([5000, 20_000]);
    expect(channels[0].maxByteLength).toBeLessThanOrEqual(2 ** 22);
  });

  test("refuses more than 1 GiB before reading any of it", async () => {
    const { decoder, inner } = await counting(5000, 2 ** 27 + 1);
    const refusal = { code: "limit-exceeded", message: expect.stringMatching(/^a\.xyz: .*stream it/) };
    await expect(decodeWhole(decoder)).rejects.toMatchObject(refusal);
    expect(inner.read).not.toHaveBeenCalled();
    expect(inner.close).toHaveBeenCalledOnce();
  });

  test("refuses a file with no audio", async () => {
    const refusal = { code: "empty-file", message: "a.xyz: the file holds no audio" };
    await expect(decodeWhole((await counting(0, 100)).decoder)).rejects.toMatchObject(refusal);
  });

  test.each([3000, 9000])("fits the loop to the true length when told of %i frames", async (stated) => {
    const { decoder } = await counting(5000, stated, { startFrame: 10, endFrame: 7000 });
    expect((await decodeWhole(decoder)).loop).toEqual({ startFrame: 10, endFrame: 5000 });
  });

  test("reports rising progress that ends at 1", async () => {
    const fractions: number[] = [];
    await decodeWhole((await counting(1e6, 9e5)).decoder, { onProgress: (fraction) => fractions.push(fraction) });
    expect(fractions.every((fraction, i) => fraction > (fractions[i - 1] ?? 0))).toBe(true);
    expect(fractions.length).toBeGreaterThan(50);
    expect(fractions.length).toBeLessThanOrEqual(101);
    expect(fractions.at(-1)).toBe(1);
  });

  test("stops reading and closes when aborted", async () => {
    const { decoder, inner } = await counting(10_000, 10_000);
    const controller = new AbortController();
    const loading = decodeWhole(decoder, { signal: controller.signal, onProgress: () => controller.abort() });
    await expect(loading).rejects.toMatchObject({ code: "aborted" });
    expect(inner.read).toHaveBeenCalledOnce();
    expect(inner.close).toHaveBeenCalledOnce();
  });
});
