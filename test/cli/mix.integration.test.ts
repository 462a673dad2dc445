import { linkSync, lstatSync, readFileSync, symlinkSync, truncateSync, writeFileSync } from "node:fs";
import { decode } from "tutti-audio";
import { describe, expect, test, vi } from "vitest";
import { ffmpeg, testWav } from "../codecs/support.ts";
import { available } from "../support/requirements.ts";
import { fitTone, maxDifference, noise, peak, RATE, rms, sine } from "../support/signals.ts";
import { TUTTI, workshop } from "./support.ts";

const stereoNoise = (frames: number, seed = 1) => [0, 1].map((i) => noise(frames, { amplitude: 0.3, seed: seed + i }));

describe("tutti mix", () => {
  test("writes the sum of its files, in line with them and as long as the longest", async () => {
    const { save, tutti, read, list } = workshop();
    const [long, short] = [stereoNoise(71_999), stereoNoise(10_000, 5)];
    save("long.wav", long);
    save("short.wav", short);
    const result = await tutti("mix", "long.wav", "short.wav", "--at", "0.25", "-g", "0.5", "-o", "out.wav");
    expect(result).toMatchObject({ code: 0, stderr: "" });
    expect(result.stdout).toMatch(/^Wrote out.wav: 0:01.5, 48000 Hz stereo, float32, peak -7.\d dB\n$/);
    for (const [channel, heard] of (await read("out.wav")).entries()) {
      const sum = long[channel].map((x, i) => x + 0.5 * (short[channel][i - 12000] ?? 0));
      expect(maxDifference(heard, sum)).toBeLessThan(1e-6);
    }
    expect(list()).toEqual(["long.wav", "out.wav", "short.wav"]);
  });

  test("applies rate, channels, format, volume, pan, pitch and skip", async () => {
    const { save, tutti, at } = workshop();
    save("tone.wav", sine(1000, 1.5, { rate: 32000 }), 32000);
    const options = "-r 44100 -c 4 -f int24 -v -6dB --pan -1 --pitch 1.25 --skip 0.25".split(" ");
    expect((await tutti("mix", ...options, "tone.wav", "-o", "out.wav")).code).toBe(0);
    const { buffer } = await decode(at("out.wav"));
    expect([buffer.sampleRate, buffer.numberOfChannels, buffer.length]).toEqual([44100, 4, 44100]);
    expect(Math.floor(lstatSync(at("out.wav")).size / 44100)).toBe(4 * 3);
    expect(fitTone(buffer.getChannelData(0).subarray(4000, 40000), 1250, 44100).amplitude).toBeCloseTo(0.2506, 3);
    expect(peak(buffer.getChannelData(1))).toBe(0);
  });

  test.runIf(available("ffmpeg"))("skips by a file's true length and not by an estimate", async () => {
    const { at, tutti } = workshop();
    // Dense at first and silent from then on, with no header that counts the frames.
    const options = ["-af", "apad=whole_dur=40", "-q:a", 0, "-compression_level", 9, "-write_xing", 0];
    ffmpeg(["-i", "-", ...options, at("a.mp3")], testWav(2, 16 * RATE));
    expect((await tutti("mix", "a.mp3", "--skip", "39", "-o", "out.wav")).stdout).toContain("0:01.0");
    expect((await tutti("mix", "a.mp3", "--skip", "41", "-o", "none.wav")).stderr).toContain("passes its end");
  });

  test("loops for a duration and fades out", async () => {
    const { save, tutti, read } = workshop();
    save("tone.wav", sine(100, 0.1));
    await tutti("mix", "tone.wav", "--loop", "-d", "0:02", "--fade-out", "1", "-c", "1", "-o", "out.wav");
    const [heard] = await read("out.wav");
    const faded = sine(100, 2).map((x, i) => x * Math.min(1, 2 - i / RATE));
    expect(maxDifference(heard, faded)).toBeLessThan(0.003);
  });

  test("lets a reverb ring out, and no longer", async () => {
    const { save, tutti, read } = workshop();
    save("burst.wav", noise(4800));
    await tutti("mix", "burst.wav", "--reverb", "hall", "-o", "out.wav");
    const [heard] = await read("out.wav");
    expect(rms(heard.subarray(RATE / 4, RATE / 2))).toBeGreaterThan(0.002);
    expect(peak(heard.subarray(-2400))).toBeLessThan(3e-4);
    expect(peak(heard.subarray(-2400))).toBeGreaterThan(3e-5);
  });

  test("takes more files than a mixer can stream, limits them, and refuses to clip without the limiter", async () => {
    const { save, tutti, read, list } = workshop();
    save("tone.wav", sine(100, 0.2, { amplitude: 0.02 }));
    const files = [...new Array(70).fill("tone.wav"), "-c", "1"];
    expect((await tutti("mix", ...files, "-o", "limited.wav")).stderr).toBe("");
    expect(peak((await read("limited.wav"))[0])).toBeLessThan(1);
    const { stderr } = await tutti("mix", ...files, "--no-limiter", "-f", "int16", "-o", "clipped.wav");
    expect(stderr).toBe("tutti: int16 can't hold the mix (peak 2.9 dB); lower --volume, or leave out --no-limiter\n");
    expect(list()).toEqual(["limited.wav", "tone.wav"]);
  });

  test("mixes what a cut file has, with a warning", async () => {
    const { save, tutti, read, at } = workshop();
    save("cut.wav", sine(100, 2));
    truncateSync(at("cut.wav"), lstatSync(at("cut.wav")).size - 4 * RATE);
    const { code, stderr } = await tutti("mix", "cut.wav", "-o", "out.wav");
    expect([code, (await read("out.wav"))[0].length]).toEqual([0, RATE]);
    expect(stderr).toMatch(/^tutti: warning: cut.wav: .*\n$/);
  });

  test("never overwrites an input, under any of its names", async () => {
    const { save, tutti, at } = workshop();
    save("in.wav", sine(100, 0.1));
    const before = readFileSync(at("in.wav"));
    symlinkSync("in.wav", at("soft.wav"));
    linkSync(at("in.wav"), at("hard.wav"));
    for (const output of ["./in.wav", "soft.wav", "hard.wav"]) {
      const stderr = expect.stringContaining("is also an input");
      expect(await tutti("mix", "in.wav", "-o", output, "--replace")).toMatchObject({ code: 2, stderr });
    }
    expect(readFileSync(at("in.wav"))).toEqual(before);
  });

  test("writes through a link", async () => {
    const { save, tutti, at, read } = workshop();
    save("in.wav", sine(100, 0.1));
    writeFileSync(at("real.wav"), "old");
    symlinkSync("real.wav", at("link.wav"));
    await tutti("mix", "in.wav", "-o", "link.wav", "--replace");
    expect(lstatSync(at("link.wav")).isSymbolicLink()).toBe(true);
    expect((await read("real.wav"))[0]).toHaveLength(4800);
  });
});

describe("a mix that fails leaves the folder as it was", () => {
  function withOldOutput() {
    const shop = workshop();
    shop.save("in.wav", sine(100, 1));
    writeFileSync(shop.at("out.wav"), "old");
    const expectUntouched = () => {
      expect(shop.list()).toEqual(["in.wav", "out.wav"]);
      expect(readFileSync(shop.at("out.wav"), "utf8")).toBe("old");
    };
    return { ...shop, expectUntouched };
  }

  test("for an output that exists", async () => {
    const { tutti, expectUntouched } = withOldOutput();
    const stderr = "tutti: out.wav exists; choose another name, or add --replace\n";
    expect(await tutti("mix", "in.wav", "-o", "out.wav")).toMatchObject({ code: 2, stderr });
    expectUntouched();
  });

  test("for a missing input or folder", async () => {
    const { tutti, expectUntouched } = withOldOutput();
    const missing = await tutti("mix", "in.wav", "gone.ogg", "-o", "out.wav", "--replace");
    expect(missing).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/^tutti: gone.ogg: there is no such.*\n$/),
    });
    const stderr = "tutti: no/out.wav could not be written: its folder does not exist\n";
    expect(await tutti("mix", "in.wav", "-o", "no/out.wav")).toMatchObject({ code: 1, stderr });
    expectUntouched();
  });

  test.runIf(available("sh"))("when there is no more room to write", async () => {
    const { start, expectUntouched } = withOldOutput();
    const cramped = ["sh", "-c", 'ulimit -f 100 && exec "$@"', "sh", ...TUTTI];
    const stderr = "tutti: out.wav could not be written: file too large\n";
    expect(await start([...cramped, "mix", "in.wav", "-o", "out.wav", "--replace"]).done).toMatchObject({
      code: 1,
      stderr,
    });
    expectUntouched();
  });

  test.each([
    ["SIGINT", 130],
    ["SIGTERM", 143],
  ])("on %s", async (signal, code) => {
    const { start, list, at, expectUntouched } = withOldOutput();
    const { child, done } = start([...TUTTI, "mix", "in.wav", "--loop", "-d", "1:00:00", "-o", "out.wav", "--replace"]);
    await vi.waitUntil(() => lstatSync(at(list()[0])).size > 1e6, { timeout: 60_000 });
    child.kill(signal);
    expect(await done).toEqual({ code, stdout: "", stderr: "" });
    expectUntouched();
  });
});
