import { describe, expect, onTestFinished, test } from "vitest";
import { launchChromium, openPage, serveTutti } from "../../support/browser.ts";
import { PULSE_PROGRAMS, startPulse } from "../../support/pulse.ts";
import { available, sharedPath } from "../../support/requirements.ts";
import { useRelay } from "./support.ts";

describe.runIf(available("chromium", "shared", ...PULSE_PROGRAMS))("a browser's own echo cancellation", () => {
  test("stays off for a headset, and takes out what loudspeakers play from outside the mixer", async () => {
    const folders = { "/scene/": sharedPath("scene") };
    const [pulse, relay, site] = await Promise.all([startPulse(), useRelay(), serveTutti({ folders })]);
    const browser = await launchChromium({ env: pulse.env, args: ["--use-fake-ui-for-media-stream"] });
    onTestFinished(() => browser.close().finally(() => Promise.all([pulse.stop(), site.close()])));
    const page = await openPage(browser, site.url);
    // A microphone that gives only zeros would prove nothing.
    const hum = await pulse.pactl("load-module", "module-sine", "sink=micfeed", "frequency=100");

    const withHeadset = await page.evaluate(
      async (ticket) => {
        await load("/tutti/voip.js").then((voip) => Object.assign(globalThis, voip));
        const getUserMedia = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
        globalThis.asked = [];
        navigator.mediaDevices.getUserMedia = (wish) => asked.push(wish.audio.echoCancellation) && getUserMedia(wish);
        globalThis.mixer = await start();
        const music = mixer.play(await mixer.load("/scene/music-loop-mika.flac"), { loop: true });
        await played(mixer, 0.2);
        globalThis.chat = await joinVoip(mixer, { ticket });
        await until(() => chat.microphone.state === "open");
        await played(mixer, 1.5);
        await chat.configure({ transmit: "off" });
        music.stop();
        await played(mixer, 1.2);
        return asked.splice(0);
      },
      await relay.admit("me"),
    );
    expect(withHeadset).toEqual([false]);

    await pulse.pactl("unload-module", hum.trim());
    await pulse.pactl("load-module", "module-loopback", "source=out.monitor", "sink=micfeed", "latency_msec=60");
    const recording = await pulse.record("micfeed");
    const { asked, share } = await page.evaluate(async () => {
      await Object.assign(new Audio("/scene/speech-female-flatland.wav"), { loop: true }).play();
      const before = chat.stats.connection.framesOut;
      await chat.configure({ transmit: "speech" });
      await played(mixer, 3);
      return { asked, share: (chat.stats.connection.framesOut - before) / 150 };
    });
    await recording.sound(0.05);
    expect(asked).toEqual([true]);
    // With no cancellation nearly all of it is sent.
    expect(share).toBeLessThan(0.5);
  });
});
