import { spawn } from "node:child_process";
import { once } from "node:events";
import { createWriteStream, existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join as joinPath } from "node:path";
import { finished } from "node:stream/promises";
import { encodeWav } from "tutti-audio";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { launchChromium, openPage, RENDER_THREADS, serveTutti } from "../../support/browser.ts";
import { point } from "../../support/mixing.ts";
import { usePrograms } from "../../support/programs.ts";
import { PULSE_PROGRAMS, startPulse } from "../../support/pulse.ts";
import { releaseTest } from "../../support/release.ts";
import { available, sized } from "../../support/requirements.ts";
import { peak } from "../../support/signals.ts";
import { plugHeadset, SINKS } from "../microphone/support.ts";
import { block, blockUntil, hear, liveMixer, runGame, until } from "../node/support.ts";
import { expectWholeSpeech, join, readSpeech, useRelay } from "./support.ts";

const BLOCK_SECONDS = 5;
/** Of each sentence. */
const SPOKEN_SECONDS = 2.4;
/** As the manual has it for a server. */
const BROADCAST = { transmit: "off", lead: 0.1, minBufferDepth: 0.2 };

describe.runIf(available("shared"))("while game threads are blocked", () => {
  let folder = "";
  const speech = {};
  const file = (name: string) => joinPath(folder, name);
  beforeAll(async () => {
    folder = mkdtempSync(joinPath(tmpdir(), "tutti-voip-"));
    // They take turns. The first word falls in the block, and the last after it.
    for (const [name, reading, after] of [
      ["guest", "austen-0890.wav", 0.4],
      ["host", "austen-0870.wav", 3.2],
    ]) {
      const audio = await readSpeech(reading, { after, seconds: SPOKEN_SECONDS });
      speech[name] = audio.getChannelData(0);
      writeFileSync(file(`${name}.wav`), encodeWav(audio));
    }
  });
  afterAll(() => rmSync(folder, { recursive: true, force: true }));

  describe.runIf(available("chromium", "paplay", ...PULSE_PROGRAMS))("Node and Chromium", () => {
    let pulse = null;
    let browser = null;
    beforeAll(async () => {
      pulse = await startPulse(SINKS);
      await plugHeadset(pulse);
      browser = await launchChromium({ env: pulse.env, args: ["--use-fake-ui-for-media-stream"] });
      Object.assign(process.env, pulse.variables);
    });
    afterAll(async () => {
      await browser?.close();
      await pulse?.stop();
    });

    // This thread is the game of a listen server: it holds the relay, and its host talks and listens.
    // A page renders in the worklet unless it asks for the Worker.
    test.each(sized(RENDER_THREADS.slice(0, 1), RENDER_THREADS))(
      "hear each other's whole speech from a microphone, rendering in a $thread",
      async ({ headers, thread }) => {
        const [relay, { mixer }, site] = await Promise.all([
          useRelay(),
          liveMixer({ channels: 1 }),
          serveTutti({ headers }),
        ]);
        const page = await openPage(browser, site.url);
        onTestFinished(() => Promise.all([page.close(), site.close()]));
        const ticket = await relay.admit("guest", { position: point(1) });
        const [host, output] = await Promise.all([
          join(relay, mixer, "host", { position: point() }, { microphone: { device: "headset" }, processing: true }),
          page.evaluate(
            async (options) => {
              const { joinVoip } = await load("/tutti/voip.js");
              const mixer = await start({ channels: 1 });
              mixer.listener.setPosition({ x: 1, y: 0, z: 0 });
              const chat = await joinVoip(mixer, options);
              const events = [];
              chat.on("speaking", ({ player, speaking }) => player === "host" && events.push(speaking));
              await globalThis.until(() => chat.talkers.has("host") && chat.microphone.state === "open");
              await globalThis.until(() => chat.stats.connection.url.startsWith("webrtc:"));
              Object.assign(globalThis, { mixer, chat, events, take: mixer.master.record() });
              return mixer.output.name;
            },
            { ticket },
          ),
        ]);
        await until(() => host.talkers.has("guest"));
        const take = mixer.master.record();
        await hear(mixer, 0.5);
        expect([output, host.heard.speaking]).toEqual([thread, []]);

        const blocking = page.waitForEvent("console", (message) => message.text() === "blocking");
        const pageBlock = page.evaluate((seconds) => {
          console.log("blocking");
          // The site's server is blocked too, so this waits without taking one of the test machine's cores.
          for (const end = performance.now() + 1000 * seconds; performance.now() < end; ) {
            const request = new XMLHttpRequest();
            request.open("GET", `/index.html?${performance.now()}`, false);
            request.send();
          }
          return events.length;
        }, BLOCK_SECONDS);
        await blocking;
        const say = (sink: string, name: string) =>
          once(spawn("paplay", ["-d", sink, file(`${name}.wav`)], { env: pulse.env, stdio: "ignore" }), "exit");
        const played = Promise.all([say("micfeed", "guest"), say("headsetfeed", "host")]);
        block(BLOCK_SECONDS);
        expect(host.heard.speaking).toEqual([]);
        expect([await pageBlock, await played]).toEqual([0, Array(2).fill([0, null])]);

        const guest = await page.evaluate(async () => {
          await globalThis.until(() => events.length > 0 && !events.at(-1));
          await played(mixer, 0.4);
          const heard = (await take.stop()).getChannelData(0);
          const bytes = new Uint8Array(heard.buffer, heard.byteOffset, heard.byteLength).toBase64();
          return { bytes, events, stats: chat.stats };
        });
        await until(() => !host.talkers.get("guest").speaking);
        await hear(mixer, 0.4);
        expectWholeSpeech(speech.guest, (await take.stop()).getChannelData(0));
        expectWholeSpeech(speech.host, new Float32Array(Uint8Array.from(Buffer.from(guest.bytes, "base64")).buffer));
        const ownEvents = host.heard.speaking.filter((event) => event.startsWith("host"));
        expect(guest.events.map((speaking) => `host ${speaking}`)).toEqual(ownEvents.slice(0, guest.events.length));
        expect([host.stats.connection.url, guest.stats.connection.url]).toEqual([
          expect.stringMatching(/^udp:/),
          expect.stringMatching(/^webrtc:/),
        ]);
        expect(Math.min(host.stats.stalls.game, guest.stats.stalls.game)).toBeGreaterThan(0);
        expect([page.errors, host.heard.warning, host.heard.error]).toEqual([[], [], []]);
      },
    );
  });

  releaseTest(
    "a server mixes a match to a stream with the first words of a player who joins meanwhile, and a muted one stays out",
    async () => {
      const stream = createWriteStream(file("match.raw"));
      const [relay, { mixer }] = await Promise.all([useRelay(), liveMixer({ output: { type: "pcm", stream } })]);
      const routes = { "2d": { pan: -1 } };
      const chat = await join(relay, mixer, "caster", { spectator: true }, { ...BROADCAST, microphone: {}, routes });
      chat.player("troll").muted = true;
      mixer.play({ type: "oscillator" }, { pan: 1, volume: 0.2 });
      const tickets = await Promise.all([relay.admit("late"), relay.admit("troll")]);
      const game = runGame(`
      import { writeFileSync } from "node:fs";
      import { createMixer } from "tutti-audio";
      import { joinVoip } from "tutti-audio/voip";
      const mixer = await createMixer({ output: "silent" });
      const [chat, troll] = await Promise.all(${JSON.stringify(tickets)}.map((ticket) =>
        joinVoip(mixer, { ticket, microphone: false, processing: false })));
      await troll.configure({ transmit: "open" });
      await troll.playInput({ type: "noise" });
      await chat.playInput(${JSON.stringify(file("guest.wav"))});
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ${1000 * (SPOKEN_SECONDS + 1)});
      writeFileSync(${JSON.stringify(file("done"))}, "");
      await mixer.close();`);
      mixer.flush();
      // Blocked from before they join until they have finished.
      blockUntil(() => existsSync(file("done")));
      expect(chat.heard.talker).toEqual([]);
      expect(await game).toMatchObject({ exit: 0, stderr: "" });
      await until(() => chat.heard.talkerLeft.length === 2);
      expect(chat.microphone.state).toBe("closed");
      await mixer.close();
      await finished(stream);

      const match = new Float32Array(Uint8Array.from(readFileSync(file("match.raw"))).buffer);
      const [left, right] = [0, 1].map((channel) => match.filter((_, i) => i % 2 === channel));
      expectWholeSpeech(speech.guest, left);
      expect(peak(right)).toBeCloseTo(0.2, 1);
    },
  );
});

test.runIf(sized(false, true) && process.platform === "linux" && available("ffmpeg"))(
  "a microphone that is slow to open is waited for, so that a game that blocks at once is heard",
  async () => {
    const recording = `sleep 3.5; exec ffmpeg -v error -re -f lavfi -i sine=440:r=48000 -f f32le -flush_packets 1 -`;
    usePrograms({ arecord: `if [ "$1" = -L ]; then echo default; echo plughw:CARD=A,DEV=0; exit; fi\n${recording}` });
    const [relay, { mixer }] = await Promise.all([useRelay(), liveMixer()]);
    const chat = await join(relay, mixer, "me", {}, { microphone: { backend: "arecord" }, transmit: "open" });
    expect(chat.microphone.state).toBe("open");
    const spoke = new Promise((resolve) => relay.on("speaking", ({ time }) => resolve(time)));
    block(2);
    const unblockedAt = Date.now() / 1000;
    expect(await spoke).toBeLessThan(unblockedAt);
  },
);
