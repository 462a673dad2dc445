// A game's load in each browser, rendered in the worklet and in a Worker, and how often a tone breaks at the device.
import { spawn } from "node:child_process";
import { ISOLATED, serveTutti } from "../test/support/browser.ts";
import { BROWSERS, drive } from "../test/support/drivers.ts";
import { PULSE_PROGRAMS, startPulse } from "../test/support/pulse.ts";
import { available } from "../test/support/requirements.ts";
import { fitTone } from "../test/support/signals.ts";
import { printHeading, printTable } from "./support/report.ts";

const TONE = 443;
const WINDOW_FRAMES = 480;
/** `rivals` are other processes that each want a whole core. */
const LOADS = [
  { voices: 64, rivals: 0 },
  { voices: 512, rivals: 0 },
  { voices: 64, rivals: 2 },
];

/** In the page: a tone on the left, and for 4 s a crowd that moves and shoots too quietly to disturb it. Gives the latency. */
async function playGame(render: string, count: number, hertz: number): Promise<number> {
  const mixer = await start({ output: { render } });
  const [loop, shot] = await Promise.all([2, 0.25].map((seconds) => mixer.load(tone(300, seconds, 44100))));
  mixer.play(await mixer.load(tone(hertz)), { loop: true, pan: -1 });
  await played(mixer, 0.5);
  const submix = mixer.createSubmix({ volume: 1e-6, effects: [{ type: "reverb" }, { type: "compressor" }] });
  const position = { x: 1, y: 0, z: 2 };
  const voices = [];
  for (let tick = 0, end = performance.now() + 4000; performance.now() < end; tick++) {
    while (voices.length < Math.min(count, 16 * tick))
      voices.push(mixer.play(loop, { loop: true, pitch: 0.8 + voices.length / 1000, lowpass: 3000, position, submix }));
    for (const [i, voice] of voices.entries()) voice.setPosition({ x: 3 * Math.sin(i + tick / 50), y: 0, z: 2 });
    mixer.play(shot, { position, submix, effects: tick % 10 ? [] : [{ type: "delay" }] });
    await new Promise((resolve) => setTimeout(resolve, 16));
  }
  const { latency } = mixer.stats;
  await mixer.close();
  return latency;
}

/** The milliseconds between the tone's start and its end in which it is not whole. */
function spoiltIn(samples: Float32Array): number {
  const isWhole = Array.from({ length: Math.floor(samples.length / WINDOW_FRAMES) }, (_, i) => {
    const { amplitude, residual } = fitTone(samples.subarray(i * WINDOW_FRAMES, (i + 1) * WINDOW_FRAMES), TONE);
    return amplitude > 0.45 && residual < 0.002;
  });
  return 10 * isWhole.slice(isWhole.indexOf(true), isWhole.lastIndexOf(true)).filter((whole) => !whole).length;
}

printHeading("The worklet and the Worker");
if (available(...PULSE_PROGRAMS)) {
  const pulse = await startPulse();
  const server = await serveTutti({ headers: ISOLATED });
  const rows = [["Browser", "voices", "rivals", "thread", "latency ms", "spoilt ms"]];
  try {
    for (const kind of BROWSERS.filter(({ programs }) => available(...programs))) {
      // Safari has shared memory on an isolated page, and WebKitGTK only when it is told to.
      const browser = await drive(kind, { ...pulse.env, JSC_useSharedArrayBuffer: "1" });
      try {
        for (const { voices, rivals } of LOADS) {
          for (const render of ["worklet", "worker"]) {
            await browser.open(server.url);
            await browser.click();
            const device = await pulse.record("out", { latencyMs: 50 });
            const busy = Array.from({ length: rivals }, () =>
              spawn("timeout", ["30", "sh", "-c", "while :; do :; done"]),
            );
            const latency = await browser.evaluate(playGame, render, voices, TONE);
            for (const rival of busy) rival.kill();
            const [left] = await device.stop();
            rows.push([kind.name, voices, rivals, render, Math.round(1000 * latency), spoiltIn(left)].map(String));
          }
        }
      } finally {
        await browser.close();
      }
    }
  } finally {
    await Promise.all([server.close(), pulse.stop()]);
  }
  printTable(rows);
}
