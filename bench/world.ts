// 10,000 looping emitters over a square kilometre, 256 of them real, heard by a moving listener.
import { createMixer, createOfflineMixer, type Mixer, type Voice } from "tutti-audio";
import { loadClips } from "./crowd/mixer.ts";
import { median, timed } from "./support/race.ts";
import { printGoal, printHeading, printTable } from "./support/report.ts";
import { channelsOf, meanProduct, whiteNoise } from "./support/signals.ts";

const EMITTERS = 10_000;
const REAL = 256;
const MOVED = 1000;
/** V8 compiles on other threads meanwhile, whose time would count. */
const WARM_UP_LAPS = 9;
const LAPS = 7;
const LAP_SECONDS = 2;
const FRAME_RATE = 60;

async function populate(mixer: Mixer, count: number): Promise<Voice[]> {
  const clips = await loadClips(mixer);
  const places = whiteNoise(2 * count, 500, 7);
  return Array.from({ length: count }, (_, v) =>
    mixer.play(clips[v % clips.length], {
      loop: true,
      pitch: 0.8 + (0.45 * v) / count,
      lowpass: 800 + (6656 * v) / count,
      position: { x: places[2 * v], y: 0, z: places[2 * v + 1] },
    }),
  );
}

/** The share of a core, for each lap after the warm-up. No emitter has a maximum distance, so all are ranked. */
async function renderWorld(): Promise<number[]> {
  const mixer = await createOfflineMixer({ maxVoices: REAL });
  await populate(mixer, EMITTERS);
  const shares: number[] = [];
  for (let lap = 0; lap < WARM_UP_LAPS + LAPS; lap++) {
    const { channels, cpuMilliseconds } = await timed(async () => {
      let last: Float32Array[] = [];
      for (let frame = 0; frame < LAP_SECONDS * FRAME_RATE; frame++) {
        mixer.listener.setPosition({ x: 30 * mixer.time - 480, y: 2, z: 0 });
        last = channelsOf(await mixer.render(1 / FRAME_RATE));
      }
      return last;
    });
    const { voices, virtualVoices } = mixer.stats;
    if (voices !== REAL || virtualVoices !== EMITTERS - REAL || !(meanProduct(channels[0], channels[0]) > 1e-9)) {
      throw new Error(`The world has ${voices} real and ${virtualVoices} virtual voices, or is silent`);
    }
    if (lap >= WARM_UP_LAPS) shares.push(cpuMilliseconds / 1000 / LAP_SECONDS);
  }
  await mixer.close();
  return shares;
}

/** Milliseconds that the game thread of a live mixer spends on each frame's moves, sending them included. */
async function moveVoices(): Promise<number[]> {
  const mixer = await createMixer({ maxVoices: REAL, output: "silent" });
  const voices = await populate(mixer, MOVED);
  const position = { x: 0, y: 0, z: 0 };
  const times: number[] = [];
  for (let frame = 0; frame < 3 * FRAME_RATE; frame++) {
    await new Promise((resolve) => setTimeout(resolve, 1000 / FRAME_RATE));
    const start = performance.now();
    for (let v = 0; v < MOVED; v++) {
      position.x = v + frame / 10;
      voices[v].setPosition(position);
    }
    mixer.flush();
    times.push(performance.now() - start);
  }
  const last = (await mixer.inspect()).voices.at(-1)?.position;
  await mixer.close();
  if (last?.x !== position.x) throw new Error("The moves did not reach the renderer");
  return times.slice(FRAME_RATE);
}

printHeading(`world: ${EMITTERS} emitters, ${REAL} of them real, and a listener at 30 m/s.`);
const shares = await renderWorld();
const times = await moveVoices();
const percent = (share: number): string => `${(100 * share).toFixed(1)}%`;
printTable([
  ["Work", "best", "median"],
  ["Rendering, share of a core", percent(Math.min(...shares)), percent(median(shares))],
  [`Moving ${MOVED} voices, ms a frame`, Math.min(...times).toFixed(3), median(times).toFixed(3)],
]);
printGoal("Under 15% of a core", median(shares) < 0.15, percent(median(shares)));
printGoal("Under 0.3 ms a frame", median(times) < 0.3, `${median(times).toFixed(3)} ms`);
