import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import { launchChromium, openPage, RENDER_THREADS, serveTutti } from "../support/browser.ts";
import { PULSE_PROGRAMS, startPulse } from "../support/pulse.ts";
import { available, sized } from "../support/requirements.ts";
import { peak, RATE } from "../support/signals.ts";
import { until as eventually, TONE, toneIn } from "./node/support.ts";

describe.runIf(available("chromium", ...PULSE_PROGRAMS))("Chromium playing to a device", () => {
  let pulse = null;
  let browser = null;
  beforeAll(async () => {
    pulse = await startPulse();
    browser = await launchChromium({ env: pulse.env, needsGesture: true });
  });
  afterAll(async () => {
    await browser?.close();
    await pulse.stop();
  });

  describe.each(RENDER_THREADS)("from a $thread", ({ thread, headers }) => {
    let server = null;
    let page = null;
    beforeAll(async () => {
      server = await serveTutti({ headers });
    });
    afterAll(() => server.close());
    afterEach(async () => {
      await page.close();
      expect(page.errors).toEqual([]);
    });

    /** Playwright's own `evaluate` counts as a gesture. */
    async function untouched(action) {
      const session = await page.context().newCDPSession(page);
      const call = { expression: `(${action})()`, awaitPromise: true, returnByValue: true, userGesture: false };
      const { result, exceptionDetails } = await session.send("Runtime.evaluate", call);
      if (exceptionDetails) throw new Error(exceptionDetails.exception.description);
      return result.value;
    }

    async function startTone({ isHeard = true } = {}) {
      page = await openPage(browser, server.url);
      const recording = await pulse.record();
      await page.evaluate(async () => {
        globalThis.mixer = await start();
        const sound = await mixer.load(tutti.encodeWav(tone(443)), { stream: true });
        globalThis.voice = mixer.play(sound, { loop: true, pan: -1 });
      });
      if (isHeard) await recording.sound();
      return recording;
    }

    // The scene stalls and unlocks a worklet in every browser.
    const inWorker = test.runIf(thread === "worker");

    inWorker("a streamed tone goes on while the page is blocked, and fades out on close", async () => {
      const recording = await startTone();
      const from = recording.frames;
      // A Worker that needed the page would run out after its buffers.
      const starvations = await page.evaluate(async () => {
        const goal = mixer.heardTime + 2;
        for (const end = performance.now() + 40_000; mixer.heardTime < goal && performance.now() < end; );
        await played(mixer, 0);
        const { starvations } = mixer.stats;
        await mixer.close();
        return starvations;
      });
      await recording.wait(0.3);
      const [left] = await recording.stop();
      const end = left.findLastIndex((x) => Math.abs(x) > 1e-4);
      expect(starvations).toBe(0);
      // The browser and the sound server have underruns of their own, each of which spoils up to 20 ms.
      const { seconds, breaks } = toneIn(left.subarray(from));
      expect(seconds + 0.02 * breaks).toBeGreaterThan(1.5);
      expect(seconds).toBeGreaterThan(0.8);
      expect(peak(left.subarray(end - RATE / TONE, end))).toBeLessThan(0.1);
    });

    inWorker("starts locked, drops one-shots but no intro, and unlocks again after an interruption", async () => {
      page = await openPage(browser, server.url);
      const recording = await pulse.record();
      const locked = await untouched(async () => {
        globalThis.mixer = await start();
        const sound = await mixer.load(tutti.encodeWav(tone(100)));
        const blip = await mixer.load(tone(1000, 0.01));
        mixer.play(sound, { loop: true, pan: -1 });
        globalThis.intro = mixer.play(await mixer.load(tone(200, 24)), { volume: 0 });
        addEventListener("click", () => Object.assign(globalThis, { clicked: mixer.play(blip, { volume: 0 }).ended }));
        return [mixer.state, await mixer.play(sound, { pan: 1 }).ended, mixer.heardTime];
      });
      expect(locked).toEqual(["locked", "refused", 0]);
      expect(peak(recording.channels()[0])).toBe(0);

      await page.mouse.click(10, 10);
      await recording.sound();
      expect(await untouched(() => clicked)).toBe("finished");
      expect(await untouched(() => intro.readOffset())).toBeGreaterThan(0);
      await untouched(async () => {
        await mixer.output.context.suspend();
        await until(() => mixer.heard.state.at(-1) === "locked");
      });
      await page.keyboard.press("a");
      await untouched(() => played(mixer, 0.1));
      await recording.sound();
      expect(await untouched(() => mixer.heard.state)).toEqual(["running", "locked", "running"]);
      expect(peak((await recording.stop())[1])).toBeLessThan(1e-4);
    });

    test("suspends, resumes and closes before any gesture", async () => {
      page = await openPage(browser, server.url);
      const states = await untouched(async () => {
        globalThis.setTimeout = () => 0;
        const mixer = await start();
        await mixer.master.record().stop();
        await mixer.suspend();
        await mixer.resume();
        await mixer.close();
        return mixer.heard.state;
      });
      expect(states).toEqual(["suspended", "locked", "closed"]);
    });

    test.runIf(sized(thread === "worker", true))(
      "plays on when its device is unplugged, and another takes its place",
      async () => {
        const plugged = (
          await pulse.pactl("load-module", "module-null-sink", "sink_name=headset", "rate=48000")
        ).trim();
        await pulse.pactl("set-default-sink", "headset");
        const recording = await startTone({ isHeard: false });
        await page.evaluate(() => played(mixer, 0.3));
        const heardBefore = peak(recording.channels()[0]);
        await pulse.pactl("set-default-sink", "out");
        await pulse.pactl("unload-module", plugged);
        await recording.sound();
        await eventually(() => toneIn(recording.channels()[0]).seconds > 0.1);
        await recording.stop();
        expect(heardBefore).toBe(0);
        expect(await page.evaluate(() => [mixer.state, voice.state, mixer.heard.error])).toEqual([
          "running",
          "playing",
          [],
        ]);
      },
    );
  });
});
