import { encodeWav } from "tutti-audio";
import { oscillator } from "tutti-audio/sources";
import { createMicrophone, joinVoip } from "tutti-audio/voip";
import { describe, expect, test, vi } from "vitest";
import { audioOf, joined, point } from "../../support/mixing.ts";
import { PULSE_PROGRAMS } from "../../support/pulse.ts";
import { available, sized } from "../../support/requirements.ts";
import { noise, peak, RATE, rms } from "../../support/signals.ts";
import { gather } from "../microphone/fixtures/chunks.js";
import { playTone, plugHeadset, recorders, SINKS } from "../microphone/support.ts";
import { hear, liveMixer, until, usePulse } from "../node/support.ts";
import { amplitudeOf, CENTRE, expectTone, join, LOUD, SILENT, toneOf, useRelay, useRoom } from "./support.ts";

test("hints choose where to speak, the key when, and a fed level stands in for the microphone's", async () => {
  const routes = { "2d": { pan: -1 } };
  const { mixer, chat, hum } = await useRoom({ me: { position: point(), channels: ["other", "team"] }, routes });
  const ann = await hum("ann", 400, { channels: ["team", "secret"], position: point(1) });
  const talker = chat.talkers.get("ann");
  await expectTone(mixer, 400, [1, 1]);
  await ann.configure({ channels: ["secret", "other"] });
  await expectTone(mixer, 400, [0, 1]);
  await ann.configure({ channels: ["team"], proximity: false, opus: { bitrate: 24000 } });
  await expectTone(mixer, 400, [1, 0]);
  expect(ann.settings).toMatchObject({
    channels: ["team"],
    proximity: false,
    transmit: "open",
    opus: { bitrate: 24000 },
  });

  await ann.configure({ transmit: "push" });
  await expectTone(mixer, 400, SILENT);
  ann.pushed = true;
  ann.feedLevel(0.8);
  await expectTone(mixer, 400, [1, 0]);
  await expect.poll(() => [ann.level, talker.level]).toEqual([0.8, expect.closeTo(0.8, 1)]);

  await ann.configure({ transmit: "off" });
  await until(() => !talker.speaking);
  await ann.configure({ alwaysReportSpeaking: true });
  await until(() => talker.speaking);
  await expectTone(mixer, 400, SILENT);
  expect(() => ann.configure({ channels: "team" })).toThrow(/channels must be an array of names, or "all"/);
  expect(() => ann.configure({ ticket: "x" })).toThrow(/has no "ticket"/);
});

test.each(sized([6], [1, 2, 6]))(
  "input is sent at its own level from a mixer of %i channels, which stays silent",
  async (channels) => {
    const [relay, { mixer }] = await Promise.all([useRelay(), liveMixer({ channels, sampleRate: 44100 })]);
    const master = mixer.master.record();
    const input = [await mixer.load(toneOf(400, 5)), encodeWav(toneOf(400, 5)), toneOf(400, 5)][channels % 3];
    const chat = await join(relay, mixer, "ann", {}, { input, transmit: "open" });
    const take = chat.record();
    await hear(mixer, 0.2);
    // The voip thread records, and may be behind the mixer.
    const sent = chat.stats.connection.framesOut;
    await until(() => chat.stats.connection.framesOut > sent + 10);
    expect(amplitudeOf((await take.stop()).getChannelData(0), 400)).toBeCloseTo(LOUD, 2);

    const second = await chat.playInput(oscillator({ frequency: 900 }), { volume: 0.1 });
    await chat.leave();
    expect(await second.ended).toBe("stopped");
    await expect.poll(async () => (await mixer.inspect()).submixes.length).toBe(3);
    await hear(mixer, 0.05);
    expect(peak((await master.stop()).getChannelData(0))).toBe(0);
  },
);

test("an input that is also played aloud is sent whole, while a queue's echo of the mixer is taken out", async () => {
  const [relay, { mixer }] = await Promise.all([useRelay(), liveMixer({ channels: 1 })]);
  const processing = { noiseSuppression: false, automaticGain: false };
  const chat = await join(relay, mixer, "ann", {}, { processing, transmit: "open" });
  // It has gaps, since AEC3 keeps steady noise.
  const hiss = noise(3 * RATE, { amplitude: 0.1 }).map((x, i) => (i % 19200 < 9600 ? x : x / 1000));
  const sound = await mixer.load(audioOf(hiss));
  const queue = mixer.createQueue({ channels: 1, maxSeconds: 4 });
  await queue.writer.write([hiss]);
  const shareSent = async (input) => {
    const at = mixer.time + 0.3;
    const voices = [mixer.play(sound, { at }), await chat.playInput(input, { at: at + 0.08 })];
    await hear(mixer, at + 0.4 - mixer.time);
    const take = chat.record();
    await hear(mixer, 1.2);
    for (const voice of voices) voice.stop();
    return rms((await take.stop()).getChannelData(0)) / rms(hiss);
  };
  (await chat.playInput(sound, { volume: 0 })).stop();
  expect(await shareSent(sound)).toBeGreaterThan(0.7);
  expect(await shareSent(queue)).toBeLessThan(0.3);
});

describe.runIf(available(...PULSE_PROGRAMS))("with real microphones", () => {
  const HALF = 0.5 / LOUD;

  test("local players each have their own, hear a talker once, and do not hear each other", async () => {
    const pulse = await usePulse(SINKS);
    await Promise.all([plugHeadset(pulse), playTone(pulse, "micfeed", 400), playTone(pulse, "headsetfeed", 700)]);
    const { relay, mixer, far, chat, hum } = await useRoom({ transmit: "open", microphone: { gain: 0.5 } });
    const ticket = await relay.admit("sofa", { channels: ["team"], position: point() });
    const microphone = createMicrophone({ device: "headset", gain: 0.25 });
    const sofa = await chat.addPlayer({ ticket, microphone, transmit: "open", processing: false, proximity: false });
    const remote = await hum("ann", 1100, { channels: ["team"], position: point(2), deafened: false });
    remote.player("me").muted = true;
    await expectTone(far, 700, [0.25 * HALF]);
    await expectTone(far, 400, [0]);
    remote.player("me").muted = false;
    await expectTone(far, 400, [0.5 * HALF]);

    // Both get her in 2D, and only the one with a position in 3D.
    await expectTone(mixer, 1100, [CENTRE[0], CENTRE[1] + 0.5]);
    for (const hertz of [400, 700]) await expectTone(mixer, hertz, SILENT);
    expect(chat.localPlayers).toEqual([chat, sofa]);
    expect(chat.talkers.get("ann").stats.packets).toBeLessThanOrEqual(remote.stats.connection.framesOut + 25);

    relay.kick("sofa", "idle");
    expect(await sofa.ended).toEqual({ reason: "revoked", detail: "idle" });
    await expectTone(mixer, 1100, CENTRE);
    expect([microphone.state, chat.localPlayers, chat.heard.talker]).toEqual(["closed", [chat], ["ann"]]);
    expect(chat.heard.speaking.toSorted()).toEqual([
      "ann true",
      ...chat.heard.speaking.filter((event) => event === "me true"),
      "sofa false",
      "sofa true",
    ]);
  });

  test("nothing captured after a mute is sent by a thread that gets to the audio and the call together", async () => {
    await playTone(await usePulse(), "micfeed", 400);
    const { relay, far, chat } = await useRoom();
    const decoded = [];
    chat.on("audio", ({ samples }) => decoded.push(samples));
    // A transport runs on the voip thread, so it can hold that up.
    const [isHeld, isWaiting] = [0, 1].map(() => new Int32Array(new SharedArrayBuffer(4)));
    const source = `export default ({ isHeld, isWaiting }) => {
      setInterval(() => { if (Atomics.load(isHeld, 0)) { Atomics.store(isWaiting, 0, 1); Atomics.wait(isHeld, 0, 1, 60000); } }, 5);
      return { schemes: [], connect() {} };
    }`;
    const transports = [
      { module: `data:text/javascript,${encodeURIComponent(source)}`, options: { isHeld, isWaiting } },
    ];
    const options = { transports, microphone: { gain: 0.1 }, transmit: "open", alwaysReportSpeaking: true };
    const ann = await join(relay, far, "ann", { channels: ["team"] }, options);
    await until(() => peak(joined(...decoded)) > 0.04);

    Atomics.store(isHeld, 0, 1);
    await until(() => Atomics.load(isWaiting, 0));
    const reader = await ann.microphone.createReader();
    await gather(reader, 0.1);
    const muted = ann.configure({ transmit: "off" });
    ann.microphone.gain = 1;
    await until(() => ann.microphone.level > 0.3);
    await gather(reader, 0.3);
    Atomics.store(isHeld, 0, 0);
    Atomics.notify(isHeld, 0);
    await muted;
    await until(() => ann.level > 0.3);
    await ann.leave();
    await until(() => chat.talkers.size === 0 && chat.stats.received.bufferDepth === 0);
    expect(peak(joined(...decoded))).toBeLessThan(0.1);
  });

  test("a test by loopback and recording sends nothing, and the microphone is open only while it is needed", async () => {
    const pulse = await usePulse();
    await playTone(pulse, "micfeed", 400);
    const [relay, { mixer }] = await Promise.all([useRelay(), liveMixer()]);
    const chat = await join(relay, mixer, "me", {}, { microphone: { gain: 0.5 }, transmit: "off" });
    expect([chat.microphone.state, await recorders(pulse)]).toEqual(["closed", []]);

    const take = chat.record();
    const voice = chat.loopback({ pan: 1 });
    await expectTone(mixer, 400, [0, 1]);
    await expect.poll(() => chat.level).toBeCloseTo(LOUD * Math.SQRT1_2, 1);
    expect(amplitudeOf((await take.stop()).getChannelData(0), 400)).toBeCloseTo(LOUD, 2);
    expect([chat.microphone.state, chat.speaking, chat.stats.connection.framesOut]).toEqual(["open", false, 0]);
    voice.stop();
    await expect.poll(() => recorders(pulse), { timeout: 20_000 }).toEqual([]);

    await chat.configure({ transmit: "open" });
    await until(() => chat.stats.connection.framesOut > 0);
    await chat.leave();
    await expect.poll(() => recorders(pulse), { timeout: 20_000 }).toEqual([]);
  });

  test("a microphone that cannot be opened is an error event, listening works, and it can be tried again", async () => {
    const pulse = await usePulse();
    vi.stubEnv("PULSE_SERVER", `${pulse.variables.PULSE_SERVER}-absent`);
    const { mixer, chat, hum } = await useRoom({ transmit: "open", microphone: { backend: "parec" } });
    await hum("ann", 400);
    await expectTone(mixer, 400, CENTRE);
    expect([chat.heard.error, chat.microphoneError.code]).toEqual([["device-failed"], "device-failed"]);
    await expect(chat.setMicrophone()).rejects.toMatchObject({ code: "device-failed" });

    vi.stubEnv("PULSE_SERVER", pulse.variables.PULSE_SERVER);
    await chat.setMicrophone();
    await until(() => chat.stats.connection.framesOut > 0);
    expect(chat.microphoneError).toBeUndefined();
  });
});

test("wrong options are named, and leave nothing behind", async () => {
  const [relay, { mixer }] = await Promise.all([useRelay(), liveMixer()]);
  const ticket = await relay.admit("me");
  for (const [options, message] of [
    [{ ticket: undefined }, /ticket/],
    [{ ticket: "junk" }, /ticket/],
    [{ trasmit: "open" }, /has no "trasmit"/],
    [{ transmit: "loud" }, /transmit must be one of/],
    [{ volume: -1 }, /volume must be a number from 0 to 1000/],
    [{ minBufferDepth: 1 }, /minBufferDepth must be a number from 0 to 0.5/],
    [{ class: "missing" }, /missing/],
    [{ microphone: true }, /must be an object/],
    [{ microphone: {}, input: toneOf(400) }, /input or microphone, not both/],
    [{ routes: { "4d": {} } }, /routes has no "4d"/],
    [{ routes: { "3d": { pitch: 2 } } }, /routes.3d has no "pitch"/],
    [{ routes: { "2d": { unless: ["near"] } } }, /unless\[0\] must be one of/],
    [{ routes: { speaker: { submix: "missing" } } }, /missing/],
    [{ rule: "radio" }, /rule must be a function/],
    [{ transports: [{ module: "./mine.js" }] }, /an absolute URL/],
    [{ input: new Uint8Array(64) }, /format/i],
  ]) {
    await expect(joinVoip(mixer, { ticket, ...options }), Object.keys(options).join()).rejects.toThrow(message);
  }
  await expect(joinVoip({}, { ticket })).rejects.toThrow(/mixer must be a mixer/);
  await expect.poll(async () => (await mixer.inspect()).voices).toEqual([]);
});
