import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createMixer, decode } from "tutti-audio";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { until } from "../support/deadline.ts";
import { audioOf, joined } from "../support/mixing.ts";
import { available, sized } from "../support/requirements.ts";
import { maxDifference, RATE, sine } from "../support/signals.ts";
import { block, blockUntil, liveMixer } from "./node/support.ts";

const folder = mkdtempSync(join(tmpdir(), "tutti-live-recording-"));
afterAll(() => rmSync(folder, { recursive: true }));

const stallUntil = (mixer, time) => blockUntil(() => mixer.heardTime >= time);

/** Resolves once the game has been sent the mix up to a time. */
const delivered = (mixer, time) =>
  new Promise((resolve) => {
    const off = mixer.master.onEnvelope((_, now) => now >= time && resolve(off()));
  });

/** In seconds. It is longer than the ring of reports lasts. */
const STALL = sized(2, 5);

test("no recording loses a frame through a stall, and the file grows during it", async () => {
  const { mixer } = await liveMixer();
  const counter = Float32Array.from({ length: 2 ** 16 }, (_, i) => (i + 1) / 2 ** 17);
  const sound = await mixer.load(audioOf([counter, counter]));
  const path = join(folder, "stall.wav");
  const [memory, file] = [mixer.master.record(), mixer.master.recordToFile(path)];
  const pieces = [];
  mixer.master.onBuffer((buffer) => pieces.push(buffer.getChannelData(0)));
  mixer.play(sound, { loop: true });
  mixer.flush();
  stallUntil(mixer, mixer.time + STALL);
  expect(statSync(path).size / 8 / RATE).toBeGreaterThan(STALL / 2);
  await delivered(mixer, mixer.time + 0.2);
  const [buffer, { frames }] = await Promise.all([memory.stop(), file.stop()]);

  // The limiter delays the mix by 2 ms.
  const delay = 0.002 * RATE;
  const expected = Float32Array.from({ length: frames }, (_, i) =>
    i < delay ? 0 : counter[(i - delay) % counter.length],
  );
  expect(frames).toBeGreaterThan(STALL * RATE);
  expect(maxDifference(buffer.getChannelData(1), expected)).toBe(0);
  expect(maxDifference((await decode(path)).buffer.getChannelData(1), expected)).toBe(0);
  expect(maxDifference(joined(...pieces).subarray(0, frames), expected)).toBe(0);
});

test("pausing agrees between memory and file, and closing the mixer finishes both", async () => {
  const { mixer } = await liveMixer();
  mixer.play(await mixer.load(audioOf(sine(441, 10))));
  const path = join(folder, "closed.wav");
  const [whole, ...takes] = [mixer.master.record(), mixer.master.record(), mixer.master.recordToFile(path)];
  for (const action of ["pause", "resume"]) {
    await delivered(mixer, mixer.time + 0.2);
    for (const take of takes) take[action]();
  }
  await delivered(mixer, mixer.time + 0.2);
  await mixer.close();
  const { buffer } = await decode(path);
  expect(maxDifference(buffer.getChannelData(0), (await takes[0].stop()).getChannelData(0))).toBe(0);
  expect((await whole.stop()).duration - buffer.duration).toBeGreaterThan(0.1);
  expect(buffer.duration).toBeGreaterThan(0.3);
});

test("after a stall, meters skip stale readings, and loudness has still counted them", async () => {
  const { mixer } = await liveMixer();
  const tone = sine(997, 1, { amplitude: 0.1 });
  const sound = await mixer.load(audioOf([tone, tone]));
  const readings = [];
  const start = mixer.time;
  mixer.master.onLoudness((reading) => readings.push(reading));
  mixer.play(sound);
  mixer.flush();
  stallUntil(mixer, start + 2.5);
  await delivered(mixer, mixer.time + 0.2);
  expect(readings.filter(({ time }) => time < start + 2).length).toBeLessThan(3);
  // Seven gating blocks lie within the tone, and three hold its end.
  expect(readings.at(-1).integrated).toBeCloseTo(-20 + 10 * Math.log10(8.5 / 10), 1);
});

test("slow delegates get fewer calls instead of a backlog, and starve no other", async () => {
  const { mixer } = await liveMixer();
  const calls = { spectrum: [], envelope: [], buffer: [] };
  const slow = (name, time) => {
    calls[name].push(time);
    block(0.1);
  };
  const start = mixer.time;
  mixer.master.onSpectrum(({ time }) => slow("spectrum", time), { hopFrames: 128 });
  mixer.master.onEnvelope((_, time) => slow("envelope", time));
  mixer.master.onBuffer((buffer, frame) => slow("buffer", (frame + buffer.length) / RATE));
  await delivered(mixer, start + 1.5);
  await mixer.close();
  for (const times of Object.values(calls)) {
    expect(times.at(-1)).toBeGreaterThan(start + 1.4);
    expect(times.length).toBeLessThan(25);
  }
});

test.runIf(available("ffmpeg", "sox"))(
  "a file is readable up to its last second when the process is killed",
  async () => {
    const path = join(folder, "killed.wav");
    const script = `
    import { createMixer } from "tutti-audio";
    const mixer = await createMixer({ output: "silent" });
    let frames = 0;
    mixer.master.recordToFile(${JSON.stringify(path)}, { format: "int16" });
    mixer.master.onBuffer(({ length }) => (frames += length) >= ${2 * RATE} && console.log(frames));`;
    const child = spawn(process.execPath, ["--input-type=module", "--eval", script]);
    onTestFinished(() => child.kill("SIGKILL"));
    const [output] = await once(child.stdout, "data");
    child.kill("SIGKILL");
    await once(child, "exit");
    const frames = Number(execFileSync("sox", ["--i", "-s", path]));
    expect(frames).toBeGreaterThan(Number.parseInt(output, 10) - RATE);
    const decoded = execFileSync("ffmpeg", ["-v", "error", "-i", path, "-f", "s16le", "-"], { maxBuffer: 2 ** 26 });
    expect(decoded.length / 4).toBeGreaterThanOrEqual(frames);
  },
);

test("a live stream keeps only the newest backlog for a reader that falls behind, and warns", async () => {
  const mixer = await createMixer({ output: "silent", channels: 1 });
  const warned = new Promise((resolve) => mixer.on("warning", resolve));
  const stream = mixer.master.stream({ maxSeconds: 0.25 });
  expect((await until(warned)).code).toBe("slow-reader");
  await mixer.close();
  expect((await new Response(stream).arrayBuffer()).byteLength).toBe(mixer.sampleRate);
});
