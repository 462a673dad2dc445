import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, linkSync, mkdtempSync, readFileSync, rmSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { pathToFileURL } from "node:url";
import { decode, encodeWav } from "tutti-audio";
import { afterAll, describe, expect, test } from "vitest";
import { WavFile } from "../../src/platform/node/wav-file.ts";
import { audioOf, channelsOf, joined, testMixer } from "../support/mixing.ts";
import { available } from "../support/requirements.ts";
import { decibels, fitTone, maxDifference, noise, peak, RATE, sine } from "../support/signals.ts";

const folder = mkdtempSync(join(tmpdir(), "tutti-recording-"));
afterAll(() => rmSync(folder, { recursive: true }));
let files = 0;
const newPath = () => join(folder, `${files++}.wav`);

async function looping(channels = 2) {
  const rig = await testMixer({ channels });
  const submix = rig.mixer.createSubmix();
  const sound = await rig.load(Array.from({ length: channels }, (_, i) => noise(30011, { seed: i + 1 })));
  rig.mixer.play(sound, { loop: true, submix });
  return { ...rig, submix, frames: (count) => rig.render(count / RATE) };
}

function expectAudio(buffer, ...parts) {
  const errors = channelsOf(buffer).map((samples, i) =>
    maxDifference(samples, joined(...parts.map((part) => part[i]))),
  );
  expect(errors).toEqual([0, 0]);
}

const readBack = async ({ path, frames }) => {
  const { buffer } = await decode(path);
  expect(buffer.length).toBe(frames);
  return buffer;
};

describe.each([
  ["in memory", (submix) => submix.record(), (buffer) => buffer],
  ["to a file", (submix) => submix.recordToFile(newPath()), readBack],
])("a recording %s", (_, start, audioIn) => {
  test.each([0, 100])("covers exactly the frames between the calls, from frame %i", async (lead) => {
    const { submix, frames } = await looping();
    await frames(lead);
    const take = start(submix);
    const wanted = [];
    for (const [on, off] of [
      [5, 3],
      [20, 300],
      [7000, 0],
      [128, 1],
      [4801, 50],
    ]) {
      take.resume();
      wanted.push(await frames(on));
      take.pause();
      expect(take.paused).toBe(true);
      await frames(off);
    }
    take.resume();
    wanted.push(await frames(33));
    const result = take.stop();
    take.pause();
    take.resume();
    await frames(1000);
    expectAudio(await audioIn(await result), ...wanted);
    expect(await take.stop()).toBe(await result);
  });

  test("is ended by closing the mixer", async () => {
    const { mixer, submix, frames } = await looping();
    const take = start(submix);
    const heard = await frames(70001);
    await mixer.close();
    expectAudio(await audioIn(await take.stop()), heard);
  });

  test("is ended by removing its submix", async () => {
    const { submix, frames } = await looping();
    const take = start(submix);
    const heard = await frames(1000);
    submix.remove();
    const rest = await frames(10000);
    const buffer = await audioIn(await take.stop());
    expect(buffer.length).toBeLessThan(3000);
    expectAudio(
      buffer,
      heard,
      rest.map((samples) => samples.subarray(0, buffer.length - 1000)),
    );
  });
});

test("a rolling recording keeps the last seconds, and a snapshot leaves no gap", async () => {
  const { mixer, submix, frames } = await looping();
  const [take, whole] = [submix.record({ lastSeconds: 0.5 }), submix.record()];
  const early = await frames(1000);
  expectAudio(await take.snapshot(), early);
  const middle = await frames(40000);
  const snapshot = take.snapshot();
  const late = await frames(4000);
  expectAudio(
    await snapshot,
    middle.map((samples) => samples.subarray(-24000)),
  );
  expectAudio(
    await take.stop(),
    middle.map((samples) => samples.subarray(-20000)),
    late,
  );
  expect((await mixer.load(await whole.stop())).duration).toBe(45000 / RATE);
});

test("an empty recording is no error", async () => {
  const { submix } = await looping();
  const path = newPath();
  expect((await submix.record().stop()).length).toBe(0);
  expect(await submix.recordToFile(pathToFileURL(path)).stop()).toEqual({ path, frames: 0 });
});

describe("recordToFile", () => {
  test.runIf(available("ffmpeg", "sox")).each([
    ["int16", 2, 1.501 / 2 ** 15],
    ["int24", 1, 0.501 / 2 ** 23],
    ["float32", 6, 1e-7],
  ])("%s with %i channels is complete after close, and opens in ffmpeg and sox", async (format, channels, error) => {
    const { mixer, submix, frames } = await looping(channels);
    const path = newPath();
    submix.recordToFile(path, { format });
    const heard = await frames(20001);
    await mixer.close();
    expect(readFileSync(path).equals(encodeWav(audioOf(heard), { format }))).toBe(true);
    const interleaved = Float32Array.from(
      { length: 20001 * channels },
      (_, i) => heard[i % channels][Math.floor(i / channels)],
    );
    for (const [program, ...flags] of [
      ["ffmpeg", "-v", "error", "-i", path, "-f", "f32le"],
      ["sox", "-V1", path, "-t", "f32"],
    ]) {
      const { buffer } = Uint8Array.from(execFileSync(program, [...flags, "-"]));
      expect(maxDifference(new Float32Array(buffer), interleaved)).toBeLessThan(error);
    }
  });

  test("an offline mixer never gets far ahead of the file", async () => {
    const { submix, render } = await looping();
    const path = newPath();
    const take = submix.recordToFile(path, { format: "int16" });
    for (let seconds = 3; seconds <= 30; seconds += 3) {
      await render(3);
      expect(statSync(path).size / 4 / RATE).toBeGreaterThan(seconds - 1);
    }
    await take.stop();
  });

  test("a bad path is warned of and rejects, and the mixer plays on", async () => {
    const { submix, render, warnings } = await looping();
    const take = submix.recordToFile(join(folder, "missing", "take.wav"));
    await render(3);
    await expect(take.stop()).rejects.toMatchObject({
      code: "write-failed",
      message: expect.stringMatching(/take\.wav.*ENOENT/),
    });
    expect(warnings.map(({ code }) => code)).toEqual(["recording-failed"]);
  });

  test("a closed mixer refuses", async () => {
    const { mixer } = await looping();
    await mixer.close();
    expect(() => mixer.master.recordToFile(newPath())).toThrow(/closed/);
  });

  const inChild = (path, ending, limit = "unlimited") => {
    const script = `
      import { createOfflineMixer } from "tutti-audio";
      const mixer = await createOfflineMixer({ channels: 1, limiter: false });
      const samples = new Float32Array(96000).fill(0.25);
      mixer.play(await mixer.load({ sampleRate: 48000, length: 96000, numberOfChannels: 1, getChannelData: () => samples }));
      const take = mixer.master.recordToFile(${JSON.stringify(path)}, { format: "int24" });
      await mixer.render(2);
      ${ending}`;
    const command = `ulimit -f ${limit}; exec "$0" --input-type=module`;
    return spawnSync("bash", ["-c", command, process.execPath], { input: script, encoding: "utf8", timeout: 100_000 });
  };

  test.runIf(available("bash"))("a full disk is a clear error that keeps what was written", async () => {
    const path = newPath();
    const { stdout } = inChild(path, "await take.stop().catch((e) => console.log(e.name, e.code, e.message));", "100");
    const frames = Number(stdout.match(/^TuttiError write-failed .*too large.* first (\d+) frames/)[1]);
    expect(3 * frames).toBeGreaterThan(100 * 1024 - 100);
    expect(
      readFileSync(path).equals(encodeWav(audioOf(new Float32Array(frames).fill(0.25)), { format: "int24" })),
    ).toBe(true);
  });

  test.runIf(available("bash"))("a script that forgets to stop still exits, with its audio written", async () => {
    const path = newPath();
    expect(inChild(path, "").status).toBe(0);
    expect((await decode(path)).buffer.length).toBe(96000);
  });

  test.runIf(available("ffprobe"))("a file that passes 4 GB becomes RF64", () => {
    const path = newPath();
    const file = new WavFile(path, { sampleRate: RATE, channels: 2, format: "float32" }, "wx");
    file.flush();
    // Skipping ahead leaves a hole, which takes no room on the disk.
    file.frames = 2 ** 29 - 6000;
    for (let block = 0; block < 100; block++) file.append(new Float64Array(256).fill(0.5));
    file.finish();
    const flags = ["-v", "error", "-show_entries", "stream=duration_ts", "-of", "csv=p=0"];
    expect(Number(execFileSync("ffprobe", [...flags, path]))).toBe(2 ** 29 + 6800);
  });
});

describe("recordToFile destroys nothing", () => {
  const wav = encodeWav(audioOf(noise(3 * RATE)));
  const saved = () => {
    const path = newPath();
    writeFileSync(path, wav);
    return path;
  };
  function namesOf(path) {
    const [soft, hard] = [newPath(), newPath()];
    symlinkSync(path, soft);
    linkSync(path, hard);
    return [path, pathToFileURL(path), soft, hard];
  }
  const refusal = (message) =>
    expect.objectContaining({ code: "write-failed", message: expect.stringMatching(message) });

  test("a file that exists is refused, unless it is to be replaced", async () => {
    const { submix, frames } = await looping();
    const path = saved();
    for (const name of namesOf(path)) expect(() => submix.recordToFile(name)).toThrow(refusal(/exists.*replace: true/));
    expect(readFileSync(path).equals(wav)).toBe(true);
    const take = submix.recordToFile(path, { replace: true });
    const heard = await frames(100);
    await take.stop();
    expect(readFileSync(path).equals(encodeWav(audioOf(heard)))).toBe(true);
  });

  test("a link that leads nowhere is not followed", async () => {
    const { submix } = await looping();
    const [link, target] = [newPath(), newPath()];
    symlinkSync(target, link);
    expect(() => submix.recordToFile(link)).toThrow(refusal(/exists/));
    expect(existsSync(target)).toBe(false);
  });

  test("a file that any mixer streams is refused, from its load until its last stream is gone", async () => {
    const [{ submix }, { mixer }] = [await looping(), await testMixer()];
    const [path, unused] = [saved(), saved()];
    const expectRefused = () => {
      for (const name of namesOf(path))
        expect(() => submix.recordToFile(name, { replace: true })).toThrow(refusal(/being streamed/));
    };
    const loading = mixer.load([path, unused], { stream: true });
    expectRefused();
    await mixer.load(pathToFileURL(path), { stream: true });
    (await loading).unload();
    expectRefused();
    expect(readFileSync(path).equals(wav)).toBe(true);
    await submix.recordToFile(unused, { replace: true }).stop();
    await mixer.close();
    await submix.recordToFile(path, { replace: true }).stop();
  });

  test("the file of any mixer's recording is refused until that has ended", async () => {
    const [{ submix, frames }, { mixer }] = [await looping(), await testMixer()];
    const path = newPath();
    const take = submix.recordToFile(path);
    for (const name of namesOf(path))
      expect(() => mixer.master.recordToFile(name, { replace: true })).toThrow(refusal(/being recorded/));
    const heard = await frames(1000);
    expectAudio(await readBack(await take.stop()), heard);
    await mixer.master.recordToFile(path, { replace: true }).stop();
  });
});

test.each(["int16", "int24"])("a submix at 12 dB over full scale is limited in %s, and not clipped", async (format) => {
  const { mixer, load, render } = await testMixer({ channels: 1 });
  const submix = mixer.createSubmix();
  mixer.play(await load(sine(110, 1, { amplitude: 4 })), { submix });
  const [file, take, stream] = [submix.recordToFile(newPath(), { format }), submix.record(), submix.stream({ format })];
  await render(1);
  await mixer.close();
  const bytes = Buffer.from(await new Response(stream).arrayBuffer());
  const size = bytes.length / RATE;
  for (const samples of [
    (await readBack(await file.stop())).getChannelData(0),
    (await decode(encodeWav(await take.stop(), { format }))).buffer.getChannelData(0),
    Float32Array.from({ length: RATE }, (_, i) => bytes.readIntLE(i * size, size) / 2 ** (8 * size - 1)),
  ]) {
    const { amplitude, residual } = fitTone(samples.subarray(2400, -2400), 110);
    expect(peak(samples)).toBeLessThan(0.999);
    expect(amplitude).toBeCloseTo(0.966, 2);
    expect(decibels(residual)).toBeLessThan(-70);
  }
});

test.runIf(available("ffmpeg"))("the manual's pipeline gets all of a long offline render", async () => {
  const { mixer, warnings } = await looping();
  const path = join(folder, "show.opus");
  const flags = ["-f", "f32le", "-ar", `${mixer.sampleRate}`, "-ac", `${mixer.channels}`, "-i", "-", path];
  const ffmpeg = spawn("ffmpeg", flags, { stdio: ["pipe", "ignore", "ignore"] });
  const encoded = Promise.all([once(ffmpeg, "close"), pipeline(mixer.master.stream(), ffmpeg.stdin)]);
  await mixer.render(120);
  await mixer.close();
  await encoded;
  expect([(await decode(path)).buffer.length, warnings]).toEqual([120 * RATE, []]);
});
