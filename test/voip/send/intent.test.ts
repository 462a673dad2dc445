import fc from "fast-check";
import * as opus from "libopus-wasm";
import { expect, test } from "vitest";
import { type Intent, IntentTimeline } from "../../../src/voip/send/intent.ts";
import { intentOf } from "../../../src/voip/send/options.ts";
import { noise, RATE, rms, sine } from "../../support/signals.ts";
import { silence } from "./recordings.ts";
import { openRig } from "./rig.ts";
import { ONLY_NOISE } from "./speech-scene.ts";

const OPEN: Intent = { transmit: "open", pushed: false, pushedKeys: [], channels: "all", proximity: true };
const OFF: Intent = { ...OPEN, transmit: "off" };
const RADIO = { channels: ["red"], proximity: false };

const listenersOf = ({ channels, proximity }) => [
  ...(channels === "all" ? ["red", "blue"] : channels),
  ...(proximity ? ["near"] : []),
];

test("however late the threads are, each sample goes only where it was addressed, and on time little is lost", async () => {
  const audience = { channels: fc.constantFrom("all", [], ["red"], ["blue"]), proximity: fc.boolean() };
  const intents = fc.record({
    transmit: fc.constantFrom("open", "push", "push", "off"),
    pushed: fc.boolean(),
    down: fc.subarray(["one", "two"]),
    keys: fc.record({ one: fc.record(audience), two: fc.record(audience) }),
    ...audience,
  });
  const periods = fc.array(fc.tuple(intents, fc.integer({ min: 1, max: 300 })), { minLength: 8, maxLength: 12 });
  const stall = fc.tuple(fc.nat(1000), fc.constantFrom(0, 0, 70, 900));
  const holds = async (script, [stalledAt, stalledFor], framesPerPacket: number) => {
    const rig = await openRig({ preRoll: 0, opus: { framesPerPacket } });
    const timeline = new IntentTimeline(OFF);
    // Each period has a sample value of its own, which no fade makes.
    const marks = script.map((_, index) => Math.fround(Math.sin(index + 1) / 2));
    const microphone = script.flatMap(([, milliseconds], index) => Array(48 * milliseconds).fill(marks[index]));
    // The voip thread has had every order before it gets to the audio.
    for (const [index, [intent]] of script.entries())
      timeline.change(intentOf(intent, intent.pushed, intent.down), microphone.indexOf(marks[index]) / 48);
    for (let end = 7; 48 * end <= microphone.length; end += 7) {
      const deliveredAt = end > stalledAt ? Math.max(end, stalledAt + stalledFor) : end;
      const chunk = Float32Array.from(microphone.slice(48 * (end - 7), 48 * end));
      rig.sender.capture(chunk, RATE, timeline.next(7, deliveredAt));
    }
    rig.sender.close();
    for (const [index, [intent, milliseconds]] of script.entries()) {
      const addressed = intent.transmit === "off" ? [] : intent.down.map((name) => intent.keys[name]);
      if (intent.transmit === "open" || (intent.transmit === "push" && intent.pushed)) addressed.push(intent);
      const isOpen = addressed.length > 0;
      const allowed = [...new Set(addressed.flatMap(listenersOf))];
      const holding = rig.packets.filter(({ samples }) => samples.includes(marks[index]));
      const withFecCopy = rig.packets.filter(
        (_, at) => holding.includes(rig.packets[at - 1]) && !rig.packets[at].first,
      );
      if (!isOpen) expect(holding).toEqual([]);
      for (const { audience } of [...holding, ...withFecCopy])
        expect(allowed).toEqual(expect.arrayContaining(listenersOf(audience)));
      const whole = holding.filter(({ audience }) => listenersOf(audience).length === allowed.length);
      if (isOpen && stalledFor === 0 && framesPerPacket === 1)
        expect(20 * whole.length).toBeGreaterThan(milliseconds - 100);
    }
  };
  await fc.assert(fc.asyncProperty(periods, stall, fc.constantFrom(1, 1, 3), holds), { seed: 1, numRuns: 40 });
});

test.each([0, 0.1])("with a pushHold of %f, the end of a radio call never reaches those nearby", async (pushHold) => {
  const rig = await openRig({ transmit: "push", pushHold, processing: ONLY_NOISE, ...RADIO });
  rig.push(true);
  rig.capture(sine(200, 0.3));
  rig.push(false);
  await rig.change({ proximity: true });
  rig.capture(sine(200, 0.3));
  expect(rig.packets.at(-1)).toMatchObject({ last: true, position: Math.round((0.32 + pushHold) * RATE) });
  expect(new Set(rig.packets.flatMap(({ audience }) => listenersOf(audience)))).toEqual(new Set(["red"]));
});

test("a new audience gets no pre-roll of what was said to the last, and no FEC data of it", async () => {
  const rig = await openRig({ transmit: "push", ...RADIO });
  rig.push(true);
  rig.capture(noise(0.3 * RATE).map((x, i) => 0.1 * x + 0.3 * Math.sin(i / 30)));
  rig.sender.flush();
  rig.push(false);
  rig.capture(sine(200, 0.1));
  const before = rig.packets.length;
  await rig.change({ channels: ["blue"] });
  rig.push(true);
  rig.capture(silence(0.1));
  const decoder = await opus.createDecoder({ channels: 1 });
  const packets = rig.packets.slice(before);
  expect(packets[0]).toMatchObject({ first: true, audience: { channels: ["blue"] } });
  expect(rms(decoder.decodeFloat(packets[0].opus, { decodeFec: true, frameSize: 960 }))).toBeLessThan(0.001);
  for (const { samples } of packets) expect(rms(samples)).toBe(0);
  decoder.free();
});

test("audio that follows a gap in the device counts as fresh again within a second", () => {
  const timeline = new IntentTimeline(OFF);
  timeline.next(10, 10);
  timeline.change(OPEN, 60_000);
  const modes = Array.from({ length: 100 }, (_, chunk) => timeline.next(10, 60_020 + 10 * chunk).transmit);
  expect([modes[0], modes.at(-1)]).toEqual(["off", "open"]);
});

test("a clock that is set back does not undo a mute", () => {
  const timeline = new IntentTimeline(OPEN);
  timeline.change(OFF, Date.now() + 3_600_000);
  expect(timeline.next(10, Date.now() + 1000).transmit).toBe("off");
});

const KEYS = { near: { proximity: true }, squad: { channels: ["red"] } };

/** Holds each set of keys for so many seconds of sound. Gives each run of packets as its listeners and its length in seconds. */
async function runsOf(options: object, script: [keys: string[], seconds: number, amplitude?: number][]) {
  const rig = await openRig({ keys: KEYS, ...options });
  for (const [keys, seconds, amplitude] of script) {
    rig.pushKeys(...keys);
    rig.capture(sine(200, seconds, { amplitude }));
  }
  rig.sender.close();
  const runs = [];
  for (const { audience } of rig.packets) {
    const listeners = listenersOf(audience).join("+");
    if (listeners !== runs.at(-1)?.[0]) runs.push([listeners, 0]);
    runs.at(-1)[1] += 0.02;
  }
  return runs;
}
const about = (seconds: number) => expect.closeTo(seconds, 1);

test("each key reaches its own, two reach both, the first has a pre-roll, and with none down nothing is sent", async () => {
  const runs = await runsOf({}, [
    [[], 1],
    [["near"], 1],
    [["near", "squad"], 1],
    [["squad"], 1],
    [[], 1],
  ]);
  expect(runs).toEqual([
    ["near", about(1.12)],
    ["red+near", about(0.98)],
    ["red", about(1.02)],
  ]);
});

test("a key's hold goes on beside another key, and is cut short by the next press", async () => {
  const runs = await runsOf({ pushHold: 0.5 }, [
    [["near", "squad"], 1],
    [["squad"], 1],
    [[], 0.2],
    [["near"], 1],
  ]);
  expect(runs.filter(([listeners]) => listeners)).toEqual([
    ["red+near", about(1.5)],
    ["red", about(0.7)],
    ["near", about(1.02)],
  ]);
});

test("what trails one key is no pre-roll of another, but is of the same", async () => {
  const runs = await runsOf({ preRoll: 0.3 }, [
    [["squad"], 1],
    [[], 0.25],
    [["near"], 1],
    [[], 0.25],
    [["near"], 1],
  ]);
  expect(runs).toEqual([
    ["red", about(1.02)],
    ["near", about(2.29)],
  ]);
});

test('a radio key works beside "speech", and not with "off"', async () => {
  const script = [
    [[], 1, 0],
    [["squad"], 0.5, 0],
    [["squad"], 0.5],
    [[], 1],
  ];
  expect(await runsOf({ transmit: "speech", channels: [] }, script)).toEqual([
    ["red+near", about(1)],
    ["near", about(1.02)],
  ]);
  expect(await runsOf({ transmit: "off" }, script)).toEqual([]);
});
