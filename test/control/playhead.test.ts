import { encodeWav } from "tutti-audio";
import { oscillator } from "tutti-audio/sources";
import { describe, expect, test } from "vitest";
import { audioOf, joined, point, testMixer } from "../support/mixing.ts";
import { CLICK_LIMIT, maxDifference, noise, RATE, sine, worstSecondDifference } from "../support/signals.ts";

const samples = noise(3 * RATE);
const blocks = (count: number) => (128 * count) / RATE;

async function rigWith(stream: boolean, audio = samples, rate = RATE) {
  const rig = await testMixer({ channels: 1 });
  return { ...rig, sound: await rig.mixer.load(encodeWav(audioOf(audio, rate)), { stream }) };
}

describe.each([
  ["a loaded sound", false],
  ["a stream", true],
])("%s", (_name, stream) => {
  test("tells its offset through a pitch, a pause and a seek, until it ends", async () => {
    const { mixer, render, sound } = await rigWith(stream, samples, 24000);
    const voice = mixer.play(sound, { region: { start: 1, end: 4 }, offset: 0.5, pitch: 1.5 });
    expect(await voice.readOffset()).toBe(0.5);
    await render(blocks(150));
    expect(await voice.readOffset()).toBeCloseTo(0.5 + 1.5 * 0.4, 4);
    voice.pause();
    await render(0.1);
    const paused = await voice.readOffset();
    await render(0.1);
    expect(await voice.readOffset()).toBe(paused);
    voice.resume();
    await render(0.1);
    voice.seek(2.5);
    expect(await voice.readOffset()).toBe(2.5);
    await render(0.5);
    expect([await voice.ended, await voice.readOffset()]).toEqual(["finished", undefined]);
  });

  test("has an offset that goes round its loop, also while it is virtual", async () => {
    const { mixer, render, sound } = await rigWith(stream);
    const far = { position: point(50), attenuation: { maxDistance: 10 } };
    const voices = [mixer.play(sound, { loop: true }), mixer.play(sound, { loop: { start: 1, end: 2 }, ...far })];
    await render(blocks(2700));
    expect(mixer.stats.virtualVoices).toBe(1);
    for (const voice of voices) expect(await voice.readOffset()).toBeCloseTo(1.2, 4);
  });

  test.each([
    ["in the middle of a round", { startFrame: 24000, endFrame: 48000 }, 700, [0, 48000, 24000, 48000, 24000, 144000]],
    ["in its intro", { startFrame: 24000, endFrame: 48000 }, 10, [0, 144000]],
    ["of the whole sound, far from its end", true, 1200, [0, 144000, 0, 144000]],
    ["of the whole sound, near its end", true, 1000, [0, 144000]],
  ])("leaves a loop %s, and plays to its end", async (_when, loop, wait, pieces) => {
    const { mixer, render, sound } = await rigWith(stream);
    const voice = mixer.play(sound, { loop });
    const [before] = await render(blocks(wait));
    voice.endLoop();
    const heard = joined(before, (await render(7 - blocks(wait)))[0]);
    const expected = new Float32Array(heard.length);
    expected.set(joined(...pieces.flatMap((at, i) => (i % 2 ? [samples.subarray(pieces[i - 1], at)] : []))));
    expect(maxDifference(heard, expected)).toBe(0);
    expect([voice.state, await voice.ended, mixer.stats.starvations]).toEqual(["ended", "finished", 0]);
  });

  test("leaves a loop without a click, wherever in it the playhead is", async () => {
    // The loop starts on a peak of the sound's first frame, so a resampler must remember that it came round.
    const { mixer, render, sound } = await rigWith(stream, sine(100, 1, { rate: 44100, phase: Math.PI / 2 }), 44100);
    for (let wait = 30; wait < 45; wait++) {
      const voice = mixer.play(sound, { loop: { startFrame: 0, endFrame: 441 }, pitch: 1.001 });
      const [before] = await render(blocks(wait));
      voice.endLoop();
      const [after] = await render(blocks(450));
      expect(worstSecondDifference(joined(before, after).subarray(480, RATE))).toBeLessThan(CLICK_LIMIT);
      expect(voice.state).toBe("ended");
    }
  });

  test("can seek past a loop that it has left", async () => {
    const { mixer, sound } = await rigWith(stream);
    const voice = mixer.play(sound, { loop: { start: 0.5, end: 1 } });
    voice.endLoop();
    voice.seek(2.25);
    expect(await voice.readOffset()).toBe(2.25);
  });
});

test("a stream that is about to go round does so once more", async () => {
  const { mixer, render, sound } = await rigWith(true);
  const voice = mixer.play(sound, { loop: { startFrame: 24000, endFrame: 48000 } });
  const [before] = await render(blocks(374));
  voice.endLoop();
  const heard = joined(before, (await render(3.5 - blocks(374)))[0]);
  expect(maxDifference(heard, joined(samples.subarray(0, 48000), samples.subarray(24000)))).toBe(0);
});

test("a stream that is leaving a short loop is not disturbed when another sound is unloaded", async () => {
  const heard = async (unloads) => {
    const { mixer, load, render, sound } = await rigWith(true);
    const other = await load(noise(100));
    const voice = mixer.play(sound, { loop: { startFrame: 0, endFrame: 300 } });
    await render(blocks(10));
    voice.endLoop();
    if (unloads) other.unload();
    return (await render(0.2))[0];
  };
  expect(maxDifference(await heard(true), await heard(false))).toBe(0);
});

test("a virtual voice that leaves its loop finishes on time", async () => {
  const { mixer, render, sound } = await rigWith(false);
  const voice = mixer.play(sound, { loop: true, position: point(50), attenuation: { maxDistance: 10 } });
  await render(7);
  voice.endLoop();
  await render(1.99);
  expect(voice.state).toBe("playing");
  await render(0.02);
  expect(voice.state).toBe("ended");
});

test("a layered cue has its sound's offset, a procedural source has none, and closing answers who waits", async () => {
  const { mixer, render, sound } = await rigWith(false);
  const layered = mixer.play(mixer.createCue({ mode: "layers", sounds: [oscillator(), sound] }));
  const tone = mixer.play(oscillator());
  tone.endLoop();
  await render(blocks(375));
  expect([await layered.readOffset(), await tone.readOffset()]).toEqual([1, undefined]);
  const closing = mixer.close();
  expect(await layered.readOffset()).toBeUndefined();
  await closing;
});
