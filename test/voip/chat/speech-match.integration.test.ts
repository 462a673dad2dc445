import { describe, expect, test } from "vitest";
import { readSpeech } from "../../live/voip/support.ts";
import { joined } from "../../support/mixing.ts";
import { available } from "../../support/requirements.ts";
import { matchSpeech, WHOLE } from "../../support/speech-match.ts";

describe.runIf(available("shared"))("the judge of whole speech", () => {
  test("passes a late and quiet copy, and fails a hole or a lost first word", async () => {
    const said = (await readSpeech("austen-0890.wav", { seconds: 3 })).getChannelData(0);
    const copy = joined(
      new Float32Array(12_345),
      said.map((x) => x / 3),
      new Float32Array(9600),
    );
    const worstWithout = (from: number, to: number) =>
      matchSpeech(said, copy.slice().fill(0, 12_345 + 48000 * from, 12_345 + 48000 * to)).worst;
    expect(worstWithout(0, 0)).toBeGreaterThan(0.95);
    for (const at of [0.3, 0.9, 1.5, 2.5]) expect(worstWithout(at, at + 0.1), `a hole at ${at} s`).toBeLessThan(WHOLE);
    expect(worstWithout(0, 0.4)).toBeLessThan(WHOLE);
  });
});
