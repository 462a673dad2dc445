import { expect, test } from "vitest";
import { decodeStraight, type EncoderOptions, encodeSpurt } from "../../../bench/jitter/speech.ts";
import { meanProduct, powerDensity } from "../../../bench/support/signals.ts";
import { noise, RATE } from "../../support/signals.ts";
import { vowels } from "../receive/talk.ts";
import { OPUS_DELAY } from "../send/rig.ts";

const speech = vowels(2);

test.each([12000, 32000, 64000])("it spends about %i bits a second when asked to", async (bitrate) => {
  const bytes = (await encodeSpurt(speech, { bitrate })).reduce((sum, packet) => sum + packet.opus.length, 0);
  expect((8 * bytes) / 2 / bitrate).toBeGreaterThan(0.7);
  expect((8 * bytes) / 2 / bitrate).toBeLessThan(1.2);
});

test("a bandwidth cuts off what lies above it", async () => {
  const treble = async (options: EncoderOptions) => {
    const audio = await decodeStraight(await encodeSpurt(noise(RATE, { amplitude: 0.2 }), options));
    return powerDensity(audio, 10000) / powerDensity(audio, 2000);
  };
  expect(await treble({ bandwidth: "full" })).toBeGreaterThan(0.1);
  expect(await treble({ bandwidth: "wide" })).toBeLessThan(0.001);
});

test("the decoded audio lags by the look-ahead", async () => {
  const input = noise(RATE, { amplitude: 0.2 });
  const output = await decodeStraight(await encodeSpurt(input, { bitrate: 96000 }));
  const likeness = Array.from({ length: 600 }, (_, lag) => meanProduct(input.subarray(0, 9600), output.subarray(lag)));
  expect(Math.abs(likeness.indexOf(Math.max(...likeness)) - OPUS_DELAY)).toBeLessThan(4);
});

test("DTX leaves most of a silence unsent, and nothing of speech", async () => {
  const audio = new Float32Array(4 * RATE);
  audio.set(speech);
  const packets = await encodeSpurt(audio, { dtx: true });
  expect(packets.filter(({ position }) => position < 2 * RATE)).toHaveLength(100);
  expect(packets.length).toBeLessThan(125);
});
