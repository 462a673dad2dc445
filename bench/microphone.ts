// How much later a reader gets a click than a bare recorder of the same PulseAudio microphone does.
import { spawn } from "node:child_process";
import { createMicrophone, listMicrophones } from "tutti-audio/voip";
import { serveMicrophonePage } from "../test/live/microphone/site.ts";
import { withoutFrames } from "../test/live/microphone/worklet-tap.ts";
import { launchChromium, openPage } from "../test/support/browser.ts";
import { PULSE_PROGRAMS, startPulse } from "../test/support/pulse.ts";
import { available } from "../test/support/requirements.ts";
import { printHeading, printTable } from "./support/report.ts";

const CLICKS = 20;
/** A prime, so that clicks fall all over the drivers' buffers. */
const CLICK_FRAMES = 12_007;

/** When each click arrived, and how long its chunk took from the capture thread, in milliseconds. Also runs in a page. */
async function hearClicks([options, count, voip = globalThis.voip]): Promise<[at: number, inside: number][]> {
  const microphone = voip.createMicrophone(options);
  const reader = await microphone.createReader();
  const clicks: [number, number][] = [];
  await new Promise<void>((resolve) => {
    reader.onChunk(({ samples, deliveredAt }) => {
      const now = Date.now();
      const isClick = samples.some((x: number) => x > 0.1) && !(now - (clicks.at(-1)?.[0] ?? 0) < 100);
      if (isClick && clicks.push([now, now - 1000 * deliveredAt]) > count + 1) resolve();
    });
  });
  await microphone.close();
  // The first two may have waited for the opening.
  return clicks.slice(2);
}

async function measure(): Promise<void> {
  const pulse = await startPulse();
  Object.assign(process.env, pulse.variables);
  const player = spawn("pacat", ["-d", "micfeed", "--format=float32le", "--rate=48000", "--channels=1"]);
  const click = new Uint8Array(new Float32Array(CLICK_FRAMES).fill(0.5, 0, 24).buffer);
  for (let i = 0; i < 600; i++) player.stdin.write(click);
  player.stdin.on("error", () => {});
  const bare: number[] = [];
  const onChunk = (samples: Float32Array): unknown => samples.some((x) => x > 0.1) && bare.push(Date.now());
  const rows = [["Capture", "Median", "Worst", "Capture thread to reader, median"]];
  const report = (name: string, clicks: [number, number][]): void => {
    const lags = clicks.map(([at]) => at - (bare.findLast((time) => time < at + 50) ?? Number.NaN));
    const [all, inside] = [lags, clicks.map(([, time]) => time)].map((times) => times.sort((a, b) => a - b));
    rows.push([name, ...[all[CLICKS / 2], all[CLICKS - 1], inside[CLICKS / 2]].map((time) => `${time} ms`)]);
  };
  try {
    await pulse.record("micfeed", { latencyMs: 2, onChunk });
    for (const backend of ["parec", "arecord", "naudiodon", "ffmpeg"] as const) {
      if ((await listMicrophones({ backend })).length === 0) continue;
      report(backend, await hearClicks([{ backend }, CLICKS, { createMicrophone }]));
    }
    if (available("chromium")) await measureChromium(pulse.env, report);
  } finally {
    player.kill();
    await pulse.stop();
  }
  printHeading(`Microphone: delay of ${CLICKS} clicks, beyond that of a bare recorder with a buffer of 2 ms`);
  printTable(rows);
}

async function measureChromium(env, report: (name: string, clicks: [number, number][]) => void): Promise<void> {
  const site = await serveMicrophonePage();
  const browser = await launchChromium({ env });
  try {
    const page = await openPage(browser, site.url);
    await page.context().grantPermissions(["microphone"]);
    await page.evaluate('load("/game/page.js").then(() => {})');
    report("Chromium", await page.evaluate(hearClicks, [{}, CLICKS]));
    await page.evaluate(withoutFrames);
    report("Chromium, through a worklet", await page.evaluate(hearClicks, [{}, CLICKS]));
  } finally {
    await browser.close();
    await site.close();
  }
}

if (available(...PULSE_PROGRAMS, "pacat")) await measure();
else process.exitCode = 1;
