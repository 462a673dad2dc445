import fc from "fast-check";
import * as opus from "libopus-wasm";
import { expect, test } from "vitest";
import { VoiceDecoder } from "../../../src/voip/codec/decoder.ts";
import { peak } from "../../support/signals.ts";

test("junk never throws, and never comes out above full scale", async () => {
  const decoder = await VoiceDecoder.create(opus);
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
});
