import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { ISOLATED, launchChromium, openPage } from "../../support/browser.ts";
import { PULSE_PROGRAMS, startPulse } from "../../support/pulse.ts";
import { releaseTest } from "../../support/release.ts";
import { available, sized } from "../../support/requirements.ts";
import { expectWholeTone, TONE, toneIn } from "../node/support.ts";
import { serveMicrophonePage } from "./site.ts";
import { expectSteadyTone, playTone, plugHeadset, recorders, SECOND_TONE, SINKS } from "./support.ts";
import { withoutFrames } from "./worklet-tap.ts";

const PAGES = [
  { name: "a plain page", headers: {} },
  { name: "an isolated page", headers: ISOLATED },
  { name: "a page that taps with a worklet", headers: {}, beforeLoad: withoutFrames },
];

describe.skipIf(!available("chromium", ...PULSE_PROGRAMS))("a microphone in Chromium", () => {
  let pulse = null;
  let browser = null;
  let unplug = null;

  beforeAll(async () => {
    pulse = await startPulse(SINKS);
    await playTone(pulse, "micfeed", TONE);
    await playTone(pulse, "headsetfeed", SECOND_TONE);
    unplug = await plugHeadset(pulse);
    browser = await launchChromium({ env: pulse.env });
  });

  afterAll(async () => {
    await browser?.close();
    await pulse?.stop();
  });

  async function visit({ headers = {}, beforeLoad = undefined, allowed = true } = {}) {
    const site = await serveMicrophonePage(headers);
    const page = await openPage(browser, site.url, beforeLoad);
    onTestFinished(async () => {
      await page.context().close();
      await site.close();
      expect(page.errors).toEqual([]);
    });
    await page.context().grantPermissions(allowed ? ["microphone"] : []);
    await page.evaluate(() => load("/game/page.js").then(() => {}));
    return page;
  }

  // Short of a release, voice chat's own stall tests stand for the first two.
  test.each(sized(PAGES.slice(2), PAGES))("loses nothing while $name is blocked for 2 s", async (setUp) => {
    const page = await visit(setUp);
    const { remote, local, played, blockedAt, stats } = await page.evaluate(async () => {
      const mixer = await start();
      const microphone = voip.createMicrophone();
      await microphone.createReader({ maxSeconds: 0.5 });
      // Chromium's first half second of a track can have gaps, which are not the block's doing.
      await until(() => microphone.stats.droppedFrames > 0);
      const source = await microphone.createQueue(mixer, { latency: 0.25 });
      // These two must not fill up while a busy machine gets round to reading them.
      const reader = await microphone.createReader({ maxSeconds: 60 });
      const gatherElsewhere = await listenElsewhere(await microphone.createRemoteReader({ maxSeconds: 60 }));
      const take = mixer.master.record();
      mixer.play(source, { pan: -1 });
      mixer.flush();
      const blockedAt = Date.now();
      const heard = gatherElsewhere(2.5, blockedAt + 2200);
      while (Date.now() < blockedAt + 2000);
      const [remote, local] = await Promise.all([heard, gather(reader, 2.5, blockedAt + 2200)]);
      await globalThis.played(mixer, 0.5);
      await until(() => microphone.stats.droppedFrames > 1.5 * remote.rate);
      return { remote, local, played: (await take.stop()).getChannelData(0), blockedAt, stats: microphone.stats };
    });
    for (const { samples, rate, lostFrames, longestChunk } of [remote, local]) {
      // Chromium's own queue before a worklet adds silence or drops audio when the machine is late. `tap.test.ts` is exact.
      if (setUp.beforeLoad) expect(toneIn(samples.subarray(-2.3 * rate), { rate }).seconds).toBeGreaterThan(1.8);
      else expectWholeTone(samples.subarray(-2.3 * rate), 2.2, { rate });
      expect([lostFrames, longestChunk]).toEqual([0, rate / 100]);
    }
    const arrivals = remote.deliveries.map((time, index) => time + remote.delays[index] - blockedAt);
    expect(arrivals.filter((time) => time > 0 && time < 2000).length).toBeGreaterThan(160);
    if (!setUp.beforeLoad) expectSteadyTone(played, 2);
    expect(stats.queueOverflows).toBe(1);
  });

  releaseTest("runs beside another and switches device", async () => {
    const page = await visit();
    const { devices, heard, events } = await page.evaluate(async () => {
      const devices = await voip.listMicrophones();
      const { id } = devices.find(({ name }) => name === "Headset");
      const [one, other] = [watch(voip.createMicrophone()), voip.createMicrophone({ device: id })];
      const [reader, idle, otherReader] = await Promise.all([one, one, other].map((each) => each.createReader()));
      const heard = await Promise.all([gather(reader, 0.6), gather(otherReader, 0.6)]);
      await Promise.all([other.close(), otherReader.ended]);
      await one.setDevice(id);
      await gather(await one.createReader(), 0.1);
      heard.push(await gather(idle, 0.6));
      return { devices, heard, events: one.heard };
    });
    expect(devices.filter(({ isDefault }) => isDefault)).toEqual([devices[0]]);
    for (const [index, hertz] of [TONE, SECOND_TONE, SECOND_TONE].entries()) {
      const { samples, rate, starts } = heard[index];
      expectWholeTone(samples.subarray(0.2 * rate), 0.3, { rate, hertz });
      expect(starts).toBe(1);
    }
    expect(events).toEqual({
      state: ["opening", "open", "reopening", "open"],
      device: [devices[0].name, "Headset"],
      warning: [],
    });
  });

  test("shares one track on a named thread, with gain and level, until its last reader closes", async () => {
    const page = await visit({ beforeLoad: () => Object.assign(navigator, { audioSession: { type: "playback" } }) });
    const started = page.waitForEvent("worker");
    const open = await page.evaluate(async () => {
      globalThis.microphone = watch(voip.createMicrophone({ device: "unplugged", gain: 0.5 }));
      globalThis.readers = await Promise.all([microphone.createReader(), microphone.createReader()]);
      await until(() => Math.abs(microphone.level - 0.25 * Math.SQRT1_2) < 0.003);
      const [{ echoCancellation }] = liveTracks().map((track) => track.getSettings());
      return [liveTracks().length, echoCancellation, navigator.audioSession.type, microphone.heard.warning];
    });
    expect(open).toEqual([1, false, "play-and-record", ["device-fallback"]]);
    const worker = await started;
    expect(await worker.evaluate(() => self.name)).toBe("tutti-mic");
    const ended = worker.waitForEvent("close");
    await page.evaluate(() => readers.map((reader) => reader.close()));
    await ended;
    await expect.poll(() => recorders(pulse), { timeout: 30_000 }).toEqual([]);
    expect(await page.evaluate(() => [microphone.state, navigator.audioSession.type])).toEqual(["closed", "playback"]);
  });

  test("gives a clear error when permission is refused or withdrawn, and the mixer plays on", async () => {
    const page = await visit({ allowed: false });
    const [error, state, devices, peak] = await page.evaluate(async () => {
      const mixer = await start();
      globalThis.microphone = watch(voip.createMicrophone());
      const error = await failureOf(microphone.createQueue(mixer));
      mixer.play(await mixer.load(tone(443)), { pan: -1, loop: true });
      const [left] = await listen(mixer, 0.2);
      return [error, microphone.state, await voip.listMicrophones(), left.reduce((a, b) => Math.max(a, b))];
    });
    expect(error).toMatchObject({ code: "permission-denied", message: expect.stringMatching(/site's settings/) });
    expect([state, devices]).toEqual(["closed", []]);
    expect(peak).toBeCloseTo(0.5, 2);

    await page.context().grantPermissions(["microphone"]);
    await page.evaluate(async () => {
      globalThis.reader = await microphone.createReader();
    });
    await page.context().clearPermissions();
    await page.context().grantPermissions([]);
    await page.evaluate(() => until(() => microphone.heard.warning.includes("permission-denied")));
    expect(await page.evaluate(() => microphone.state)).toBe("denied");
    await page.context().grantPermissions(["microphone"]);
    const { samples, rate } = await page.evaluate(async () => {
      await microphone.setDevice(undefined);
      await gather(await microphone.createReader(), 0.1);
      return gather(reader, 0.6);
    });
    expectWholeTone(samples.subarray(0.2 * rate), 0.3, { rate });
  });

  test("can be closed while the player is being asked, and gives a late answer back", async () => {
    const page = await visit();
    const error = await page.evaluate(async () => {
      const { getUserMedia } = navigator.mediaDevices;
      let answer = null;
      navigator.mediaDevices.getUserMedia = (wish) =>
        new Promise((resolve) => {
          answer = async () => resolve(await getUserMedia(wish));
        });
      const microphone = voip.createMicrophone();
      const failure = failureOf(microphone.createReader());
      await until(() => answer);
      await microphone.close();
      const error = await failure;
      await answer();
      await until(() => liveTracks().length === 0);
      return error;
    });
    expect(error.code).toBe("closed");
  });

  releaseTest("falls back to the default when its device is unplugged, and returns when it is back", async () => {
    const page = await visit();
    const hearFrom = async (name: string, hertz: number) => {
      const { samples, rate } = await page.evaluate(async (name) => {
        await until(() => microphone.device?.name === name && microphone.level > 0.3);
        return gather(await microphone.createReader(), 0.6);
      }, name);
      expectWholeTone(samples.subarray(0.2 * rate), 0.3, { rate, hertz });
    };
    await page.evaluate(async () => {
      const { id } = (await voip.listMicrophones()).find(({ name }) => name === "Headset");
      globalThis.microphone = watch(voip.createMicrophone({ device: id }));
      await microphone.createReader();
    });
    await unplug();
    await hearFrom("Default", TONE);
    unplug = await plugHeadset(pulse);
    await hearFrom("Headset", SECOND_TONE);
    expect(await page.evaluate(() => microphone.heard.warning)).toEqual(["device-lost", "device-fallback"]);
  });

  test("opens and lists in a window without the focus, where Firefox's enumerateDevices waits", async () => {
    const page = await visit();
    const seen = await page.evaluate(async () => {
      const { mediaDevices } = navigator;
      const enumerate = mediaDevices.enumerateDevices.bind(mediaDevices);
      const focus = Promise.withResolvers();
      let asked = 0;
      document.hasFocus = () => false;
      mediaDevices.enumerateDevices = () => ++asked && focus.promise.then(enumerate);
      const microphone = watch(voip.createMicrophone());
      await gather(await microphone.createReader(), 0.1);
      const unfocused = { devices: await voip.listMicrophones(), asked };
      document.hasFocus = () => true;
      focus.resolve();
      // By the third, the microphone has compared its device with a whole list.
      await until(() => asked >= 3);
      return {
        unfocused,
        names: (await voip.listMicrophones()).map(({ name }) => name),
        states: microphone.heard.state,
      };
    });
    expect(seen.unfocused).toEqual({ devices: [], asked: 1 });
    expect(seen.names).toContain("Headset");
    expect(seen.states).toEqual(["opening", "open"]);
  });

  test("warns of a worklet that waits for a gesture, and counts what the browser drops", async () => {
    const page = await visit({ beforeLoad: withoutFrames });
    await page.evaluate(async () => {
      // Chromium lets a page that captures start a context, so this one is held back by hand.
      globalThis.AudioContext = class extends AudioContext {
        resume = () => (globalThis.event?.type === "keydown" ? super.resume() : super.suspend());
      };
      globalThis.microphone = watch(voip.createMicrophone());
      await microphone.createReader();
      await until(() => microphone.heard.warning.length > 0);
    });
    await page.keyboard.press("a");
    const warnings = await page.evaluate(async () => {
      await gather(await microphone.createReader(), 0.2);
      const before = microphone.stats.captureOverflows;
      Object.defineProperty(liveTracks()[0], "stats", { value: { totalFrames: 1e6, deliveredFrames: 0 } });
      await until(() => microphone.stats.captureOverflows > before);
      return microphone.heard.warning;
    });
    expect(warnings).toEqual(["locked"]);
  });
});
