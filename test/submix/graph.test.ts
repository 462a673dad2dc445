import { compressor, delay, eq, reverb } from "tutti-audio/effects";
import { describe, expect, test } from "vitest";
import { steadyMixer, testMixer } from "../support/mixing.ts";
import { decibels, fitTone, maxDifference, noise, peak, RATE, rms, sine } from "../support/signals.ts";

describe("routing", () => {
  test("reverb and eq are children of the master", async () => {
    const { mixer } = await steadyMixer();
    expect([mixer.master.parent, mixer.reverb.parent, mixer.eq.parent]).toEqual([
      undefined,
      mixer.master,
      mixer.master,
    ]);
    expect(mixer.submix("reverb")).toBe(mixer.reverb);
  });

  test("volumes multiply up the tree, with no delay", async () => {
    const { mixer, play, render } = await steadyMixer();
    let parent = mixer.master;
    for (let depth = 0; depth < 5; depth++) parent = mixer.createSubmix({ parent, volume: 0.5 });
    play({ submix: parent });
    expect((await render(0.01))[0][0]).toBe(1 / 32);
  });

  test("a voice has any number of sends, after its volume", async () => {
    const { mixer, play, level } = await steadyMixer();
    const sends = Array.from({ length: 20 }, (_, i) => ({
      to: mixer.createSubmix({ name: `s${i}` }).name,
      volume: 0.25,
    }));
    const voice = play({ volume: 0.5, sends });
    expect(await level()).toBe(0.5 + 20 * 0.125);
    voice.send("s3").volume.set(0);
    voice.send(mixer.eq).volume.set(2);
    expect(await level()).toBe(0.5 + 19 * 0.125 + 1);
  });

  test("mute keeps the volume", async () => {
    const { mixer, play, level } = await steadyMixer();
    const submix = mixer.createSubmix({ volume: 0.5, muted: true });
    play({ submix });
    expect(await level()).toBe(0);
    submix.muted = false;
    expect(await level()).toBe(0.5);
  });

  test("a submix can move under one that was made after it", async () => {
    const { mixer, play, level } = await steadyMixer();
    const [first, second] = [mixer.createSubmix({ volume: 0.5 }), mixer.createSubmix({ volume: 0.25 })];
    play({ submix: first });
    await level();
    first.setParent(second);
    expect([await level(), first.parent]).toEqual([0.125, second]);
    expect(() => second.setParent(first)).toThrow(/parent must be a submix outside/);
  });

  test("a removed submix hands its voices and children to its parent, and drops its sends", async () => {
    const { mixer, play, level } = await steadyMixer();
    const top = mixer.createSubmix({ volume: 0.5 });
    const middle = mixer.createSubmix({ name: "middle", parent: top, volume: 0.5 });
    const child = mixer.createSubmix({ parent: middle, volume: 0.25 });
    play({ submix: middle });
    play({ submix: child });
    const sender = play({ sendsOnly: true, sends: [{ to: middle }] });
    play({ submix: middle, at: 0.4, volume: 4 });
    expect(await level()).toBe(0.25 * (1 + 0.25 + 1));
    middle.remove();
    sender.send(middle).volume.set(1);
    expect([await level(), child.parent]).toEqual([0.5 * 1.25, top]);
    // Its id and its name are free, and nothing of the old one reaches the new.
    mixer.createSubmix({ name: "middle", volume: 100 });
    expect(await level()).toBe(0.5 * 5.25);
    expect(() => play({ submix: middle })).toThrow(/was removed/);
    expect(() => mixer.master.remove()).toThrow(/can't be removed/);
  });

  test("submixes can be made and removed without end", async () => {
    const { mixer, play, level } = await steadyMixer();
    for (let round = 0; round < 4; round++) {
      const submixes = Array.from({ length: 200 }, () => mixer.createSubmix({ effects: [eq()] }));
      for (const submix of submixes) submix.remove();
      await level();
    }
    play({ submix: mixer.createSubmix() });
    expect(await level()).toBe(1);
    expect(() => Array.from({ length: 300 }, () => mixer.createSubmix())).toThrow(/at most 256 submixes/);
  });
});

describe("effects on submixes", () => {
  test("the eq submix is flat until it is told otherwise", async () => {
    const { mixer, load, render } = await testMixer({ channels: 1 });
    mixer.play(await load(sine(30, 2)), { submix: mixer.eq });
    expect((await render(0.16))[0]).toEqual(sine(30, 0.16));
    mixer.eq.effects.get(eq).lowDb.set(-12);
    expect(decibels(fitTone((await render(1))[0].subarray(24000), 30).amplitude / 0.5)).toBeCloseTo(-12, 0);
  });

  test.each([1, 2, 6])("the reverb submix decays as it is set to, on %i channels", async (channels) => {
    const { mixer, load, render } = await testMixer({ channels });
    mixer.reverb.effects.get(reverb).decay.set(1);
    mixer.play(await load(noise(480)), { sendsOnly: true, sends: [{ to: mixer.reverb }] });
    const [out] = await render(1);
    const fall = decibels(rms(out.subarray(9600, 14400)) / rms(out.subarray(33600, 38400)));
    expect(Math.abs((0.5 * 60) / fall - 1)).toBeLessThan(0.1);
  });

  test("a tail rings out through a gap of silence", async () => {
    const { mixer, load, render } = await testMixer({ channels: 1 });
    const submix = mixer.createSubmix({ effects: [delay({ time: 1.5, feedback: 0, mix: 1 })] });
    mixer.play(await load(Float32Array.of(1)), { submix });
    expect((await render(2))[0].findIndex((x) => x > 0.1)).toBe(72000);
  });

  test.each(["before", "after"])("a compressor ducks by a sidechain made %s it, and lets go", async (order) => {
    const { mixer, play, level, render } = await steadyMixer();
    const early = mixer.createSubmix();
    const [music, speech] = order === "before" ? [mixer.createSubmix(), early] : [early, mixer.createSubmix()];
    music.effects.add(
      compressor({ thresholdDb: -20, ratio: 4, kneeDb: 0, attack: 0.001, release: 0.01, sidechain: speech }),
    );
    play({ submix: music, volume: 0.5 });
    expect(await level()).toBe(0.5);
    const talker = play({ submix: speech });
    expect(decibels(((await level()) - 1) / 0.5)).toBeCloseTo(-15, 1);
    talker.stop();
    await render(0.3);
    expect(await level()).toBeCloseTo(0.5, 4);
  });
});

describe("the limiter", () => {
  test("is on by default, and only delays what is under its ceiling, by 2 ms", async () => {
    const { mixer, load, render } = await testMixer({ channels: 1, limiter: undefined });
    const samples = noise(4000);
    mixer.play(await load(samples));
    const [out] = await render(0.1);
    expect(maxDifference(out.subarray(96, 4096), samples)).toBe(0);
    expect(mixer.stats.latency).toBe(96 / RATE);
  });

  test("holds its ceiling against any volume", async () => {
    const { mixer, load, render } = await testMixer({ limiter: true });
    const sound = await load(noise(RATE));
    const loud = mixer.createSubmix({ volume: 1000, parent: mixer.createSubmix({ volume: 1000 }) });
    mixer.play(sound, { volume: 50 });
    mixer.play(sound, { volume: 1000, submix: loud, at: 0.2 }).stop({ at: 0.3 });
    const [out] = await render(0.9);
    expect(decibels(peak(out))).toBeLessThanOrEqual(-0.3);
    expect(peak(out.subarray(38400))).toBeGreaterThan(0.1);
  });
});
