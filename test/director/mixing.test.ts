import { eq, filter, reverb } from "tutti-audio/effects";
import { describe, expect, test } from "vitest";
import { clickOf, point, steadyMixer, testMixer } from "../support/mixing.ts";
import { CLICK_LIMIT, decibels, fitTone, frequencyOf, maxDifference, RATE, sine } from "../support/signals.ts";

async function classRig() {
  const rig = await steadyMixer();
  const game = rig.mixer.createSoundClass({ name: "game", volume: 0.5 });
  const [music, dialogue] = ["music", "dialogue"].map((name) => rig.mixer.createSoundClass({ name, parent: "game" }));
  return { ...rig, game, music, dialogue };
}

describe("sound classes", () => {
  test("volumes multiply down the tree", async () => {
    const { mixer, play, level, music } = await classRig();
    play({ class: music });
    play({ volume: 8 });
    expect(await level(128 / RATE)).toBe(8.5);
    mixer.soundClass("music").volume.set(0.5);
    mixer.masterClass.volume.set(0.5);
    expect(await level()).toBe(4.125);
  });

  test("pitches multiply, and the lowest low-pass counts", async () => {
    const { mixer, load, render, game, music } = await classRig();
    game.pitch.set(2);
    music.pitch.set(0.75);
    game.lowpass.set(1500);
    mixer.play(await load(sine(1000, 1)), { class: music, lowpass: 9000 });
    const out = (await render(0.3))[0].subarray(4800);
    expect([frequencyOf(out), fitTone(out, 1500).amplitude]).toEqual([
      expect.closeTo(1500, 1),
      expect.closeTo(0.25 * Math.SQRT1_2, 3),
    ]);
  });

  test("pausing one pauses those below it and new voices, and leaves a voice's own pause alone", async () => {
    const { play, level, game, music } = await classRig();
    const [song, held] = [play({ class: music }), play({ class: music, volume: 4 })];
    play({ volume: 16 });
    held.pause();
    await level();
    game.pause();
    play({ class: "dialogue", volume: 2 });
    expect([await level(), song.state, music.paused]).toEqual([16, "paused", true]);
    game.resume();
    expect([await level(), song.state, held.state]).toEqual([17.5, "playing", "paused"]);
  });

  test("voices take their class's routing unless they have their own", async () => {
    const { mixer, play, level } = await steadyMixer();
    mixer.reverb.effects.remove(reverb);
    mixer.eq.volume.set(2);
    mixer.createSubmix({ name: "quad", volume: 4 });
    mixer.createSoundClass({ name: "world", eq: true, reverb: 0.25 });
    mixer.createSoundClass({ name: "steps", parent: "world" });
    mixer.createSoundClass({ name: "guns", parent: "world", submix: "quad" });
    for (const [options, expected] of [
      [{ class: "steps" }, 2.25],
      [{ class: "guns" }, 4.25],
      [{ class: "guns", submix: "master", sends: [{ to: "reverb", volume: 0 }] }, 1],
    ]) {
      const voice = play(options);
      expect(await level()).toBe(expected);
      voice.stop();
    }
  });
});

describe("mixes", () => {
  test("fade in and out, stack, and leave the player's sliders alone", async () => {
    const { mixer, play, level, music } = await classRig();
    const menu = mixer.createMix({ classes: { music: { volume: 0.5 } }, fadeIn: 0.32 });
    mixer.createMix({ name: "hurt", classes: { game: { volume: 0.25 } }, fadeIn: 0, fadeOut: 0 });
    play({ class: music, volume: 2 });
    menu.push();
    expect([await level(), await level()]).toEqual([0.75, 0.5]);
    mixer.mix("hurt").push();
    menu.push();
    music.volume.set(0.5);
    expect([await level(), music.volume.value]).toEqual([0.0625, 0.5]);
    menu.pop({ fade: 0 });
    mixer.mix("hurt").pop();
    expect(await level()).toBe(0.25);
    menu.pop({ fade: 0 });
    expect(await level()).toBe(0.5);
  });

  test("act on pitch, low-pass and the master EQ", async () => {
    const { mixer, load, render, music } = await classRig();
    mixer.eq.effects.get(eq).midDb.set(-2);
    mixer.createMix({ classes: { music: { pitch: 0.5, lowpass: 500 } }, eq: { midDb: -4, midFrequency: 500 } }).push();
    mixer.play(await load(sine(1000, 1)), { class: music, submix: mixer.eq });
    const out = (await render(0.6))[0].subarray(RATE * 0.4);
    expect(decibels(fitTone(out, 500).amplitude / 0.25)).toBeCloseTo(-9.01, 1);
  });

  test("a passive one ducks music while dialogue plays, with no help from the game", async () => {
    const { mixer, load, play, render, music } = await classRig();
    mixer.createSoundClass({ name: "radio", parent: "dialogue" });
    mixer.createMix({ classes: { music: { volume: 0.2 } }, whilePlaying: "dialogue", fadeIn: 0.1, fadeOut: 0.4 });
    play({ class: music, volume: 2 });
    mixer.play(await load(new Float32Array(RATE / 2)), { class: "radio", at: 0.2 });
    const [out] = await render(1.2);
    const levels = [0.19, 0.25, 0.5, 0.9, 1.15].map((time) => out[Math.round(time * RATE)]);
    expect(levels).toEqual([1, 0.6, 0.2, 0.6, 1].map((level) => expect.closeTo(level, 1)));
  });

  test("pushing, popping, removing and pausing leave no click", async () => {
    const arrange = ({ mixer, tone }) => {
      const soundClass = mixer.createSoundClass({ name: "c", eq: true });
      const mix = mixer.createMix({
        classes: { c: { volume: 0.3, pitch: 2, lowpass: 150 } },
        eq: { lowDb: -6 },
        fadeIn: 0,
        fadeOut: 0,
      });
      mixer.play(tone, { class: "c" });
      return [
        () => mix.push(),
        () => mix.pop(),
        () => mix.push(),
        () => mix.remove(),
        () => soundClass.pause(),
        () => soundClass.resume(),
      ];
    };
    expect(await clickOf(arrange)).toBeLessThan(CLICK_LIMIT);
  });
});

describe("modulation", () => {
  const shapes = {
    sine: (p) => Math.sin(2 * Math.PI * p),
    triangle: (p) => (2 / Math.PI) * Math.asin(Math.sin(2 * Math.PI * p)),
    square: (p) => (p % 1 < 0.5 ? 1 : -1),
    sawtooth: (p) => 2 * ((p + 0.5) % 1) - 1,
  };

  test.each(Object.keys(shapes))("a %s LFO moves a volume about its value", async (shape) => {
    const { mixer, play, render } = await steadyMixer();
    const voice = play({ volume: 0.5 });
    voice.volume.modulate(mixer.createLfo({ frequency: 2, waveform: shape }), { depth: 0.25 });
    const [out] = await render(1);
    for (const phase of [0.1, 0.2, 0.4, 0.7, 0.9, 1.3]) {
      expect(out[Math.round((phase * RATE) / 2) + 127]).toBeCloseTo(0.5 + 0.25 * shapes[shape](phase), 3);
    }
    expect(voice.volume.value).toBe(0.5);
  });

  test("a frequency is modulated in octaves, on an effect too, and comes back", async () => {
    const { mixer, load, render } = await testMixer({ channels: 1 });
    const voice = mixer.play(await load(sine(2000, 2)), { effects: [filter({ frequency: 500 })] });
    const still = mixer.createLfo({ name: "still", frequency: 0, phase: 0.25 });
    voice.effects.get(filter).frequency.modulate("still", { depth: 2 });
    const gain = async () => fitTone((await render(0.3))[0].subarray(4800), 2000).amplitude / 0.5;
    expect(await gain()).toBeCloseTo(Math.SQRT1_2, 2);
    still.remove();
    expect(await gain()).toBeCloseTo(1 / 16, 2);
  });

  test("a follower ducks one submix by another's level", async () => {
    const { mixer, play, level } = await steadyMixer();
    const [music, speech] = [mixer.createSubmix(), mixer.createSubmix()];
    music.volume.modulate(mixer.createFollower(speech, { release: 0.01 }), { depth: -1.5 });
    play({ submix: music });
    const talker = play({ submix: speech, volume: 0.5 });
    expect(await level()).toBeCloseTo(0.75, 4);
    talker.stop();
    expect(await level()).toBeCloseTo(1, 4);
  });

  test("a high-pass that is off stays off, however many octaves it is moved by", async () => {
    const { mixer, play, level } = await steadyMixer();
    play().highpass.modulate(mixer.createLfo({ frequency: 0, phase: 0.25 }), { depth: 1e6 });
    play({ position: point(1), attenuation: { highpass: [[0, 100]] } }).highpass.modulate(
      mixer.createLfo({ frequency: 0, phase: 0.25 }),
      { depth: 1e6 },
    );
    expect(await level()).toBeCloseTo(1, 4);
  });

  test("times of −0 are times of 0, for a follower and a meter", async () => {
    const { mixer, play, level } = await steadyMixer();
    const [music, speech] = [mixer.createSubmix(), mixer.createSubmix()];
    const times = { attack: -0, release: -0 };
    const readings = [];
    speech.onEnvelope(([reading]) => readings.push(reading), times);
    music.volume.modulate(mixer.createFollower(speech, times), { depth: -1.5 });
    play({ submix: music });
    play({ submix: speech, volume: 0.5 });
    expect([await level(), readings.at(-1)]).toEqual([0.75, 0.5]);
  });

  test("one ends with its voice, and never reaches the next in the slot", async () => {
    const { mixer, play, render } = await steadyMixer();
    const lfo = mixer.createLfo({ frequency: 7 });
    for (let round = 0; round < 3; round++) {
      for (let i = 0; i < 8000; i++) play({ loop: false, volume: 0 }).volume.modulate(lfo, { depth: 1 });
      await render(0.048);
    }
    play();
    expect(maxDifference((await render(0.1))[0], new Float32Array(4800).fill(1))).toBe(0);
  });

  test("adding, deepening and removing one leave no click, even with edges", async () => {
    const arrange = ({ mixer, tone }) => {
      const { volume } = mixer.play(tone, { volume: 0.5 });
      const made = [];
      const add = () =>
        made.push(volume.modulate(mixer.createLfo({ waveform: "square", frequency: 9 }), { depth: 0.25 }));
      return [add, () => made[0].depth.set(-0.5), () => made[0].remove()];
    };
    expect(await clickOf(arrange)).toBeLessThan(CLICK_LIMIT);
  });
});

test("a mix's pushes and pops count in the order of their times", async () => {
  const { mixer, play, level } = await steadyMixer();
  const mix = mixer.createMix({ classes: { master: { volume: 0.5, pitch: undefined } }, fadeIn: 0, fadeOut: 0 });
  play();
  mix.push({ at: 0.05 });
  mix.pop();
  expect([await level(), mix.pushed]).toEqual([1, false]);
  mix.push();
  mix.pop({ at: mixer.time + 0.2 });
  await level();
  mix.push();
  expect([await level(), mix.pushed]).toEqual([0.5, true]);
});

test("removing a submix whose volume, or a send to which, is modulated leaves no click", async () => {
  const arrange = ({ mixer, tone }) => {
    const still = mixer.createLfo({ frequency: 0, phase: 0.25 });
    const [ducked, sentTo] = [mixer.createSubmix(), mixer.createSubmix()];
    ducked.volume.modulate(still, { depth: -1 });
    mixer.play(tone, { submix: ducked }).send(sentTo).volume.modulate(still, { depth: 1 });
    return [() => sentTo.remove(), () => ducked.remove()];
  };
  expect(await clickOf(arrange)).toBeLessThan(CLICK_LIMIT);
});
