import fc from "fast-check";
import * as opus from "libopus-wasm";
import { expect, test } from "vitest";
import { encodeSpurt } from "../../../bench/jitter/speech.ts";
import { packetFrames, recoverableFrames } from "../../../src/voip/codec/packet.ts";
import { maxDifference } from "../../support/signals.ts";
import { vowels } from "../receive/talk.ts";

const speech = vowels(1);

test("a packet has frames exactly when libopus decodes it, and as many", async () => {
  const decoder = await opus.createDecoder({ channels: 1 });
  const decodedFrames = (packet: Uint8Array) => {
    try {
      return decoder.decodeFloat(packet).length;
    } catch {
      return 0;
    }
  };
  // Small counts and lengths, with and without the flags for padding and varying sizes, and the escapes for long ones.
  const headerByte = fc.oneof(
    fc.nat(6),
    fc.constantFrom(0x41, 0x43, 0x82, 0x83, 0xc2, 251, 252, 254, 255),
    fc.nat(255),
  );
  const bodyBytes = fc.oneof(fc.nat(20), fc.nat(600), fc.integer({ min: 1268, max: 1280 }));
  const verdicts = { valid: 0, invalid: 0 };
  fc.assert(
    fc.property(fc.nat(255), fc.array(headerByte, { maxLength: 4 }), bodyBytes, (toc, header, bytes) => {
      const packet = new Uint8Array(1 + header.length + bytes);
      packet.set([toc, ...header]);
      const frames = packetFrames(packet);
      verdicts[frames > 0 ? "valid" : "invalid"]++;
      expect(frames).toBe(decodedFrames(packet));
    }),
    { seed: 1, numRuns: 3000 },
  );
  expect(Math.min(verdicts.valid, verdicts.invalid)).toBeGreaterThan(500);
  expect(packetFrames(new Uint8Array(0))).toBe(0);
  decoder.free();
});

test.each([
  [{}, 960],
  [{ frameSeconds: 0.01 }, 480],
  [{ framesPerPacket: 2 }, 960],
  [{ framesPerPacket: 3, bandwidth: "wide" as const }, 2880],
])("with %j, FEC data is reported exactly where libopus makes use of the payload", async (options, frames) => {
  const packets = await encodeSpurt(speech, options);
  const recover = (decoder: opus.OpusDecoderHandle, packet: Uint8Array) =>
    decoder.decodeFloat(packet, { decodeFec: true, frameSize: frames });
  let found = 0;
  for (let lost = 2; lost < packets.length - 1; lost++) {
    const decoders = [await opus.createDecoder({ channels: 1 }), await opus.createDecoder({ channels: 1 })];
    for (const decoder of decoders) decoder.decodeFloat(packets[lost - 1].opus);
    const next = packets[lost + 1].opus;
    const recovered = recover(decoders[0], next);
    const differs = maxDifference(recovered, recover(decoders[1], Uint8Array.of(next[0] & 0xfc, 0, 0, 0))) > 0;
    expect(recoverableFrames(next)).toBe(differs ? frames : 0);
    if (differs) found++;
    for (const decoder of decoders) decoder.free();
  }
  expect(found).toBeGreaterThan(packets.length / 2);
});

test("there is no FEC data where it is off, in an empty packet, or in one that is malformed", async () => {
  const packets = (await encodeSpurt(speech, { fec: false })).map((packet) => packet.opus);
  const others = [Uint8Array.of(0x78), Uint8Array.of(0x78, 0xff), Uint8Array.of(0x79, 0xff, 0xff, 0xff)];
  expect(new Set([...packets, ...others].map(recoverableFrames))).toEqual(new Set([0]));
});
