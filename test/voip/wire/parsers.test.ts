import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { ByteWriter, joinBytes } from "../../../src/voip/wire/bytes.ts";
import { FRAME, readPayload, writeAck, writeClose, writeSegment } from "../../../src/voip/wire/chunks.ts";
import {
  frameBytesAtMost,
  MASK_2D,
  MASK_3D,
  MASK_SPEAKER,
  readRelayedFrame,
  readTalkerFrame,
  writeRelayedFrame,
  writeTalkerFrame,
} from "../../../src/voip/wire/frames.ts";
import {
  CHALLENGE,
  REFUSAL,
  REQUEST,
  readHandshake,
  readOpening,
  writeHandshake,
  writeHello,
} from "../../../src/voip/wire/packets.ts";
import { formatTicket, parseTicket, readCredential, writeCredential } from "../../../src/voip/wire/ticket.ts";

const SEEDED = { seed: 7, numRuns: 300 };

const filled = (length: number) => new Uint8Array(length).fill(length);
const count = fc.oneof(fc.nat(300), fc.integer({ min: 0, max: 2 ** 49 - 1 }));
const number = fc.oneof(fc.nat(15), fc.integer({ min: 0, max: 2 ** 32 - 1 }));
const numbers = fc.array(number, { maxLength: 16 });
const metres = fc.float({ noNaN: true, noDefaultInfinity: true });
const speech = {
  sequence: count,
  samplePosition: count,
  first: fc.boolean(),
  last: fc.boolean(),
  amplitude: fc.constantFrom(0, 1),
  opus: fc.integer({ min: 1, max: 960 }).map(filled),
};

function written(write: (writer: ByteWriter) => void) {
  const writer = new ByteWriter(1200);
  write(writer);
  return writer.written();
}

const talkerPayload = (frame) =>
  joinBytes(
    Uint8Array.of(FRAME),
    written((writer) => writeTalkerFrame(writer, frame)),
  );
const relayedPayload = (frame) =>
  joinBytes(
    Uint8Array.of(FRAME),
    written((writer) => writeRelayedFrame(writer, frame.talker, frame, frame)),
  );

const SPEECH = {
  sequence: 300,
  samplePosition: 960,
  first: true,
  last: false,
  amplitude: 0.1,
  opus: Uint8Array.of(7, 8),
};
const TALKED = { ...SPEECH, channels: [2], proximity: true };
const RELAYED = { ...SPEECH, talker: 5, mask: 7, channels: [2], loudspeakers: [1], position: { x: 1, y: 2, z: 3 } };
const CREDENTIAL = { key: filled(32), token: filled(60) };
const TICKET = { player: "ann", urls: ["udp://host:1"], expiresAt: 5, credential: CREDENTIAL };

describe("frames", () => {
  test("have the documented layout", () => {
    expect([...talkerPayload(TALKED)]).toEqual([1, 0x48, 0xac, 2, 0xc0, 7, 40, 2, 7, 8, 1, 2]);
    expect(Buffer.from(relayedPayload(RELAYED)).toString("hex")).toBe(
      "01052fac02c0072802070801020101" + "3f800000" + "40000000" + "40400000",
    );
  });

  test("of a talker come back as they went, within their bound", () => {
    const frames = fc.record({ ...speech, channels: fc.option(numbers, { nil: undefined }), proximity: fc.boolean() });
    const property = fc.property(frames, (frame) => {
      const payload = talkerPayload(frame);
      expect(readPayload(payload, readTalkerFrame).frames).toEqual([frame]);
      expect(payload.length - 1).toBeLessThanOrEqual(frameBytesAtMost(frame, frame.channels?.length ?? 0));
    });
    fc.assert(property, { ...SEEDED, numRuns: 100 });
  });

  test("for a listener carry only what their mask calls for, within their bound", () => {
    const position = fc.record({ x: metres, y: metres, z: metres });
    const routes = { mask: fc.integer({ min: 1, max: 7 }), channels: numbers, loudspeakers: numbers, position };
    const property = fc.property(fc.record({ ...speech, ...routes, talker: number }), (frame) => {
      const channels = frame.mask & MASK_2D ? frame.channels : [];
      const loudspeakers = frame.mask & MASK_SPEAKER ? frame.loudspeakers : [];
      const expected = {
        ...frame,
        channels,
        loudspeakers,
        position: frame.mask & MASK_3D ? frame.position : undefined,
      };
      const payload = relayedPayload(frame);
      expect(readPayload(payload, readRelayedFrame).frames).toEqual([expected]);
      expect(payload.length - 1).toBeLessThanOrEqual(frameBytesAtMost(frame, channels.length + loudspeakers.length));
    });
    fc.assert(property, { ...SEEDED, numRuns: 100 });
  });

  test("keep their amplitude to a quarter of a decibel", () => {
    const property = fc.property(fc.double({ min: 1e-6, max: 1, noNaN: true }), (amplitude) => {
      const [frame] = readPayload(talkerPayload({ ...TALKED, amplitude }), readTalkerFrame).frames;
      return Math.abs(20 * Math.log10(frame.amplitude / amplitude)) <= 0.2501;
    });
    fc.assert(property, SEEDED);
  });

  test("of a talker cannot carry a mask, and a listener's cannot lack one or be nowhere", () => {
    const masked = talkerPayload(TALKED);
    masked[1] |= MASK_2D;
    expect(readPayload(masked, readTalkerFrame)).toBeUndefined();
    for (const fault of [{ mask: 0 }, { position: { x: Number.NaN, y: 0, z: 0 } }]) {
      expect(readPayload(relayedPayload({ ...RELAYED, ...fault }), readRelayedFrame)).toBeUndefined();
    }
  });
});

/** Random bytes, and a good sample with bytes changed, cut off or added, which reaches deeper. */
function junkLike(good: Uint8Array) {
  const edits = fc.array(fc.tuple(fc.nat(good.length - 1), fc.nat(255)), { maxLength: 3 });
  const end = fc.option(fc.nat(good.length), { nil: undefined, freq: 2 });
  const damaged = fc.tuple(edits, end, fc.uint8Array({ maxLength: 1 })).map(([changes, length, tail]) => {
    const bytes = good.slice();
    for (const [index, value] of changes) bytes[index] = value;
    return joinBytes(bytes.subarray(0, length), tail);
  });
  return fc.oneof(fc.uint8Array({ size: "medium" }), damaged);
}

describe("junk", () => {
  const nonce = filled(16);
  const body = writeHandshake(REQUEST, nonce, { cookie: nonce, clientKey: filled(65), attempt: 1, token: filled(60) });
  const otherChunks = joinBytes(
    written((writer) => writeSegment(writer, { sequence: 1, bytes: filled(3) })),
    written((writer) => writeAck(writer, { next: 1, early: 2 ** 31 })),
    writeClose({ reason: "revoked", detail: "Bye" }),
  );
  const lengthsOf = (...fields: Uint8Array[]) => fields.map(({ length }) => length).join();
  const isSound = ({ frames, close }) => {
    for (const { opus, sequence, samplePosition } of frames) {
      expect(opus.length >= 1 && opus.length <= 960 && [sequence, samplePosition].every(Number.isSafeInteger)).toBe(
        true,
      );
    }
    return frames.every(({ mask, amplitude }) => mask !== 0 && amplitude <= 1) && (!close || Boolean(close.reason));
  };

  test.each([
    ["hello", writeHello(nonce), readOpening, (it) => it.nonce.length === 16],
    [
      "challenge",
      writeHandshake(CHALLENGE, nonce, { cookie: nonce, relayKey: filled(65) }),
      (it) => readHandshake(CHALLENGE, it),
      (it) => lengthsOf(it.cookie, it.relayKey) === "16,65",
    ],
    [
      "request",
      joinBytes(body, nonce, nonce),
      (it) => readHandshake(REQUEST, it),
      (it) => lengthsOf(it.cookie, it.clientKey, it.tokenProof, it.keyProof) === "16,65,16,16",
    ],
    [
      "refusal",
      writeHandshake(REFUSAL, nonce, { salt: nonce, sealed: filled(30) }),
      (it) => readHandshake(REFUSAL, it),
      (it) => it.salt.length === 16,
    ],
    [
      "credential",
      new TextEncoder().encode(writeCredential(CREDENTIAL)),
      (it) => readCredential(new TextDecoder().decode(it)),
      (it) => it.key.length === 32 && it.token.length > 0,
    ],
    [
      "client's payload",
      joinBytes(talkerPayload(TALKED), otherChunks),
      (it) => readPayload(it, readTalkerFrame),
      isSound,
    ],
    [
      "relay's payload",
      joinBytes(relayedPayload(RELAYED), otherChunks),
      (it) => readPayload(it, readRelayedFrame),
      isSound,
    ],
  ])("for a %s gives nothing or something sound, and never throws", (_name, good, read, holds) => {
    expect(holds(read(good))).toBe(true);
    const results = fc.sample(junkLike(good), { seed: 7, numRuns: 2000 }).map((bytes) => read(bytes));
    expect(results.filter((result) => result && !holds(result))).toEqual([]);
    expect(new Set(results.map(Boolean))).toEqual(new Set([true, false]));
  });

  test("for a ticket gives a sound one or a TypeError that does not quote it", () => {
    const good = formatTicket(TICKET);
    expect(parseTicket(` ${good}\n`)).toEqual(TICKET);
    const damaged = junkLike(Uint8Array.from(Buffer.from(good))).map((bytes) => Buffer.from(bytes).toString("latin1"));
    const wrongFacts = fc.tuple(fc.constantFrom("player", "urls", "expiresAt"), fc.jsonValue());
    const junk = fc.oneof(
      fc.anything(),
      damaged,
      wrongFacts.map(([key, value]) => formatTicket({ ...TICKET, [key]: value })),
    );
    const property = fc.property(junk, (text) => {
      try {
        const { player, urls, expiresAt } = parseTicket(text);
        return typeof player === "string" && urls.length > 0 && Number.isFinite(expiresAt);
      } catch (error) {
        return error instanceof TypeError && /^ticket /.test(error.message) && !error.message.includes(good.slice(-20));
      }
    });
    fc.assert(property, { ...SEEDED, numRuns: 1000 });
    expect(() => parseTicket(Promise.resolve(good))).toThrow(/await/);
    expect(() => parseTicket(good.replace("tutti2", "tutti1"))).toThrow(/version 1 .* speaks 2/);
  });
});
