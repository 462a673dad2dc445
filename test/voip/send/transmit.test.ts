import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { packetFrames } from "../../../src/voip/codec/packet.ts";
import { CLICK_LIMIT, fitTone, noise, peak, RATE, sine, worstSecondDifference } from "../../support/signals.ts";
import { atLevel, between, joined, silence } from "./recordings.ts";
import { heard, openRig } from "./rig.ts";
import { NOISE_DELAY, ONLY_NOISE } from "./speech-scene.ts";

const tone = (seconds: number) => sine(400, seconds, { amplitude: 0.2 });
const sentSeconds = (packets) => packets.reduce((sum, { opus }) => sum + packetFrames(opus), 0) / RATE;
const endOf = (packet) => packet.position + packetFrames(packet.opus);

describe("an open microphone with no processing", () => {
  test("sends a packet on its last sample, and codes the samples as they came", async () => {
    const rig = await openRig({ transmit: "open" });
    const input = noise(1920);
    rig.capture(input.subarray(0, 1919), { chunk: 1 });
    expect(rig.packets).toMatchObject([{ sequence: 0, position: 0, first: true, last: false }]);
    expect(rig.packets[0].sentAt).toBeCloseTo(0.02, 6);
    rig.capture(input.subarray(1919));
    expect(rig.packets[1]).toMatchObject({ sequence: 1, position: 960, first: false });
    expect(rig.encoded().subarray(480)).toEqual(input.subarray(480));
  });

  test.each([8000, 16000, 44100, 96000])("keeps a tone's pitch and level from %i Hz", async (rate) => {
    const rig = await openRig({ transmit: "open" });
    rig.capture(sine(1000, 0.5, { rate }), { rate, chunk: 333 });
    const { amplitude, residual } = fitTone(between(rig.processed(), 0.05), 1000);
    expect(amplitude).toBeCloseTo(0.5, 2);
    expect(residual).toBeLessThan(0.0005);
  });

  test("reports its RMS level, in packets too", async () => {
    const rig = await openRig({ transmit: "open" });
    rig.capture(tone(0.2));
    expect(rig.sender.level).toBeCloseTo(0.2 / Math.SQRT2, 3);
    expect(rig.packets.at(-1).amplitude).toBeCloseTo(0.2 / Math.SQRT2, 3);
  });

  test.each([1, 2, 3])("flushes its last samples with %i frames a packet", async (framesPerPacket) => {
    const rig = await openRig({ transmit: "open", opus: { framesPerPacket, bitrate: 96000 } });
    rig.capture(tone(0.2475));
    rig.sender.close();
    expect(rig.packets.at(-1).last).toBe(true);
    expect(between(rig.encoded(), 0.01, 0.2475)).toEqual(between(tone(0.2475), 0.01));
    expect(fitTone(between(await heard(rig.packets), 0.2425, 0.2475), 400).amplitude).toBeGreaterThan(0.17);
  });
});

describe("push-to-talk", () => {
  test("sends from the pre-roll to the end of the hold", async () => {
    const rig = await openRig({ transmit: "push", preRoll: 0.06, pushHold: 0.2 });
    for (const pushed of [false, true, false]) {
      rig.push(pushed);
      rig.capture(tone(0.5));
    }
    expect(rig.packets[0].position / RATE).toBe(0.44);
    expect(endOf(rig.packets.at(-1)) / RATE).toBe(1.22);
    expect(rig.changes.map(({ speaking }) => speaking)).toEqual([true, false]);
  });

  test("leaves silence out of the pre-roll", async () => {
    const rig = await openRig({ transmit: "push" });
    rig.capture(silence(0.5));
    rig.push(true);
    rig.capture(tone(0.1));
    expect(rig.packets[0].position / RATE).toBe(0.5);
  });

  test("waits for what the processing still holds when the key is let go", async () => {
    const rig = await openRig({ transmit: "push", pushHold: 0, processing: ONLY_NOISE });
    rig.push(true);
    rig.capture(tone(0.2));
    rig.push(false);
    rig.capture(tone(0.2));
    const end = 0.2 * RATE + NOISE_DELAY;
    expect(rig.encoded().subarray(480, end)).toEqual(rig.processed().subarray(480, end));
  });
});

describe("speech detection with no processing", () => {
  test.each([0, 0.3, 1])("holds for %f s", async (hold) => {
    const rig = await openRig({ hold });
    rig.capture(joined(silence(0.2), tone(0.3), silence(1.2)));
    expect(rig.changes.map(({ speaking }) => speaking)).toEqual([true, false]);
    expect(rig.changes[0].at).toBeCloseTo(0.23, 5);
    expect(Math.abs(rig.changes[1].at - 0.52 - hold)).toBeLessThan(0.011);
    expect(rig.packets[0].position / RATE).toBe(0.19);
  });

  test("ignores a click, and sound under the threshold", async () => {
    const rig = await openRig({ speechThresholdDb: -30 });
    rig.capture(joined(silence(0.2), noise(200), silence(0.2), atLevel(tone(0.3), -32)));
    expect(rig.packets).toEqual([]);
    rig.capture(atLevel(tone(0.1), -28));
    expect(rig.sender.speaking).toBe(true);
  });

  test("ignores steady noise, even after a loss of capture or a flush", async () => {
    const rig = await openRig();
    for (const interrupt of [
      () => {},
      () => rig.sender.skip(0.09),
      () => rig.sender.skip(0.6),
      () => rig.sender.flush(),
    ]) {
      interrupt();
      rig.capture(atLevel(noise(RATE / 2 + 100), -42));
    }
    expect(rig.packets).toEqual([]);
  });
});

describe("with transmission off", () => {
  test.each([false, true])("nothing is sent, and alwaysReportSpeaking is %s", async (alwaysReportSpeaking) => {
    const rig = await openRig({ transmit: "off", alwaysReportSpeaking });
    rig.push(true);
    rig.capture(tone(0.3));
    expect(rig.packets).toEqual([]);
    expect(rig.sender.speaking).toBe(alwaysReportSpeaking);
    expect(rig.sender.level).toBeGreaterThan(0.1);
  });

  test.each(["open", "speech", "push"] as const)("nothing said gets out after a change to %s", async (transmit) => {
    const rig = await openRig({ transmit: "off", preRoll: 0.3, processing: ONLY_NOISE });
    rig.push(true);
    rig.capture(sine(200, 0.3));
    await rig.change({ transmit });
    rig.capture(sine(200, 0.3));
    expect(rig.packets[0].position).toBe(0.3 * RATE + NOISE_DELAY);
  });

  test("a fed level drives the speaking state with no microphone", async () => {
    const rig = await openRig({ transmit: "off", alwaysReportSpeaking: true });
    for (const level of [0.3, 0.4, 0, 0.5]) rig.sender.feedLevel(level);
    expect(rig.sender.level).toBe(0.5);
    rig.sender.close();
    expect(rig.changes.map(({ speaking }) => speaking)).toEqual([true, false, true, false]);
  });
});

test("a fed level stands in for the microphone's, with the hold, until it is withdrawn", async () => {
  const rig = await openRig({ transmit: "open" });
  rig.sender.feedLevel(0.7);
  rig.capture(silence(0.1));
  expect(rig.packets.at(-1).amplitude).toBe(0.7);
  rig.sender.feedLevel(0);
  rig.capture(tone(0.5));
  expect(rig.changes.map(({ at }) => at.toFixed(2))).toEqual(["0.01", "0.41"]);
  rig.sender.feedLevel(undefined);
  expect(rig.sender.speaking).toBe(true);
});

test.each([0.05, 0.5, 30])("%f s of lost capture moves the position on by as much", async (seconds) => {
  const rig = await openRig({ transmit: "open" });
  rig.capture(tone(0.2));
  rig.sender.skip(seconds);
  rig.capture(tone(0.2));
  const output = await heard(rig.packets);
  expect(peak(between(output, 0.185 + seconds, 0.195 + seconds))).toBeLessThan(0.01);
  expect(peak(between(output, 0.21 + seconds, 0.215 + seconds))).toBeGreaterThan(0.15);
  expect(rig.packets.filter(({ first }) => first).length).toBe(seconds > 0.1 ? 2 : 1);
});

test("bad samples do no harm, and a closed sender ignores calls", async () => {
  const rig = await openRig({ transmit: "open", processing: true });
  const { sender } = rig;
  const junk = tone(0.1).fill(Number.NaN, 100, 200).fill(1e30, 300, 400).fill(Number.NEGATIVE_INFINITY, 500, 600);
  rig.capture(junk);
  sender.reference(junk, RATE);
  rig.capture(tone(0.2));
  expect(peak(rig.processed())).toBeLessThanOrEqual(1);
  sender.close();
  const sent = rig.packets.length;
  rig.capture(tone(0.1));
  await rig.change({ opus: { bitrate: 8000 } });
  sender.close();
  expect(rig.packets.length).toBe(sent);
});

test("whatever is done and whenever, spurts are well formed and have no click", async () => {
  const action = fc.oneof(
    fc.record({ pushed: fc.boolean() }),
    fc.record({ lost: fc.constantFrom(0.001, 0.03, 0.2) }),
    fc.record({ rate: fc.constantFrom(16000, 44100, 48000) }),
    fc.constant({ flush: true }),
    fc.record({
      options: fc.record({
        transmit: fc.constantFrom("push", "open", "speech", "off"),
        pushHold: fc.constantFrom(0, 0.05),
        preRoll: fc.constantFrom(0, 0.1),
        processing: fc.record({ automaticGain: fc.boolean() }),
        opus: fc.record({ framesPerPacket: fc.integer({ min: 1, max: 3 }), bitrate: fc.constantFrom(8000, 32000) }),
      }),
    }),
  );
  const script = fc.array(fc.tuple(action, fc.integer({ min: 1, max: 2000 })), { minLength: 20, maxLength: 30 });
  const holds = async (steps) => {
    const rig = await openRig({ transmit: "open" });
    let [rate, time] = [RATE, 0];
    for (const [action, frames] of steps) {
      if ("pushed" in action) rig.push(action.pushed);
      if (action.lost) rig.sender.skip(action.lost);
      if (action.flush) rig.sender.flush();
      if (action.options) await rig.change(action.options);
      rate = action.rate ?? rate;
      time += action.lost ?? 0;
      rig.capture(sine(100, frames / rate, { rate, phase: 200 * Math.PI * time }), { rate });
      time += frames / rate;
    }
    rig.sender.close();
    expect(worstSecondDifference(rig.encoded())).toBeLessThan(CLICK_LIMIT);
    for (const [i, packet] of rig.packets.entries()) {
      const before = rig.packets[i - 1];
      expect(packet).toMatchObject({ sequence: i, first: before?.last ?? true });
      if (!packet.first) expect(packet.position).toBe(endOf(before));
      else if (before) expect(packet.position).toBeGreaterThanOrEqual(endOf(before));
    }
    expect(rig.packets.at(-1)?.last).not.toBe(false);
    expect(rig.changes.every(({ speaking }, i) => speaking === (i % 2 === 0))).toBe(true);
  };
  await fc.assert(fc.asyncProperty(script, holds), { seed: 7, numRuns: 40 });
});

test("a rattling key never sends much more audio than time has passed", async () => {
  const rig = await openRig({ transmit: "push", pushHold: 0 });
  for (let i = 0; i < 300; i++) {
    rig.push(i % 2 === 0);
    rig.capture(tone(0.01));
  }
  expect(sentSeconds(rig.packets)).toBeGreaterThan(2);
  expect(endOf(rig.packets.at(-1)) / RATE).toBeLessThan(3.15);
});
