import * as opus from "libopus-wasm";
import { expect, onTestFinished, test, vi } from "vitest";
import { createPipeEnds } from "../../../src/protocol/pipe.ts";
import { Profile } from "../../../src/voip/chat/thread/environment.ts";
import { Sending } from "../../../src/voip/chat/thread/sending.ts";
import { VoiceEncoder } from "../../../src/voip/codec/encoder.ts";
import { Hub } from "../../../src/voip/microphone/hub.ts";
import { intentOf, speakSettings } from "../../../src/voip/send/options.ts";
import { RATE, sine } from "../../support/signals.ts";

/** A player with an open microphone, on a thread where each packet takes 10 ms and the wall clock stands still. */
async function slowThread() {
  let now = 0;
  const date = Date.now();
  const clocks = [
    vi.spyOn(performance, "now").mockImplementation(() => now),
    vi.spyOn(Date, "now").mockReturnValue(date),
  ];
  const hub = new Hub(() => {});
  const rig = { packets: [], calls: [], turn: 0 };
  const afterCalls = (run) =>
    setImmediate(() => {
      rig.turn++;
      for (const call of rig.calls.splice(0)) call();
      run();
    });
  const context = { profile: new Profile(false), whileLoading: (loading) => loading, afterCalls };
  const settings = speakSettings({ transmit: "open", processing: false });
  const onPacket = ({ position, last }) => {
    now += 10;
    rig.packets.push({ seconds: position / RATE, turn: rig.turn, last });
  };
  const sending = new Sending(context, await VoiceEncoder.create(opus), settings, { onPacket, onSpeaking() {} });
  onTestFinished(() => {
    sending.close();
    hub.close();
    for (const clock of clocks) clock.mockRestore();
  });
  const [end, { port, ...rings }] = createPipeEnds({ forth: 2 ** 17, back: 2 ** 8 });
  hub.addReader(0, end, 10);
  hub.start(RATE);
  await sending.prepare();
  sending.readMicrophone({ port, rings });
  /** `ago` is when the device delivered it, in milliseconds before now. */
  const deliver = (seconds: number, ago: number) => hub.write(sine(400, seconds), date - ago);
  const mute = (ago: number) =>
    rig.calls.push(() => sending.configure(settings, intentOf({ ...settings, transmit: "off" }), date - ago));
  const sent = (count: number) => vi.waitUntil(() => rig.packets.length >= count, { timeout: 30_000 });
  const stall = (milliseconds: number) => {
    now += milliseconds;
    sending.tick();
  };
  return Object.assign(rig, { stall, deliver, mute, sent });
}

test("a backlog is sent in short turns, between which the thread can play the others", async () => {
  const rig = await slowThread();
  rig.deliver(0.4, 0);
  await rig.sent(20);
  expect(new Set(rig.packets.map(({ turn }) => turn)).size).toBe(20);
});

test("a backlog that outlasts the wait for a source that has stopped stays one talk spurt", async () => {
  const rig = await slowThread();
  rig.deliver(0.4, 0);
  rig.calls.push(() => rig.calls.push(() => rig.stall(600)));
  await rig.sent(20);
  expect(rig.packets.filter(({ last }) => last)).toEqual([]);
  rig.stall(600);
  expect(rig.packets.at(-1).last).toBe(true);
});

test("a stale backlog is skipped, and the position counts it", async () => {
  const rig = await slowThread();
  rig.deliver(1, 1500);
  await vi.waitUntil(() => rig.turn > 0, { timeout: 30_000 });
  rig.deliver(0.1, 0);
  await rig.sent(5);
  expect(rig.packets[0].seconds).toBeCloseTo(1, 3);
});

test("a mute that has not been read yet holds for the audio that was captured after it", async () => {
  const rig = await slowThread();
  rig.deliver(0.1, 600);
  rig.mute(595);
  rig.deliver(0.5, 100);
  await rig.sent(6);
  await vi.waitUntil(() => rig.turn > 6, { timeout: 30_000 });
  // The last is the fade.
  expect(rig.packets.map(({ seconds }) => seconds)).toEqual([0, 0.02, 0.04, 0.06, 0.08, 0.1]);
});
