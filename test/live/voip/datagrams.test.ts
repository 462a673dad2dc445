// Each browser against a relay on another host, since Firefox opens no data channel to loopback.
import { describe, expect, onTestFinished, test } from "vitest";
import { serveTutti } from "../../support/browser.ts";
import { until } from "../../support/deadline.ts";
import { BROWSERS, drive } from "../../support/drivers.ts";
import { ADDRESSES, openNetwork } from "../../support/network/namespaces.ts";
import { PULSE_PROGRAMS, startPulse } from "../../support/pulse.ts";
import { available } from "../../support/requirements.ts";
import { amplitudeOf, CENTRE, expectTone, LOUD, useRoom } from "./support.ts";

/** Longer than either end keeps a silent session. */
const STALL_SECONDS = 6;

describe.runIf(available("root", "ip", ...PULSE_PROGRAMS))("over a network with 60 ms and 2% loss", () => {
  test.each(BROWSERS.filter(({ programs }) => available(...programs)))(
    "$name talks and listens on a data channel if it has them, and again after a long stall",
    async (kind) => {
      const network = openNetwork(60, 0.02);
      onTestFinished(() => network.close());
      network.enter("server");
      const { relay, mixer, hum } = await useRoom({ relay: { host: ADDRESSES.server } });
      const ann = await hum("ann", 400);
      network.enter("player");
      const [pulse, site] = await Promise.all([startPulse([{ name: "out", channels: 1 }]), serveTutti()]);
      onTestFinished(() => Promise.all([pulse.stop(), site.close()]));
      const browser = await drive(kind, pulse.env);
      onTestFinished(() => browser.close());
      await browser.open(site.url);
      await browser.click();
      await browser.evaluate(
        async (ticket) => {
          const options = { ticket, microphone: false, processing: false, transmit: "open" };
          globalThis.chat = await (await load("/tutti/voip.js")).joinVoip(await start({ channels: 1 }), options);
          globalThis.voice = await chat.playInput(tone(700), { loop: true, volume: 0.5 });
        },
        await relay.admit("page", { channels: ["team"] }),
      );
      // Debian's WebKitGTK is built without WebRTC.
      const transport = kind.name === "WebKit" ? "ws" : "webrtc";
      const device = await pulse.record();
      async function expectTalk(fromPage: number, toPage: number) {
        await until(async () => (await relay.players()).find(({ id }) => id === "page").transport === transport);
        await expectTone(mixer, fromPage, CENTRE);
        await until(async () => {
          await device.wait(0.2);
          return amplitudeOf(device.channels()[0].slice(-9600), toPage) > LOUD / 2;
        });
      }
      await expectTalk(700, 400);

      await browser.evaluate((seconds) => {
        for (const end = performance.now() + 1000 * seconds; performance.now() < end; );
        voice.pitch.set(2);
      }, STALL_SECONDS);
      ann.voice.pitch.set(1.5);
      await expectTalk(1400, 600);
      expect(await browser.evaluate(() => chat.state)).toBe("connected");
    },
  );
});
