import fc from "fast-check";
import { expect, test } from "vitest";
import { network } from "../../../bench/jitter/network.ts";
import { meanDelay, simulate } from "../../../bench/jitter/simulate.ts";
import { encodeSpurt, type SentPacket } from "../../../bench/jitter/speech.ts";
import { peak, RATE } from "../../support/signals.ts";
import { FRAME, losing, momentAt, perfect, vowels, WHOLE } from "./talk.ts";

const packets = await encodeSpurt(vowels(4));
const later = (seconds: number) => packets.map((packet) => ({ ...packet, sentAt: packet.sentAt + seconds }));
const changed = (change: (packet: SentPacket, index: number) => Partial<SentPacket> | false) =>
  packets.map((packet, index) => ({ ...packet, ...change(packet, index) }));

test.each([
  [10, 0.5],
  [150, 0],
  [150, 30],
])("a sender that begins again from 0 after %i packets and %f s is heard whole", async (count, pause) => {
  const call = await simulate([...packets.slice(0, count), ...later(count / 50 + pause)], perfect);
  expect(call.counters).toMatchObject({ decodedFrames: (count + 200) * FRAME, latePackets: 0, underruns: 0 });
  expect(meanDelay(call, count / 50 + pause + 0.5)).toBeLessThan(0.02);
});

test("if the first packet of the new start is lost, only one more is", async () => {
  const call = await simulate([...packets.slice(0, 30), ...later(1.5)], losing(30));
  expect(call.counters.decodedFrames).toBe((30 + 198) * FRAME);
});

test("a straggler after the end of a spurt is not played", async () => {
  const call = await simulate(packets, (_, index) => (index === 190 ? 1 : 0));
  expect(call.counters).toMatchObject({ latePackets: 1, decodedFrames: 199 * FRAME });
});

test.each<[string, Parameters<typeof changed>[0]]>([
  ["one position is an hour ahead", ({ position }, i) => i === 99 && { position: position + 3600 * RATE }],
  ["one position is 0", (_, i) => i === 99 && { position: 0 }],
  ["positions leap ahead for good", ({ position }, i) => i >= 99 && { position: position + 2 ** 50 }],
  ["positions never move", () => ({ position: 7 })],
  ["positions wrap at 32 bits", ({ position }) => ({ position: (position + 2 ** 32 - RATE) % 2 ** 32 })],
  ["one sequence is far ahead", (_, i) => i === 99 && { sequence: 2 ** 40 }],
  ["one sequence is a little ahead", (_, i) => i === 99 && { sequence: 129 }],
  ["sequences wrap at 16 bits", ({ sequence }) => ({ sequence: (sequence + 65500) % 65536 })],
])("nothing is missed and no delay is added when %s", async (_, change) => {
  const call = await simulate(changed(change), perfect);
  expect(call.counters).toMatchObject({ ...WHOLE, decodedFrames: 4 * RATE });
  expect(meanDelay(call, 2)).toBeLessThan(0.02);
});

test("positions that stand still through a pause, as when capture stops, are no stall", async () => {
  const paused = changed(({ sentAt }, i) => i >= 99 && { last: i % 100 === 99, sentAt: sentAt + (i > 99 ? 5 : 0) });
  const call = await simulate(paused, perfect);
  expect(call.counters).toMatchObject({ ...WHOLE, decodedFrames: 4 * RATE });
  expect(meanDelay(call, 7)).toBeLessThan(0.02);
});

test("a packet that is not Opus, or has no numbers, is counted and treated as lost", async () => {
  const faults: Record<number, Partial<SentPacket>> = {
    20: { opus: new Uint8Array(0) },
    37: { opus: Uint8Array.of(0x79, 1, 2, 3) },
    54: { position: Number.NaN },
    71: { sequence: Number.POSITIVE_INFINITY },
  };
  const call = await simulate(
    changed((_, index) => faults[index] ?? false),
    perfect,
  );
  expect(call.counters).toMatchObject({ invalidPackets: 4, decodedFrames: 196 * FRAME });
  expect(call.counters.recoveredFrames).toBeGreaterThanOrEqual(3 * FRAME);
});

test("a sender at twice the speed cannot build up delay", async () => {
  const call = await simulate(
    changed(({ sentAt }) => ({ sentAt: sentAt / 2 })),
    perfect,
  );
  expect(Math.max(...call.moments.map(({ depth }) => depth))).toBeLessThan(0.45);
});

test("after any mess the output stays bounded, and good packets are heard again", async () => {
  const number = fc.oneof(fc.nat(300), fc.nat(5 * RATE), fc.maxSafeInteger(), fc.double());
  const fault = fc.record(
    { sequence: number, position: number, first: fc.boolean(), last: fc.boolean(), opus: fc.uint8Array() },
    { requiredKeys: [] },
  );
  const mess = fc.array(fc.option(fault, { freq: 2 }), { minLength: 50, maxLength: 50 });
  await fc.assert(
    fc.asyncProperty(mess, fc.nat(), async (faults, seed) => {
      const rough = network({ jitter: 0.1, loss: 0.1 }, seed);
      const call = await simulate(
        changed((_, index) => faults[index] ?? false),
        (time, index) => (index < 50 ? rough(time, index) : 0),
      );
      expect(peak(call.audio)).toBeLessThanOrEqual(Math.SQRT2);
      expect(Object.values(call.counters).every((count) => count >= 0 && count < 1e6)).toBe(true);
      expect(momentAt(call, 3.5).decodedFrames - momentAt(call, 2.5).decodedFrames).toBeGreaterThan(0.8 * RATE);
      expect(call.moments.at(-1)).toMatchObject({ active: false, depth: 0, tag: packets[199].tag });
    }),
    { seed: 1, numRuns: 25, endOnFailure: true },
  );
});
