import { setImmediate as nextTask } from "node:timers/promises";
import fc from "fast-check";
import * as opus from "libopus-wasm";
import { expect, test, vi } from "vitest";
import { DecoderPool, type VoiceDecoder } from "../../../src/voip/codec/decoder.ts";
import { peak } from "../../support/signals.ts";

test("junk never throws, and never comes out above full scale", async () => {
  const pool = await DecoderPool.create(opus, 1);
  const decoder = pool.take() as VoiceDecoder;
  let refused = 0;
  fc.assert(
    fc.property(fc.uint8Array({ maxLength: 120, size: "max" }), (junk) => {
      const pieces = [decoder.recover(junk, 960), decoder.decode(junk), decoder.conceal(480)];
      if (!pieces[1]) refused++;
      for (const piece of pieces) if (piece) expect(peak(piece)).toBeLessThanOrEqual(1);
    }),
    { seed: 1, numRuns: 500 },
  );
  expect(refused).toBeGreaterThan(50);
  decoder.free();
  pool.close();
});

test("a pool lends its spares at once, has more by the next task, and frees those left when it closes", async () => {
  const createDecoder = vi.fn(opus.createDecoder);
  const pool = await DecoderPool.create({ ...opus, createDecoder }, 2);
  const taken = [pool.take(), pool.take()];
  expect(pool.take()).toBeUndefined();
  await nextTask();
  taken.push(pool.take());
  expect(new Set(taken).size).toBe(3);

  pool.close();
  for (const decoder of taken) (decoder as VoiceDecoder).free();
  await nextTask();
  expect(pool.take()).toBeUndefined();
  expect(createDecoder).toHaveBeenCalledTimes(5);
  for (const { value } of createDecoder.mock.settledResults) expect(() => value.decodePacketLoss()).toThrow(/freed/);
});

test("a pool tries again after a decoder could not be made", async () => {
  const createDecoder = vi.fn(opus.createDecoder);
  const pool = await DecoderPool.create({ ...opus, createDecoder }, 1);
  createDecoder.mockRejectedValueOnce(new Error("Out of memory"));
  pool.take()?.free();
  await nextTask();
  expect(pool.take()).toBeUndefined();
  await nextTask();
  const decoder = pool.take();
  expect(decoder?.conceal(480)).toHaveLength(480);
  decoder?.free();
  pool.close();
});
