import * as opus from "libopus-wasm";
import { expect, test, vi } from "vitest";
import { type Conditions, network } from "../../../bench/jitter/network.ts";
import { simulate } from "../../../bench/jitter/simulate.ts";
import { encodeSpurt } from "../../../bench/jitter/speech.ts";
import { VoiceDecoder } from "../../../src/voip/codec/decoder.ts";
import { PlayoutBuffer, Stretcher } from "../../../src/voip/receive/stretcher.ts";
import { CLICK_LIMIT, fitTone, noise, RATE, rms, sine, worstSecondDifference } from "../../support/signals.ts";
import { FRAME, inSpurts, perfect } from "./talk.ts";

const tone = await encodeSpurt(sine(100, 6).map((x, i) => x * Math.min(1, i / 4800)));

/** Plays `input` with a delay that is always `excess` frames off its target, from its second packet on. */
function stretched(input: Float32Array, excess: number) {
  const [tape, stretcher] = [new PlayoutBuffer(), new Stretcher()];
  const output = new Float32Array(2 * input.length);
  let length = 0;
  for (let at = 0; at < input.length; at += FRAME) {
    tape.load(input.subarray(at, at + FRAME));
    stretcher.adjust(tape, at > 0 ? excess : 0);
    length += tape.read(output, length);
  }
  return output.subarray(0, length);
}

test.each([70, 100, 173, 310].flatMap((hertz) => [[hertz, RATE] as const, [hertz, -RATE] as const]))(
  "a %i Hz tone that is %i frames behind changes speed by about a fifth, and stays the same tone",
  (hertz, excess) => {
    const output = stretched(sine(hertz, 2), excess);
    const change = Math.sign(excess) * (1 - output.length / (2 * RATE));
    expect(change).toBeGreaterThan(0.12);
    expect(change).toBeLessThan(0.34);
    const { amplitude, residual } = fitTone(output.subarray(RATE / 2, 0.7 * RATE), hertz);
    expect(amplitude).toBeCloseTo(0.5, 2);
    expect(residual).toBeLessThan(0.015);
  },
);

test.each([RATE, -RATE])("noise, which has no good place, is stretched too, and keeps its level", (excess) => {
  const input = noise(4 * RATE);
  const output = stretched(input, excess);
  expect(Math.sign(excess) * (input.length - output.length)).toBeGreaterThan(0.1 * RATE);
  const levels = Array.from({ length: 1000 }, (_, i) => rms(output.subarray(120 * i, 120 * (i + 1))));
  expect(Math.min(...levels) / rms(input)).toBeGreaterThan(0.82);
});

test("a tone too low to match is spliced without a click", () => {
  const output = stretched(sine(40, 2), RATE);
  expect(output.length).toBeLessThan(1.99 * RATE);
  expect(worstSecondDifference(output)).toBeLessThan(CLICK_LIMIT);
});

test.each<[string, Conditions, "stretchedFrames" | "skippedFrames"]>([
  ["jitter", { jitter: 0.06 }, "stretchedFrames"],
  ["a short stall", { stalls: [{ at: 2, seconds: 0.2 }] }, "stretchedFrames"],
  ["a stall that ends during concealment", { stalls: [{ at: 2, seconds: 0.45 }] }, "skippedFrames"],
  ["a long stall", { stalls: [{ at: 2, seconds: 1 }] }, "skippedFrames"],
])("%s leaves no click", async (_, conditions, counter) => {
  for (const seed of conditions.stalls ? [1] : [1, 2, 3]) {
    const { audio, counters } = await simulate(tone, network(conditions, seed));
    expect(counters[counter]).toBeGreaterThan(FRAME);
    expect(worstSecondDifference(audio)).toBeLessThan(CLICK_LIMIT);
  }
});

test.each([1, 2, 3])("the step that libopus leaves after a loss is rounded off (seed %i)", async (seed) => {
  const decoder = await VoiceDecoder.create(opus);
  const spies = [vi.spyOn(decoder, "decode"), vi.spyOn(decoder, "recover"), vi.spyOn(decoder, "conceal")];
  const { audio } = await simulate(tone, network({ loss: 0.1 }, seed), { decoder });
  const pieces: Float32Array[] = spies.flatMap((spy) => spy.mock.results.map(({ value }) => value));
  const roughness = (from: number, to?: number) =>
    Math.max(...pieces.map((piece) => worstSecondDifference(piece.subarray(from, to))));
  expect(roughness(0, 72)).toBeGreaterThan(10 * CLICK_LIMIT);
  // Further into a packet libopus itself reaches 0.01 on this tone after a loss, which the buffer leaves as it is.
  expect(worstSecondDifference(audio)).toBeLessThan(Math.max(CLICK_LIMIT, roughness(72) + 1e-4));
});

test("a spurt that starts and ends in the middle of a wave leaves no click", async () => {
  const { audio } = await simulate(inSpurts(tone, [[1, 2]]), perfect);
  expect(rms(audio)).toBeGreaterThan(0.1);
  expect(worstSecondDifference(audio)).toBeLessThan(CLICK_LIMIT);
});

test("catching up takes most of a pause, and little of the hush before a consonant", () => {
  const leftOf = (seconds: number) => {
    const input = sine(173, 1 + seconds).fill(0, RATE / 2, (0.5 + seconds) * RATE);
    return stretched(input, RATE).filter((x) => x === 0).length / (seconds * RATE);
  };
  expect(leftOf(0.1)).toBeGreaterThan(0.65);
  expect(leftOf(1)).toBeLessThan(0.45);
});
