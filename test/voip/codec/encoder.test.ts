import * as opus from "libopus-wasm";
import { expect, test } from "vitest";
import { decodeStraight, encodeSpurt } from "../../../bench/jitter/speech.ts";
import { meanProduct, powerDensity } from "../../../bench/support/signals.ts";
import { checkEncoderOptions, type EncoderOptions, VoiceEncoder } from "../../../src/voip/codec/encoder.ts";
import { packetFrames } from "../../../src/voip/codec/packet.ts";
import { noise, RATE } from "../../support/signals.ts";
import { FRAME, vowels } from "../receive/talk.ts";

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
  const encoder = await VoiceEncoder.create(opus);
  expect(Math.abs(likeness.indexOf(Math.max(...likeness)) - encoder.lookaheadFrames)).toBeLessThan(4);
  encoder.free();
});

test("DTX leaves most of a silence unsent, and nothing of speech", async () => {
  const audio = new Float32Array(4 * RATE);
  audio.set(speech);
  const packets = await encodeSpurt(audio, { dtx: true });
  expect(packets.filter(({ position }) => position < 2 * RATE)).toHaveLength(100);
  expect(packets.length).toBeLessThan(125);
});

test("the length of a packet can change from one to the next, and a bad setting changes nothing", async () => {
  const encoder = await VoiceEncoder.create(opus);
  for (const framesPerPacket of [3, 1, 2]) {
    encoder.configure({ framesPerPacket });
    expect(() => encoder.configure({ framesPerPacket: 4 })).toThrow(/opus\.framesPerPacket/);
    const packet = encoder.encode(speech.subarray(0, encoder.packetFrames));
    expect(packet && packetFrames(packet)).toBe(framesPerPacket * FRAME);
  }
  encoder.free();
});

test.each([
  [{ bitrate: 100 }, /opus\.bitrate/],
  [{ bandwidth: "huge" }, /opus\.bandwidth/],
  [{ frameSeconds: 0.01, framesPerPacket: 3 }, /opus\.framesPerPacket/],
  [{ fec: 1 }, /opus\.fec/],
  [{ bitRate: 32000 }, /bitRate/],
])("%j is refused by name", (options, message) => {
  expect(() => checkEncoderOptions("opus", options as EncoderOptions)).toThrow(message);
});
