import { delay } from "tutti-audio/effects";
import { describe, expect, test } from "vitest";
import { joined, testMixer } from "../support/mixing.ts";
import { fitTone, maxDifference, noise, peak, RATE, sine } from "../support/signals.ts";

const ones = (frames) => new Float32Array(frames).fill(1);
const ramp = (frames) => Float32Array.from({ length: frames }, (_, i) => (i + 1) / 2 ** 17);
const frameOf = (sample) => Math.round(sample * 2 ** 17) - 1;
const mono = (options = {}) => testMixer({ channels: 1, ...options });

describe("starts and stops", () => {
  test.each([0, 1, 127, 128, 129, 4801])("a voice starts on frame %i, at full level", async (frame) => {
    const { mixer, load, render } = await mono();
    const samples = noise(1000);
    mixer.play(await load(samples), { at: frame / RATE });
    const [out] = await render(0.2);
    expect(out).toEqual(joined(new Float32Array(frame), samples, new Float32Array(9600 - 1000 - frame)));
  });

  test.each([1, 500, 640, 4801])("a stop with no fade cuts on frame %i", async (frame) => {
    const { mixer, load, render } = await mono();
    const voice = mixer.play(await load(ones(9600)));
    voice.stop({ at: frame / RATE, fade: 0 });
    expect((await render(0.2))[0]).toEqual(joined(ones(frame), new Float32Array(9600 - frame)));
    expect(await voice.ended).toBe("stopped");
  });

  test("a fade-out begins on its frame, runs straight, and takes its time", async () => {
    const { mixer, load, render } = await mono();
    mixer.play(await load(ones(9600))).stop({ at: 1001 / RATE, fade: 0.1 });
    const [out] = await render(0.2);
    expect(
      maxDifference(
        out,
        out.map((_, i) => Math.min(1, Math.max(0, 1 - (i - 1000) / 4800))),
      ),
    ).toBeLessThan(1e-6);
  });

  test("a fade-in does too", async () => {
    const { mixer, load, render } = await mono();
    mixer.play(await load(ones(9600)), { at: 77 / RATE, fade: 0.1 });
    const [out] = await render(0.2);
    expect(
      maxDifference(
        out,
        out.map((_, i) => Math.min(1, Math.max(0, (i - 76) / 4800))),
      ),
    ).toBeLessThan(1e-6);
  });

  test("a later stop can hasten a fade, and can't prolong it", async () => {
    const { mixer, load, render } = await mono();
    const [hastened, kept] = [mixer.play(await load(ones(RATE))), mixer.play(await load(ones(RATE)))];
    hastened.stop({ fade: 10 });
    kept.stop({ fade: 0.1 });
    await render(0.05);
    hastened.stop();
    kept.stop({ fade: 10 });
    expect(peak((await render(0.1))[0].subarray(2500))).toBe(0);
  });

  test("a voice stopped before it starts is never heard", async () => {
    const { mixer, load, render } = await mono();
    const sound = await load(ones(1000));
    const voices = [mixer.play(sound), mixer.play(sound, { at: 0.05 })];
    for (const voice of voices) voice.stop();
    expect(peak((await render(0.1))[0])).toBe(0);
    expect(await Promise.all(voices.map((voice) => voice.ended))).toEqual(["stopped", "stopped"]);
  });

  test("a late time means at once", async () => {
    const { mixer, load, render } = await mono();
    const sound = await load(ones(10));
    await render(0.08);
    mixer.play(sound, { at: 0.01 });
    expect((await render(0.01))[0][0]).toBe(1);
  });

  test("a resampled sound lasts to the frame", async () => {
    const { mixer, load, render } = await mono();
    mixer.play(await load(ones(3200), 32000), { pitch: 1.2 });
    expect((await render(0.2))[0].findLastIndex((x) => x !== 0)).toBe(3999);
  });

  test("`ended` resolves with the source, and the tail rings on", async () => {
    const { mixer, load, render } = await mono();
    const voice = mixer.play(await load(ones(100)), { effects: [delay({ time: 0.2, feedback: 0, mix: 1 })] });
    await render(0.1);
    expect([voice.state, await voice.ended, mixer.stats.ringingVoices]).toEqual(["ended", "finished", 1]);
    expect(peak((await render(0.5))[0])).toBeCloseTo(1, 1);
    expect(mixer.stats.ringingVoices).toBe(0);
  });

  test("a command kept for one voice never reaches the next in its slot", async () => {
    const { mixer, load, render } = await mono();
    const short = mixer.play(await load(ones(10)));
    short.stop({ at: 0.1 });
    short.volume.to(0, { at: 0.1 });
    await render(0.04);
    mixer.play(await load(ones(RATE)));
    short.volume.set(0);
    short.stop();
    expect((await render(0.2))[0]).toEqual(ones(9600));
  });
});

describe("loops", () => {
  test("a loop repeats without a seam, also through a resampler", async () => {
    const { mixer, load, render } = await mono();
    mixer.play(await load(sine(441, 0.1, { rate: 44100 }).subarray(0, 300), 44100), { loop: true });
    expect(fitTone((await render(0.5))[0].subarray(100), 441).residual).toBeLessThan(1e-4);
  });

  test("an intro plays once, and then the loop", async () => {
    const { mixer, load, render } = await mono();
    mixer.play(await load(ramp(1000)), { loop: { startFrame: 200, endFrame: 700 } });
    const frames = Array.from((await render(0.1))[0], frameOf);
    expect(frames).toEqual(frames.map((_, i) => (i < 700 ? i : 200 + ((i - 200) % 500))));
  });

  test("a loop of one frame holds it", async () => {
    const { mixer, load, render } = await mono();
    mixer.play(await load(Float32Array.of(0.25)), { loop: true, pitch: 1.7 });
    expect(maxDifference((await render(0.01))[0].subarray(50), new Float32Array(430).fill(0.25))).toBeLessThan(1e-5);
  });

  test("a region and an offset pick their frames, and nothing beside them leaks in", async () => {
    const { mixer, load, render } = await mono();
    const sound = await load(joined(ones(500), new Float32Array(500), ones(500)));
    mixer.play(sound, { region: { startFrame: 500, endFrame: 1000 }, pitch: 0.9, loop: true });
    mixer.play(await load(ramp(2000)), { region: { start: 0.01, end: 0.02 }, offset: 0.005, fade: 0 });
    const [out] = await render(0.05);
    expect(out).toEqual(joined(ramp(960).subarray(720), new Float32Array(2400 - 240)));
  });
});

describe("pausing and seeking", () => {
  test("a paused voice is silent and holds its place", async () => {
    const { mixer, load, render } = await mono();
    const voice = mixer.play(await load(ramp(RATE)));
    await render(0.08);
    voice.pause();
    expect(voice.state).toBe("paused");
    expect(peak((await render(0.4))[0].subarray(480))).toBe(0);
    voice.resume();
    expect(voice.state).toBe("playing");
    // It played on through the four blocks of its fade.
    expect(frameOf((await render(0.08))[0][1000])).toBe(3840 + 512 + 1000);
  });

  test("a seek lands on its frame after the dip", async () => {
    const { mixer, load, render } = await mono();
    const voice = mixer.play(await load(ramp(RATE)));
    await render(0.08);
    voice.seek(0.5);
    expect(frameOf((await render(0.08))[0][2000])).toBe(24000 + 2000 - 512);
  });

  test("a voice that is paused at a time before its start is silent until it resumes, and keeps its attack", async () => {
    const { mixer, load, render } = await testMixer({ channels: 1 });
    const samples = noise(2000);
    const voice = mixer.play(await load(samples), { at: 0.1 });
    voice.pause({ at: 0.05 });
    voice.resume({ at: 0.2 });
    expect(peak((await render(0.2))[0])).toBe(0);
    expect((await render(2000 / RATE))[0]).toEqual(samples);
  });

  test("a voice that starts paused keeps its fade-in for when it resumes", async () => {
    const heard = async (paused) => {
      const { mixer, load, render } = await mono();
      const sound = await load(noise(RATE));
      const at = 0.2 + 50 / RATE;
      if (paused) mixer.masterClass.pause();
      mixer.play(sound, { offset: 0.1, fade: 0.05, at: paused ? 0.01 : at });
      if (paused) mixer.masterClass.resume({ at });
      return (await render(0.3))[0];
    };
    const expected = await heard(false);
    expect(peak(expected)).toBeGreaterThan(0.1);
    expect(maxDifference(await heard(true), expected)).toBe(0);
  });

  test("a seek before the start, or while paused, needs no dip", async () => {
    const { mixer, load, render } = await mono();
    const voice = mixer.play(await load(ramp(RATE)));
    voice.seek(0.25);
    expect(frameOf((await render(0.08))[0][1000])).toBe(13000);
    voice.pause();
    await render(0.08);
    voice.seek(0.1);
    voice.resume();
    expect(frameOf((await render(0.08))[0][1000])).toBe(5800);
  });

  test("a seek past the end finishes a sound, and goes round a loop", async () => {
    const { mixer, load, render } = await mono();
    const sound = await load(ramp(4800));
    const [once, looped] = [mixer.play(sound), mixer.play(sound, { loop: true })];
    once.seek(1);
    looped.seek(1.05);
    expect(frameOf((await render(0.02))[0][500])).toBe(2900);
    expect(await once.ended).toBe("finished");
  });

  test("a paused voice can be stopped", async () => {
    const { mixer, load, render } = await mono();
    const voice = mixer.play(await load(ones(RATE)));
    voice.pause();
    await render(0.05);
    voice.stop();
    expect(peak((await render(0.05))[0])).toBe(0);
    expect(await voice.ended).toBe("stopped");
  });

  test("state follows the schedule", async () => {
    const { mixer, load, render } = await mono();
    const voice = mixer.play(await load(ones(RATE)), { at: 0.05 });
    voice.pause({ at: 0.15 });
    voice.resume({ at: 0.25 });
    voice.stop({ at: 0.35, fade: 0.1 });
    const states = [];
    for (let i = 0; i < 6; i++) {
      states.push(voice.state);
      await render(0.1);
    }
    expect(states).toEqual(["scheduled", "playing", "paused", "playing", "stopping", "ended"]);
  });
});

describe("tweens", () => {
  const curves = {
    linear: (t) => 1 - 0.9 * t,
    exponential: (t) => 0.1 ** t,
    easeIn: (t) => 1 - 0.9 * t * t,
    easeOut: (t) => 1 - 0.9 * t * (2 - t),
    easeInOut: (t) => 1 - 0.9 * t * t * (3 - 2 * t),
  };

  test.each(Object.keys(curves))("%s follows its curve", async (curve) => {
    const { mixer, load, render } = await mono();
    const voice = mixer.play(await load(ones(RATE)));
    voice.volume.to(0.1, { seconds: 0.4, curve, at: 0.08 });
    expect(voice.volume.value).toBe(0.1);
    const [out] = await render(0.6);
    const expected = out.map((_, i) => curves[curve](Math.min(1, Math.max(0, (i + 1 - 3840) / 19200))));
    expect(maxDifference(out, expected)).toBeLessThan(1e-4);
  });

  test("a new target starts from the present value", async () => {
    const { mixer, load, render } = await mono();
    const voice = mixer.play(await load(ones(RATE)));
    voice.volume.to(0, { seconds: 0.16 });
    await render(0.08);
    voice.volume.to(1, { seconds: 0.16 });
    const [out] = await render(0.16);
    expect([out[0], out[3839], out[7679]].map((x) => x.toFixed(3))).toEqual(["0.500", "0.750", "1.000"]);
  });

  test("a value set before the first frame is not ramped to", async () => {
    const { mixer, load, render } = await mono();
    mixer.master.volume.set(0.5);
    mixer.play(await load(ones(100))).volume.set(0.5);
    expect((await render(0.01))[0][0]).toBe(0.25);
  });
});

test("what was scheduled for a handle that is gone does not reach the 65,536th owner of its id", async () => {
  const { mixer, load, render } = await mono();
  const first = mixer.createLfo();
  first.frequency.to(50, { at: 0.05 });
  first.remove();
  for (let i = 1; i < 2 ** 16; i++) mixer.createLfo().remove();
  const still = mixer.createLfo({ frequency: 0 });
  mixer.play(await load(ones(100)), { loop: true }).volume.modulate(still, { depth: 0.5 });
  const [heard] = await render(0.2);
  expect(maxDifference(heard, ones(heard.length))).toBe(0);
});
