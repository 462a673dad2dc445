import { describe, expect, test } from "vitest";
import { network } from "../../../bench/jitter/network.ts";
import { meanDelay, simulate } from "../../../bench/jitter/simulate.ts";
import { encodeSpurt, repeatSpurt } from "../../../bench/jitter/speech.ts";
import { recoverySeconds } from "../../../bench/jitter/table.ts";
import { peak, RATE, rms } from "../../support/signals.ts";
import { FRAME, heard, inSpurts, losing, momentAt, onset, perfect, vowels, WHOLE } from "./talk.ts";

const second = await encodeSpurt(vowels(2));
const talk = (seconds: number) => repeatSpurt(second, seconds, 0);
const stallsAt = (times: number[], seconds: number) => network({ stalls: times.map((at) => ({ at, seconds })) });
const threeSpurts = inSpurts(talk(7), [
  [0, 1],
  [2, 3],
  [6, 7],
]);

describe("stalls", () => {
  test("a short one loses no speech, and is caught up and forgotten", async () => {
    const call = await simulate(talk(6), stallsAt([2], 0.25));
    expect(call.counters).toMatchObject({ underruns: 1, skippedFrames: 0, decodedFrames: 6 * RATE });
    expect(call.counters.concealedFrames / RATE).toBeCloseTo(0.25, 1);
    expect(meanDelay(call, 4)).toBeLessThan(0.02);
  });

  test("a first one goes unheard if it is shorter than the least depth", async () => {
    const call = await simulate(talk(4), stallsAt([2], 0.2), { leastDepth: 0.25 });
    expect(call.counters).toMatchObject({ ...WHOLE, decodedFrames: 4 * RATE });
    expect(meanDelay(call, 0.5, 1.9)).toBeCloseTo(0.26, 1);
  });

  test("a long one fades to silence, and what has gone stale is dropped", async () => {
    const call = await simulate(talk(6), stallsAt([2], 1.5));
    expect(peak(heard(call, 2.6, 3.45))).toBe(0);
    expect(call.counters.underruns).toBe(1);
    expect(call.counters.concealedFrames / RATE).toBeCloseTo(1.5, 1);
    expect(call.counters.skippedFrames / RATE).toBeCloseTo(1.5, 1);
    expect(meanDelay(call, 3.5, 4)).toBeLessThan(0.025);
  });

  test("the delay is soon back when the burst after one takes a while to come in", async () => {
    const call = await simulate(talk(6), (time) => (time > 2 && time < 3.25 ? 3 + (time - 2) / 5 - time : 0));
    expect(recoverySeconds(call, 3, 0.1)).toBeLessThan(0.5);
  });

  test("recurring bursts are learnt from the second, and forgotten once they have stopped", async () => {
    const call = await simulate(talk(36), stallsAt([2, 6, 10, 14], 0.15));
    expect(call.counters).toMatchObject({ underruns: 2, skippedFrames: 0 });
    expect(momentAt(call, 7).concealedFrames).toBe(call.counters.concealedFrames);
    expect(meanDelay(call, 30)).toBeLessThan(0.02);
  });

  test("recurring stalls that are too long to wait out add no delay", async () => {
    expect(meanDelay(await simulate(talk(9), stallsAt([1, 3, 5], 0.8)), 6.5)).toBeLessThan(0.025);
  });

  test("a reader whose clock runs at 0.78 of real time hears the speech, and never falls a second behind", async () => {
    const call = await simulate(talk(12), perfect, { isReading: (time) => (time * 25) % 1 < 0.78 });
    expect(call.counters.playedFrames / RATE).toBeGreaterThan(0.7 * 12);
    expect(Math.max(...call.moments.map(({ depth }) => depth))).toBeLessThan(1);
  });

  test("a reader that has stopped goes on with fresh audio", async () => {
    const call = await simulate(talk(9), perfect, { isReading: (time) => time < 1 || time > 7 });
    expect(Math.max(...call.moments.map(({ depth }) => depth))).toBeLessThan(2.03);
    expect(momentAt(call, 7.1).tag).toBeGreaterThan(7 * RATE);
    expect(call.counters.decodedFrames + call.counters.skippedFrames).toBe(9 * RATE);
  });

  test("a short spurt that nobody read is not played long after", async () => {
    const spurts = inSpurts(talk(4), [
      [0, 0.2],
      [3, 4],
    ]);
    const call = await simulate(spurts, perfect, { isReading: (time) => time > 2 });
    expect(onset(call, 0)).toBeGreaterThan(3);
    expect(call.counters).toMatchObject({ skippedFrames: 0.2 * RATE, decodedFrames: RATE });
  });
});

describe("pauses", () => {
  test("those between spurts are silent, keep their length, and count as nothing", async () => {
    const call = await simulate(threeSpurts, perfect);
    expect(call.counters).toMatchObject(WHOLE);
    expect(peak(heard(call, 3.05, 6.02))).toBe(0);
    expect(onset(call, 4) - 6.02).toBeLessThan(0.008);
  });

  test("one that no flag announces is filled with the room's noise, and is no stall", async () => {
    const audio = vowels(5).map((x, i) => (i > RATE && i < 4 * RATE ? Math.sin(i * i) / 1000 : x));
    const packets = await encodeSpurt(audio, { dtx: true });
    const call = await simulate(packets, perfect);
    expect(packets.length).toBeLessThan(160);
    expect(call.counters).toMatchObject(WHOLE);
    expect(meanDelay(call, 4.2)).toBeLessThan(0.025);
    for (let time = 2; time < 3.8; time += 0.1) expect(rms(heard(call, time, time + 0.1))).toBeGreaterThan(0);
  });

  test("a lost last packet, or a lost first one, costs no more than itself", async () => {
    const call = await simulate(threeSpurts, losing(49, 100));
    expect(call.counters).toMatchObject({ underruns: 0, decodedFrames: 3 * RATE - 2 * FRAME });
    expect(call.counters.concealedFrames).toBeLessThanOrEqual(2 * FRAME);
    expect(momentAt(call, 1.7).active).toBe(false);
  });

  test("a talker who was out of range for a while is no loss to learn from", async () => {
    const call = await simulate(talk(12), (time) => (time > 1 && time < 10 ? undefined : 0));
    expect(call.counters.underruns).toBe(0);
    expect(call.counters.concealedFrames).toBeLessThanOrEqual(RATE / 2);
    expect(meanDelay(call, 10)).toBeLessThan(0.02);
  });

  test.each([0.1, 0.3])("%f s of pre-roll plays whole and at once, and is not taken for jitter", async (preRoll) => {
    const starts = [0, 3, 6, 9];
    const spans = starts.map((start) => [start, start + 2.5] as const);
    const packets = inSpurts(talk(12), spans).map((packet) => {
      const detectedAt = 3 * Math.floor(packet.position / RATE / 3) + preRoll + 0.02;
      return { ...packet, sentAt: Math.max(packet.sentAt, detectedAt) };
    });
    const call = await simulate(packets, perfect);
    expect(call.counters).toMatchObject({ ...WHOLE, decodedFrames: 10 * RATE });
    for (const start of starts) {
      expect(onset(call, start) - start - preRoll - 0.02).toBeLessThan(0.015);
      expect(meanDelay(call, start + 2, start + 2.5)).toBeLessThan(0.025);
    }
  });

  test("the jitter is remembered through one", async () => {
    const spurts = inSpurts(talk(64), [
      [0, 4],
      [60, 64],
    ]);
    const call = await simulate(spurts, network({ jitter: 0.08 }));
    expect(call.counters.concealedFrames).toBe(momentAt(call, 30).concealedFrames);
    expect(meanDelay(call, 60, 60.3)).toBeGreaterThan(0.035);
  });
});

describe("changes of route and clock", () => {
  test.each([
    [0, 0.1],
    [0, 0.7],
    [0.15, 0],
  ])("from %f s on the way to %f s, the buffer ends up as short as it was", async (before, after) => {
    const call = await simulate(talk(8), (time) => (time < 3 ? before : after));
    expect(call.counters.underruns).toBeLessThanOrEqual(2);
    expect(meanDelay(call, 6)).toBeLessThan(0.022);
  });

  test.each([1200, -1200])("ten minutes at %i ppm add no delay and lose nothing", async (ppm) => {
    // As much drift as in an hour at 200 ppm, which the benchmark plays in full, and with Opus.
    const vowel = vowels(1).subarray(0, FRAME);
    const decoder = { decode: () => vowel, recover: () => vowel, conceal: (n: number) => vowel.slice(0, n), free() {} };
    const how = { keepAudio: false, readFrames: 480, decoder };
    const call = await simulate(repeatSpurt(second, 600, ppm / 1e6), perfect, how);
    expect(call.counters).toMatchObject(WHOLE);
    expect(meanDelay(call, 500)).toBeLessThan(meanDelay(call, 0, 100) + 0.001);
    expect(call.counters.stretchedFrames / RATE).toBeCloseTo(0.72, 1);
  });
});
