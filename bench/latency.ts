// The time from `play()` until the sound reaches a PulseAudio sink, on the default buffers.
import { spawn } from "node:child_process";
import { availableParallelism } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { createMixer, type Mixer, type MixerOptions } from "tutti-audio";
import type { OutputAdapter } from "tutti-audio/outputs";
import { raisePriority } from "../src/platform/node/workers.ts";
import { audioOf } from "../test/support/mixing.ts";
import { PULSE_PROGRAMS, startPulse } from "../test/support/pulse.ts";
import { available } from "../test/support/requirements.ts";
import { sine } from "../test/support/signals.ts";
import { printGoal, printHeading, printTable } from "./support/report.ts";

const SHOTS = 50;
/** In milliseconds. */
const GOALS = { whole: 45, engine: 20 };
const RATE = 48000;
const ONSET = 0.1;
/** The shots are on the left. This quiet tone is on the right, where it keeps the mixer awake and shows any gap. */
const TONE = 443;
/** In milliseconds: more than a mixer needs to fall asleep. */
const LONG_SILENCE = 700;

const isLoud = (sample: number): boolean => Math.abs(sample) > ONSET;
const median = (sorted: number[]): number => sorted[sorted.length >> 1];

/** Set while a shot is on its way. It takes the time of arrival. */
let onArrival: ((at: number) => void) | undefined;

/** Counts the breaks in the tone at the sink, whoever has made them. Those within a tenth of a second are one. */
const gaps = {
  count: 0,
  last: [0, 0],
  soundFrames: 0,
  take(stereo: Float32Array): void {
    for (let i = 1; i < stereo.length; i += 2) {
      const [before, last] = this.last;
      const isBroken = Math.abs(stereo[i] - 2 * Math.cos((2 * Math.PI * TONE) / RATE) * last + before) > 1e-5;
      if (isBroken && this.soundFrames > RATE / 10) this.count++;
      this.soundFrames = isBroken ? 0 : this.soundFrames + 1;
      this.last = [last, stereo[i]];
    }
  },
};

/** The sorted milliseconds of some shots, fired at random moments. */
async function shoot(mixer: Mixer, shots: number, isAsleep: boolean): Promise<number[]> {
  const click = await mixer.load(audioOf([new Float32Array(480).fill(0.5), new Float32Array(480)]));
  const tone = await mixer.load(audioOf([new Float32Array(RATE), sine(TONE, 1, { amplitude: ONSET / 2 })]));
  if (!isAsleep) mixer.play(tone, { loop: true });
  const delays: number[] = [];
  await sleep(500);
  gaps.count = 0;
  while (delays.length < shots) {
    await sleep((isAsleep ? LONG_SILENCE : 50) + 30 * Math.random());
    const arrival = new Promise<number>((resolve) => {
      onArrival = resolve;
    });
    const playedAt = performance.now();
    mixer.play(click);
    const arrivedAt = await Promise.race([arrival, sleep(5000, undefined, { ref: false })]);
    if (arrivedAt === undefined) throw new Error("a shot was never heard");
    delays.push(arrivedAt - playedAt);
  }
  return delays.sort((a, b) => a - b);
}

/** Asks for one block at a time, on the clock, and holds none. What is left to measure is the engine's. */
const bare: OutputAdapter = {
  name: "bare",
  open({ channels }) {
    const block = new Float32Array(128 * channels);
    let timer: NodeJS.Timeout | undefined;
    const start = (pull: (samples: Float32Array) => void): void => {
      let dueAt = performance.now();
      timer = setInterval(() => {
        for (; dueAt <= performance.now(); dueAt += (1000 * 128) / RATE) {
          pull(block);
          const onset = block.findIndex(isLoud);
          if (onset >= 0) onArrival?.(performance.now() + (1000 * onset) / channels / RATE);
        }
      }, 1);
    };
    return {
      sampleRate: RATE,
      channels,
      bufferFrames: 128,
      latencyFrames: 0,
      start,
      close: () => clearInterval(timer),
    };
  },
};

const rows = [["Output", "median ms", "least", "most", "stats.latency", "underruns", "gaps at the sink"]];

/** Adds a row, and gives its median. */
async function measure(title: string, options: MixerOptions, shots = SHOTS, isAsleep = false): Promise<number> {
  const mixer = await createMixer(options);
  try {
    const delays = await shoot(mixer, shots, isAsleep);
    const { latency, underruns } = mixer.stats;
    const figures = [median(delays), delays[0], delays[shots - 1], 1000 * latency];
    rows.push([title, ...figures.map((figure) => figure.toFixed(1)), String(underruns), String(gaps.count)]);
    return median(delays);
  } finally {
    await mixer.close();
  }
}

/** Each core has a process that wants all of it. */
async function withRivals(work: () => Promise<unknown>): Promise<void> {
  const spin = ["-e", "for (const parent = process.ppid; process.ppid === parent; ) for (let i = 0; i < 1e8; i++);"];
  const rivals = Array.from({ length: availableParallelism() }, () => spawn(process.execPath, spin));
  await work().finally(() => rivals.map((rival) => rival.kill()));
}

async function measureOnPulse(): Promise<{ whole: number; asleep: number }> {
  const pulse = await startPulse();
  const before = { ...process.env };
  Object.assign(process.env, pulse.variables);
  try {
    // The recorder's own delay is counted too, so these figures err on the high side.
    const onChunk = (chunk: Float32Array): void => {
      if (chunk.some(isLoud)) onArrival?.(performance.now());
      gaps.take(chunk);
    };
    await pulse.record("out", { latencyMs: 5, onChunk });
    const whole = await measure("default", {});
    const asleep = await measure("default, from its sleep", {}, 15, true);
    await measure("bufferCount: 3", { bufferCount: 3 }, 25);
    await withRivals(async () => {
      await measure("default, with rivals", {});
      await measure("bufferCount: 3, with rivals", { bufferCount: 3 });
    });
    await measure("default, 5.1", { channels: 6 }, 9);
    for (const name of ["naudiodon", "web-audio-api", "speaker"] as const) {
      await measure(name, { output: name }, 9).catch(({ message }: Error) =>
        console.log(`Without ${name}. ${message}`),
      );
    }
    return { whole, asleep };
  } finally {
    for (const name of Object.keys(pulse.variables)) delete process.env[name];
    Object.assign(process.env, before);
    await pulse.stop();
  }
}

printHeading("Latency from play() to the sink");
// Where the audio threads may raise their priority, all else gets it too, so that the figures hold for any user.
raisePriority();
const engine = await measure("the engine alone", { output: bare }, 25);
const onPulse = available(...PULSE_PROGRAMS) ? await measureOnPulse() : undefined;
printTable(rows);
printGoal(`At most ${GOALS.engine} ms in the engine`, engine <= GOALS.engine, `${engine.toFixed(1)} ms`);
if (onPulse) {
  const { whole, asleep } = onPulse;
  printGoal(`At most ${GOALS.whole} ms on the default output`, whole <= GOALS.whole, `${whole.toFixed(1)} ms`);
  printGoal("As soon from its sleep", asleep <= GOALS.whole, `${asleep.toFixed(1)} ms`);
}
