// The time from `play()` until the sound reaches a PulseAudio sink, on the default buffers.
import { setTimeout as sleep } from "node:timers/promises";
import { createMixer, type Mixer, type MixerOptions } from "tutti-audio";
import type { OutputAdapter } from "tutti-audio/outputs";
import { audioOf } from "../test/support/mixing.ts";
import { PULSE_PROGRAMS, startPulse } from "../test/support/pulse.ts";
import { available } from "../test/support/requirements.ts";
import { printGoal, printHeading, printTable } from "./support/report.ts";

const SHOTS = 25;
/** In milliseconds. */
const GOALS = { whole: 80, engine: 20 };
const RATE = 48000;
const ONSET = 0.1;

const isLoud = (sample: number): boolean => Math.abs(sample) > ONSET;
const median = (sorted: number[]): number => sorted[sorted.length >> 1];

/** Set while a shot is on its way. It takes the time of arrival. */
let onArrival: ((at: number) => void) | undefined;

/** The sorted milliseconds of some shots, fired at random moments. */
async function shoot(mixer: Mixer, shots: number): Promise<number[]> {
  const click = await mixer.load(audioOf(new Float32Array(480).fill(0.5)));
  const delays: number[] = [];
  await sleep(500);
  while (delays.length < shots) {
    await sleep(50 + 30 * Math.random());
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

const rows = [["Output", "median ms", "least", "most", "stats.latency", "underruns"]];

/** Adds a row, and gives its median. */
async function measure(title: string, options: MixerOptions, shots = SHOTS): Promise<number> {
  const mixer = await createMixer(options);
  try {
    const delays = await shoot(mixer, shots);
    const { latency, underruns } = mixer.stats;
    const figures = [median(delays), delays[0], delays[shots - 1], 1000 * latency];
    rows.push([title, ...figures.map((figure) => figure.toFixed(1)), String(underruns)]);
    return median(delays);
  } finally {
    await mixer.close();
  }
}

async function measureOnPulse(): Promise<number> {
  const pulse = await startPulse();
  const before = { ...process.env };
  Object.assign(process.env, pulse.variables);
  try {
    // The recorder's own delay is counted too, so these figures err on the high side.
    const onChunk = (chunk: Float32Array): void => void (chunk.some(isLoud) && onArrival?.(performance.now()));
    await pulse.record("out", { latencyMs: 5, onChunk });
    const whole = await measure("default", {});
    await measure("default, 5.1", { channels: 6 }, 9);
    for (const name of ["naudiodon", "web-audio-api", "speaker"] as const) {
      await measure(name, { output: name }, 9).catch(({ message }: Error) =>
        console.log(`Without ${name}. ${message}`),
      );
    }
    return whole;
  } finally {
    for (const name of Object.keys(pulse.variables)) delete process.env[name];
    Object.assign(process.env, before);
    await pulse.stop();
  }
}

printHeading("Latency from play() to the sink");
const engine = await measure("the engine alone", { output: bare });
const whole = available(...PULSE_PROGRAMS) ? await measureOnPulse() : undefined;
printTable(rows);
printGoal(`At most ${GOALS.engine} ms in the engine`, engine <= GOALS.engine, `${engine.toFixed(1)} ms`);
if (whole) printGoal(`At most ${GOALS.whole} ms on the default output`, whole <= GOALS.whole, `${whole.toFixed(1)} ms`);
