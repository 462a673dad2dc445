import { expect, test } from "vitest";
import { audioOf, clickOf, steadyMixer, testMixer } from "../support/mixing.ts";
import { CLICK_LIMIT, maxDifference, noise, RATE, rms, sine, worstSecondDifference } from "../support/signals.ts";

const wobble = (mixer, param, depth) => param.modulate(mixer.createLfo({ frequency: 11 }), { depth });

/** Each is a voice's options, and a tween that begins `at` in mid-block. What begins `earlier` is still moving then. */
const CASES = {
  "a modulated effect's parameter": [
    { effects: [{ type: "distortion", driveDb: 0 }] },
    ({ mixer, voice, at }) => {
      const { outputDb } = voice.effects.get("distortion");
      wobble(mixer, outputDb, 4);
      outputDb.to(-1, { at });
    },
  ],
  "the depth of an effect's modulation": [
    { effects: [{ type: "compressor", thresholdDb: 0 }] },
    ({ mixer, voice, at }) => wobble(mixer, voice.effects.get("compressor").makeupDb, 4).depth.to(3, { at }),
  ],
  "an effect's modulated mix": [
    { effects: [{ type: "delay", time: 0.005, feedback: 0, mix: 0.5 }] },
    ({ mixer, voice, at }) => {
      const { mix } = voice.effects.get("delay");
      wobble(mixer, mix, 0.3);
      mix.to(0.4, { at });
    },
  ],
  "a class's low-pass while the voice's closes": [
    {},
    ({ voice, soundClass, at, earlier }) => {
      voice.lowpass.to(150, { at: earlier });
      soundClass.lowpass.to(5000, { at });
    },
  ],
  "a mix while another fades in": [
    {},
    ({ mixer, at, earlier }) => {
      mixer.createMix({ classes: { world: { lowpass: 150, volume: 0.5 } }, fadeIn: 0.016 }).push({ at: earlier });
      mixer.createMix({ classes: { world: { lowpass: 2000, volume: 0.3 } } }).push({ at });
    },
  ],
  "a voice's pitch while its class's rises": [
    {},
    ({ voice, soundClass, at, earlier }) => {
      soundClass.pitch.to(3, { at: earlier });
      voice.pitch.to(0.9, { at });
    },
  ],
  "a high-pass that was off": [{}, ({ voice, at }) => voice.highpass.to(1000, { at, curve: "linear" })],
};

test.each(Object.keys(CASES))("a tween of %s begins in mid-block without a click", async (name) => {
  const [options, act] = CASES[name];
  for (const block of [40, 41]) {
    for (const onset of [64, 120, 127]) {
      const { mixer, load, render } = await testMixer({ maxVoices: 4 });
      const soundClass = mixer.createSoundClass({ name: "world" });
      const tone = await load([sine(100, 0.2), sine(100, 0.2)]);
      const voice = mixer.play(tone, { class: soundClass, loop: true, ...options });
      await render(128 / RATE);
      act({ mixer, voice, soundClass, at: (128 * block + onset) / RATE, earlier: (128 * (block - 2)) / RATE });
      const heard = (await render(0.14))[0].subarray(3500);
      await mixer.close();
      expect(rms(heard)).toBeGreaterThan(0.05);
      expect(worstSecondDifference(heard)).toBeLessThan(CLICK_LIMIT);
    }
  }
});

test.each([
  ["compressor", "ratio", { sidechain: "key", thresholdDb: -30 }],
  ["limiter", "ceilingDb", { ceilingDb: -12, truePeak: true }],
  ["distortion", "driveDb", {}],
  ["reverb", "decay", {}],
  ["convolution", "mix", { response: audioOf(noise(9000, { seed: 3 })) }],
])("a %s that is run in two parts sounds the same", async (type, param, options) => {
  const renderWith = async (onsets) => {
    const { mixer, load, render } = await testMixer({ maxVoices: 4 });
    const bursts = noise(RATE, { seed: 2 }).map((x, i) => (i % 3000 < 900 ? x : 0));
    mixer.play(await load(bursts), { submix: mixer.createSubmix({ name: "key" }) });
    const target = mixer.play(await load(noise(RATE)), { effects: [{ type, ...options }] }).effects.get(type)[param];
    for (const [i, onset] of onsets.entries()) target.to(target.value, { at: (1280 * (i + 1) + onset) / RATE });
    const [left] = await render(0.25);
    await mixer.close();
    return left;
  };
  expect(maxDifference(await renderWith([1, 127, 3, 64, 17, 126]), await renderWith([]))).toBeLessThan(1e-6);
});

test.each([
  ["volume", { volume: 0.2, lowpass: RATE / 2 }],
  ["low-pass", { volume: 1, lowpass: 300 }],
])("a tween of occlusion moves the %s from its exact frame", async (_, occlusion) => {
  const frame = 128 * 10 + 100;
  const renderWith = async (acts) => {
    const { mixer, load, render } = await testMixer({ maxVoices: 4 });
    const voice = mixer.play(await load(noise(RATE)), { position: { x: 0, y: 0, z: -1 }, attenuation: { occlusion } });
    if (acts) voice.occlusion.to(1, { at: frame / RATE });
    return (await render(0.04))[0];
  };
  const [still, moved] = [await renderWith(false), await renderWith(true)];
  const first = moved.findIndex((x, i) => Math.abs(x - still[i]) > 1e-6);
  expect(first - frame).toBeGreaterThanOrEqual(0);
  expect(first - frame).toBeLessThan(3);
});

test.each([0, 1, 64, 127])(
  "a tween that takes over %i frames into a block starts from where the last one is",
  async (onset) => {
    const { play, render } = await steadyMixer();
    const { volume } = play({ volume: 0 });
    const turn = 1280 + onset;
    volume.to(1, { seconds: 2048 / RATE });
    volume.to(0, { at: turn / RATE, seconds: 4096 / RATE });
    const [heard] = await render(0.1);
    for (const frame of [1408, 2560])
      expect(heard[frame - 1]).toBeCloseTo((turn / 2048) * (1 - (frame - turn) / 4096), 5);
  },
);

test.each([0, 0.001])("the shortest exponential fade to %d does not click", async (target) => {
  const click = await clickOf(({ mixer, tone }) => {
    const voice = mixer.play(tone);
    return [target, 1].map((volume) => () => voice.volume.to(volume, { curve: "exponential", at: mixer.time + 0.002 }));
  });
  expect(click).toBeLessThan(CLICK_LIMIT);
});
