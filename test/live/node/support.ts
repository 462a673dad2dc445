import { execFile } from "node:child_process";
import { createRequire } from "node:module";
import { setTimeout as sleep } from "node:timers/promises";
import { createMixer } from "tutti-audio";
import { expect, onTestFinished, vi } from "vitest";
import { audioOf } from "../../support/mixing.ts";
import { startPulse } from "../../support/pulse.ts";
import { fitTone, sine } from "../../support/signals.ts";

/** In milliseconds. Only a fault makes a wait last this long. */
const DEADLINE = 40_000;
/** Its period divides no block or buffer, so any gap or repeat shows as a jump in phase. */
export const TONE = 443;

export const fixture = (name: string) => new URL(`./fixtures/${name}`, import.meta.url);
export const block = (seconds: number) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1000 * seconds);

function deadlineFor(done: () => unknown) {
  const end = performance.now() + DEADLINE;
  return () => {
    if (done()) return true;
    if (performance.now() > end) throw new Error(`This never came true: ${done}`);
    return false;
  };
}

export async function until(done: () => unknown) {
  for (const isDone = deadlineFor(done); !isDone(); ) await sleep(5);
}

/** Waits without returning to the event loop, as a stalled game does. */
export function blockUntil(done: () => unknown) {
  for (const isDone = deadlineFor(done); !isDone(); ) block(0.02);
}

/** Waits until this much more of the mixer's time has been heard. */
export async function hear(mixer, seconds: number) {
  const goal = mixer.time + seconds;
  await until(() => mixer.heardTime >= goal);
}

/** A live mixer on the default settings, which gathers its events and is closed after the test. */
export async function liveMixer(options = {}) {
  const mixer = await createMixer({ output: "silent", ...options });
  onTestFinished(() => mixer.close());
  const [warnings, errors, states] = ["warning", "error", "state"].map((name) => {
    const events = [];
    mixer.on(name, (event) => events.push(event));
    return events;
  });
  /** A second of a tone at half scale on both sides, which loops without a seam. */
  const loadTone = (hertz = TONE) => mixer.load(audioOf([sine(hertz, 1), sine(hertz, 1)]));
  return { mixer, warnings, errors, states, loadTone };
}

/** A PulseAudio that this process plays to until the test ends. */
export async function useDevice(sinks?) {
  const pulse = await startPulse(sinks);
  for (const [name, value] of Object.entries(pulse.variables)) vi.stubEnv(name, value);
  onTestFinished(async () => {
    vi.unstubAllEnvs();
    await pulse.stop();
  });
  return pulse;
}

/** One with 120 ms in its own buffers, for tests that need every frame of what a microphone hears. */
export async function usePulse(sinks?) {
  const pulse = await useDevice(sinks);
  vi.stubEnv("PULSE_LATENCY_MSEC", "120");
  return pulse;
}

/** How long a device has played the tone truly, and how often it broke off and came back. It is judged 10 ms at a time. */
export function toneIn(samples: Float32Array, { rate = 48000, level = 0.5 } = {}) {
  const size = Math.round(rate / 100);
  const verdicts = Array.from({ length: Math.floor(samples.length / size) }, (_, i) => {
    const { amplitude, residual } = fitTone(samples.subarray(i * size, (i + 1) * size), TONE, rate);
    return residual < 0.001 && Math.abs(amplitude - level) < 0.005 ? "t" : " ";
  });
  const runs = verdicts.join("").trim().split(/ +/);
  return { seconds: runs.join("").length / 100, breaks: runs.length - 1 };
}

/** Expects `seconds` of the tone with no gap, repeat or change of level, from just after it is first heard. */
export function expectWholeTone(samples: Float32Array, seconds: number, { rate = 48000, hertz = TONE } = {}) {
  const start = samples.findIndex((x) => Math.abs(x) > 0.01) + Math.round(0.02 * rate);
  const part = samples.subarray(start, start + Math.round(seconds * rate));
  expect(part.length).toBe(Math.round(seconds * rate));
  const { amplitude, residual } = fitTone(part, hertz, rate);
  expect(residual).toBeLessThan(0.001);
  expect(amplitude).toBeCloseTo(0.5, 2);
}

/** Runs a module's text as a game of its own, which has to exit by itself. */
export function runGame(source: string, { env = process.env, cwd = process.cwd() } = {}) {
  const args = ["--input-type=module", "-e", source];
  return new Promise((resolve) => {
    execFile(process.execPath, args, { env, cwd, timeout: 60_000, killSignal: "SIGKILL" }, (error, stdout, stderr) =>
      resolve({ exit: error ? (error.signal ?? error.code) : 0, stdout, stderr }),
    );
  });
}

/** Whether a package that needs a compiler is installed and built. Says so if not, and fails in CI. */
export function built(name: string, addon: string) {
  try {
    return Boolean(createRequire(import.meta.url).resolve(`${name}/build/Release/${addon}.node`));
  } catch {
    const advice = `${name} (npm install --no-save --save-dev ${name})`;
    if (process.env.TUTTI_NO_SKIP) throw new Error(`These tests must not skip, and need: ${advice}`);
    process.stderr.write(`Skipping tests that need: ${advice}\n`);
    return false;
  }
}
