// What a 3 s stall of a page does to speech from it and to it, in each browser and on each transport.
import { setTimeout as sleep } from "node:timers/promises";
import { createMixer, encodeWav } from "tutti-audio";
import { joinVoip } from "tutti-audio/voip";
import { createRelay, type Relay } from "tutti-audio/voip/relay";
import { serveTutti } from "../test/support/browser.ts";
import { BROWSERS, drive } from "../test/support/drivers.ts";
import { audioOf } from "../test/support/mixing.ts";
import { ADDRESSES, openNetwork } from "../test/support/network/namespaces.ts";
import { PULSE_PROGRAMS, startPulse } from "../test/support/pulse.ts";
import { available } from "../test/support/requirements.ts";
import { fitTone, frequencyOf, RATE } from "../test/support/signals.ts";
import { printHeading, printTable } from "./support/report.ts";

/** In milliseconds. */
const [BEFORE, STALL, AFTER] = [2000, 3000, 3000];
const WINDOW = 20;
/** Speech that is this much later than it was before the stall is not live. */
const LATE = 200;

/** Both ends say a tone that rises by a hertz in so many milliseconds, so its pitch tells when it was said. */
const MILLISECONDS_A_HERTZ = 5;
const LOUD = 0.25;
const SWEEP = audioOf(
  Float32Array.from({ length: 12 * RATE }, (_, i) => {
    const seconds = i / RATE;
    return LOUD * Math.sin(2 * Math.PI * seconds * (400 + (500 * seconds) / MILLISECONDS_A_HERTZ));
  }),
);

/** It is NaN unless the window holds the tone. */
function pitchOf(window: Float32Array): number {
  const hertz = frequencyOf(window);
  return fitTone(window, hertz).amplitude > LOUD / 3 ? hertz : Number.NaN;
}

/** The milliseconds that were not live, and those from the stall's end, at `endAt` in the recording, until the last of them. */
function judge(heard: Float32Array, endAt: number): string[] {
  const delayAt = (at: number): number => {
    const first = Math.round((at * RATE) / 1000);
    return at - MILLISECONDS_A_HERTZ * pitchOf(heard.subarray(first, first + (WINDOW * RATE) / 1000));
  };
  const windows = (from: number, length: number): number[] =>
    Array.from({ length: length / WINDOW }, (_, i) => from + i * WINDOW);
  const before = windows(endAt - STALL - 500, 500).map(delayAt);
  const usual = before.filter(Number.isFinite).sort((a, b) => a - b)[before.length >> 1];
  if (usual === undefined) throw new Error("Nothing was heard before the stall");
  const missed = windows(endAt - STALL, STALL + AFTER - 500).filter((at) => !(delayAt(at) - usual < LATE));
  const liveAt = Math.max(endAt, ...missed.map((at) => at + WINDOW));
  return [missed.length * WINDOW, liveAt - endAt].map((milliseconds) => milliseconds.toFixed(0));
}

/** In the page. It gives a data channel 4 s to open, unless `schemes` forbids one. */
async function joinInPage(ticket: string, schemes: string[]): Promise<void> {
  const mixer = await start({ channels: 1 });
  const options = { ticket, schemes, microphone: false, processing: false, transmit: "open" };
  const chat = await (await load("/tutti/voip.js")).joinVoip(mixer, options);
  const deadline = performance.now() + (schemes.includes("webrtc") ? 4000 : 0);
  await until(() => chat.stats.connection.url.startsWith("webrtc") || performance.now() > deadline);
  await chat.playInput("/sweep.wav");
  Object.assign(globalThis, { chat });
}

/** In the page. */
function stall(milliseconds: number): { endedAt: number; url: string } {
  const { url } = globalThis.chat.stats.connection;
  for (const end = performance.now() + milliseconds; performance.now() < end; );
  return { endedAt: Date.now(), url };
}

type Pulse = Awaited<ReturnType<typeof startPulse>>;
type Browser = Awaited<ReturnType<typeof drive>>;

async function measure(browser: Browser, relay: Relay, pulse: Pulse, schemes: string[]): Promise<string[]> {
  const admit = (id: string): Promise<string> => relay.admit(id, { channels: ["all"] });
  const mixer = await createMixer({ channels: 1, output: "silent" });
  try {
    const options = { ticket: await admit("node"), microphone: false, processing: false, transmit: "open" } as const;
    const chat = await joinVoip(mixer, options);
    const [device, deviceAt] = [await pulse.record(), Date.now()];
    await browser.evaluate(joinInPage, await admit("page"), schemes);
    await chat.playInput(SWEEP);
    const [take, takeAt] = [mixer.master.record(), Date.now()];
    await sleep(BEFORE);
    const { endedAt, url } = await browser.evaluate(stall, STALL);
    await sleep(AFTER);
    const [fromPage, [toPage]] = await Promise.all([take.stop(), device.stop()]);
    const reconnects = await browser.evaluate(() => globalThis.chat.stats.connection.reconnects);
    const figures = [judge(fromPage.getChannelData(0), endedAt - takeAt), judge(toPage, endedAt - deviceAt)];
    return [url.split(":")[0], ...figures.flat(), String(reconnects)];
  } finally {
    await mixer.close();
  }
}

printHeading("Voice chat through a 3 s stall of the page, in milliseconds");
const network = available("root", "ip", ...PULSE_PROGRAMS) && openNetwork(0, 0);
if (network) {
  network.enter("server");
  const relay = await createRelay({ host: ADDRESSES.server });
  network.enter("player");
  const pulse = await startPulse([{ name: "out", channels: 1 }]);
  const site = await serveTutti({ files: { "/sweep.wav": encodeWav(SWEEP) } });
  const rows = [["Browser", "transport", "missed from it", "live after", "missed to it", "live after", "reconnects"]];
  try {
    for (const kind of BROWSERS.filter(({ programs }) => available(...programs))) {
      const browser = await drive(kind, pulse.env);
      try {
        for (const schemes of [["ws", "webrtc"], ["ws"]]) {
          await browser.open(site.url);
          await browser.click();
          rows.push([kind.name, ...(await measure(browser, relay, pulse, schemes))]);
          if (rows.at(-1)?.[1] === "ws") break;
        }
      } finally {
        await browser.close();
      }
    }
  } finally {
    await Promise.all([relay.close(), site.close(), pulse.stop()]);
    await network.close();
  }
  printTable(rows);
}
