import { oscillator } from "tutti-audio/sources";
import { describe, expect, test } from "vitest";
import { steadyMixer } from "../support/mixing.ts";
import { noise, RATE } from "../support/signals.ts";

async function clockRig(options, mixerOptions = {}) {
  const rig = await steadyMixer(mixerOptions);
  const clock = rig.mixer.createClock(options);
  const impulse = await rig.load(Float32Array.of(1), rig.mixer.sampleRate);
  const beats = [];
  clock.onBeat((beat) => beats.push(beat));
  const hits = async (seconds) => {
    const first = Math.round(rig.mixer.heardTime * rig.mixer.sampleRate);
    const [out] = await rig.render(seconds);
    const frames = [];
    for (let i = out.indexOf(1); i >= 0; i = out.indexOf(1, i + 1)) frames.push(first + i);
    return frames;
  };
  return { ...rig, clock, beats, hits, hit: (at) => rig.mixer.play(impulse, { at }) };
}

test.each([48000, 44100])("the 1,000th beat at 133 bpm lands on its exact frame at %i Hz", async (sampleRate) => {
  const { clock, hit, hits, beats } = await clockRig({ tempo: 133 }, { sampleRate });
  for (const beat of [1, 999, 1000]) hit(clock.beat(beat));
  const frameOf = (beat) => Math.round((beat * 60 * sampleRate) / 133);
  expect(await hits(451.5)).toEqual([1, 999, 1000].map(frameOf));
  expect(beats.map(({ time }) => Math.round(time * sampleRate))).toEqual(
    Array.from({ length: 1001 }, (_, beat) => frameOf(beat)),
  );
});

test("the next beat, subdivision, bar and phrase are found from now", async () => {
  const { clock, hit, hits } = await clockRig({ name: "song", tempo: 120, beatsPerBar: 3, at: 0.1 });
  await hits(2.2);
  const voice = hit(clock.nextBeat());
  hit(clock.nextBeat(0.25));
  hit({ clock: "song", next: "bar" });
  hit(clock.nextBar(4));
  expect(voice.state).toBe("scheduled");
  expect(await hits(4)).toEqual([2.225, 2.6, 3.1, 6.1].map((time) => Math.round(time * RATE)));
});

test("what waits for a beat or a bar follows later changes of tempo and metre", async () => {
  const { clock, hit, hits, beats } = await clockRig({ tempo: 120 });
  hit(clock.beat(5));
  hit(clock.bar(3));
  clock.setTempo(60, { at: clock.beat(2) });
  clock.setTempo(240, { at: 4.5 });
  clock.setBeatsPerBar(3, { bar: 1 });
  // Beat 2 is at 1 s, and beat 5.5 at 4.5 s. Bar 3 is beat 4 + 2 × 3.
  expect(await hits(6)).toEqual([4 * RATE, 5.625 * RATE]);
  expect(beats.slice(3, 8).map(({ bar, beatInBar, tempo }) => [bar, beatInBar, tempo])).toEqual([
    [0, 3, 60],
    [1, 0, 60],
    [1, 1, 60],
    [1, 2, 240],
    [2, 0, 240],
  ]);
  expect(clock.position).toBeCloseTo(11.5, 3);
});

test("a stop, a tween and a submix's tween begin on the beat's frame", async () => {
  const acts = [
    (voice, at) => voice.stop({ at, fade: 0.1 }),
    (voice, at) => voice.volume.to(0, { at, seconds: 0.1 }),
    (_voice, at, mixer) => mixer.master.volume.to(0, { at, seconds: 0.1 }),
  ];
  for (const act of acts) {
    const { mixer, clock, play, render } = await clockRig({ tempo: 133 });
    act(play(), clock.beat(1), mixer);
    const [out] = await render(0.6);
    const frame = Math.round((60 * RATE) / 133);
    expect([out.findIndex((x) => x < 0.99999), out[frame + 2399]]).toEqual([frame, expect.closeTo(0.5, 5)]);
  }
});

const BEAT_FRAME = Math.round((60 * RATE) / 133);
const glide = (at) => ({ at, seconds: 0.02, curve: "linear" });
/** What to do on the beat. */
const TWEENS = {
  pitch: (voice, at) => voice.pitch.to(1.01, glide(at)),
  "a steep pitch": (voice, at) => voice.pitch.to(3, glide(at)),
  pan: (voice, at) => voice.pan.to(-1, glide(at)),
  lowpass: (voice, at) => voice.lowpass.to(100, glide(at)),
  "a highpass that was off": (voice, at) => voice.highpass.to(4000, glide(at)),
  "a send": (voice, at) => voice.send("wet").volume.to(1, glide(at)),
  "a send to a bus": (voice, at) => voice.send("radio").volume.to(1, glide(at)),
  "an effect's parameter": (voice, at) => voice.effects.get("stereoWidth").width.to(0, glide(at)),
  "an effect's mix": (voice, at) => voice.effects.get("stereoWidth").mix.to(0, glide(at)),
  "a parent class's volume": (_voice, at, { parent }) => parent.volume.to(0, glide(at)),
  "a parent class's pitch": (_voice, at, { parent }) => parent.pitch.to(2, glide(at)),
  "a parent class's lowpass": (_voice, at, { parent }) => parent.lowpass.to(100, glide(at)),
  "a mix's fade": (_voice, at, { mix }) => mix.push({ at, fade: 0.02 }),
};

describe.each([true, false])("with simd %s", (simd) => {
  test.each(Object.keys(TWEENS))("a tween of %s begins on the beat's frame", async (name) => {
    const renderWith = async (acts) => {
      const { mixer, clock, load, render } = await clockRig({ tempo: 133 }, { channels: 2, simd });
      const parent = mixer.createSoundClass({ name: "world", lowpass: 3000 });
      mixer.createSoundClass({ name: "steps", parent });
      const mix = mixer.createMix({ classes: { world: { volume: 0.1 } } });
      mixer.createSubmix({ name: "wet" });
      mixer.play(mixer.createBus({ name: "radio" }));
      const voice = mixer.play(await load([noise(RATE), noise(RATE, { seed: 2 })]), {
        class: "steps",
        pitch: 0.9,
        lowpass: 3000,
        effects: [{ type: "stereoWidth", width: 2 }],
        sends: ["wet", "radio"].map((to) => ({ to, volume: 0.2 })),
      });
      if (acts) TWEENS[name](voice, clock.beat(1), { parent, mix });
      return (await render(0.5))[1];
    };
    const [still, moved] = [await renderWith(false), await renderWith(true)];
    const first = moved.findIndex((x, i) => Math.abs(x - still[i]) > 1e-6);
    // A new step moves the playhead for the frame after, and a slight change takes a few more to show.
    expect(first - BEAT_FRAME).toBeGreaterThanOrEqual(0);
    expect(first - BEAT_FRAME).toBeLessThan(3);
  });
});

test("a tween of a procedural source that started in mid-block begins on the beat's frame", async () => {
  const renderWith = async (acts) => {
    const { mixer, clock, render } = await clockRig({ tempo: 133 });
    const voice = mixer.play(oscillator({ frequency: 1000 }), { at: 100 / RATE });
    if (acts) voice.source.frequency.to(4000, glide(clock.beat(1)));
    return (await render(0.5))[0];
  };
  const [still, moved] = [await renderWith(false), await renderWith(true)];
  expect([0, 1, 2]).toContain(moved.findIndex((x, i) => Math.abs(x - still[i]) > 1e-6) - BEAT_FRAME);
});

test("a crossfade on the bar keeps constant power", async () => {
  const { mixer, clock, one, play, render } = await clockRig({ tempo: 200 }, { channels: 2 });
  const old = play({ pan: -1 });
  await render(0.16);
  const next = old.crossfadeTo(one, { at: clock.nextBar(), fade: 0.5, pan: 1, loop: true });
  const [left, right] = await render(1.28);
  expect([right.findIndex((x) => x > 0), old.state, next.state]).toEqual([
    Math.round(1.04 * RATE),
    "stopping",
    "playing",
  ]);
  expect(left.every((x, i) => Math.abs(Math.hypot(x, right[i]) - 1) < 1e-6)).toBe(true);
  await mixer.render(0.4);
  expect(await old.ended).toBe("stopped");
});

test("removing a clock calls off what waits for it, and what is given a time on it later", async () => {
  const { clock, hit, hits, beats } = await clockRig({});
  const voice = hit(clock.bar(100));
  await hits(0.16);
  clock.remove();
  expect([await hits(1), await voice.ended, beats.length]).toEqual([[], "stopped", 1]);
  expect([await hit(clock.nextBar()).ended, await hits(0.16)]).toEqual(["stopped", []]);
  expect(() => hit({ clock: "gone", bar: 1 })).toThrow(/at\.clock must be a clock/);
});

test("the position follows a change of tempo between beats", async () => {
  const { clock, hits } = await clockRig({ tempo: 60 });
  clock.setTempo(6, { at: 0.2 });
  await hits(5.2);
  expect(clock.position).toBeCloseTo(0.7, 4);
});

test("a clock that starts at the end of time can change its tempo, and never beats", async () => {
  const { mixer, clock, beats } = await clockRig({ at: Number.MAX_VALUE });
  clock.setTempo(90);
  await mixer.render(0.1);
  expect(beats).toEqual([]);
});

test("a clock can begin on another's bar, after both have changed their tempo", async () => {
  const { mixer, load, render } = await steadyMixer();
  const click = await load(Float32Array.of(1));
  const first = mixer.createClock({ tempo: 120 });
  const second = mixer.createClock({ tempo: 60, at: first.bar(1) });
  const times = [];
  second.onBeat(({ time }) => times.push(time));
  first.setTempo(250, { at: first.beat(2) });
  second.setTempo(200);
  for (const beat of [0, 1]) mixer.play(click, { at: second.beat(beat) });
  const [out] = await render(2);
  // Two beats of 0.5 s and two of 0.24 s, and then beats of 0.3 s.
  expect([...out.keys()].filter((frame) => out[frame] !== 0)).toEqual([71040, 85440]);
  expect(times).toEqual([1.48, 1.78]);
});
