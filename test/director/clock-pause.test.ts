import { expect, test } from "vitest";
import { testMixer } from "../support/mixing.ts";
import { RATE } from "../support/signals.ts";

/** A clock and a class that pause together. `pan` −1 is for what the clock starts, and 1 for a loop. */
async function pausingRig(clockOptions = {}, sampleRate = RATE) {
  const { mixer, load, render } = await testMixer({ sampleRate });
  const clock = mixer.createClock({ tempo: 120, ...clockOptions });
  const music = mixer.createSoundClass();
  const impulse = await load(Float32Array.of(1), sampleRate);
  const heard = [[], []];
  const beats = [];
  let frame = 0;
  clock.onBeat(({ time }) => beats.push(Math.round(time * sampleRate)));
  return {
    ...{ mixer, load, clock, music, beats, hits: heard[0], loopHits: heard[1] },
    hit: (at) => mixer.play(impulse, { at, pan: -1, class: music }),
    async run(seconds: number) {
      const channels = await render(seconds);
      for (const [side, out] of channels.entries()) {
        for (const [i, x] of out.entries()) if (x > 0.5) heard[side].push(frame + i);
      }
      frame += channels[0].length;
    },
    setPaused(paused: boolean, at = undefined) {
      for (const part of [clock, music]) paused ? part.pause({ at }) : part.resume({ at });
    },
  };
}

test.each([48000, 44100, 8000])("a loop and the clock stay in step through any pauses at %i Hz", async (sampleRate) => {
  const rig = await pausingRig({}, sampleRate);
  const oneBeat = new Float32Array(sampleRate / 2).fill(1, 0, 1);
  const options = { loop: true, pan: 1, class: rig.music, at: rig.clock.beat(0) };
  rig.mixer.play(await rig.load(oneBeat, sampleRate), options);
  for (let beat = 0; beat < 12; beat++) rig.hit(rig.clock.beat(beat));
  await rig.run(0.2);
  // Some are over before the fade is.
  for (const seconds of [1.234, 0, 0.004, 0.011, 0.03, 0.7]) {
    rig.setPaused(true);
    await rig.run(seconds);
    rig.setPaused(false);
    await rig.run(0.5);
  }
  expect(rig.hits).toHaveLength(7);
  expect(rig.hits[1] / sampleRate).toBeCloseTo(0.5 + 1.234, 1);
  expect(rig.loopHits).toEqual(rig.hits);
  expect(rig.beats).toEqual(rig.hits);
});

test("a paused clock holds its position, its beats and what is scheduled meanwhile", async () => {
  const { clock, run, hit, hits, beats } = await pausingRig();
  await run(0.8);
  clock.pause();
  clock.pause();
  await run(0.8);
  const held = clock.position;
  expect([clock.paused, held]).toEqual([true, expect.closeTo(1.62, 2)]);
  hit(clock.nextBeat());
  hit(clock.nextBar());
  clock.setTempo(60);
  await run(8);
  expect([clock.position, hits, beats.length]).toEqual([held, [], 2]);
  clock.resume();
  await run(2.4);
  expect([clock.paused, clock.position]).toEqual([false, expect.closeTo(held + 2.4, 6)]);
  expect(hits).toEqual([2, 4].map((beat) => Math.round((9.6 + beat - held) * RATE)));
});

test("a pause on a beat and a resumption at a time keep a loop in step too", async () => {
  const { mixer, load, clock, music, run, hit, hits, loopHits, setPaused } = await pausingRig();
  mixer.play(await load(new Float32Array(RATE / 2).fill(1, 0, 1)), { loop: true, pan: 1, class: music });
  for (let beat = 0; beat < 4; beat++) hit(clock.beat(beat));
  setPaused(true, clock.beat(1.37));
  setPaused(false, 2.0017);
  expect(clock.paused).toBe(false);
  await run(1);
  expect(clock.paused).toBe(true);
  await run(2);
  expect([clock.paused, hits.length, loopHits]).toEqual([false, 4, hits]);
  expect(hits[2] / RATE).toBeCloseTo(2.0017 + 0.63 / 2 - 0.011, 2);
  expect(() => clock.resume({ at: clock.nextBar() })).toThrow(/another clock/);
});

test("a clock that is paused before its first beat keeps its wait", async () => {
  const { clock, run, beats } = await pausingRig({ at: 1 });
  clock.pause();
  await run(2);
  expect([clock.position, beats]).toEqual([0, []]);
  clock.resume();
  await run(1.2);
  expect(beats).toEqual([3 * RATE - 512]);
  expect(clock.position).toBeCloseTo((2 * (0.2 * RATE + 512)) / RATE, 6);
});

test("a cue's cooldown counts a paused clock's beats from where it stands", async () => {
  const { mixer, load, clock, run } = await pausingRig();
  const cue = mixer.createCue({ sounds: [await load(Float32Array.of(1))], cooldown: 0.3 });
  clock.pause();
  await run(5);
  expect([1, 2, 2.2].map((beat) => mixer.play(cue, { at: clock.beat(beat) }).state)).toEqual([
    "scheduled",
    "scheduled",
    "ended",
  ]);
});

test("a removed clock ignores a pause, which never reaches the clock that takes its place", async () => {
  const { mixer, clock, run } = await pausingRig();
  clock.pause();
  clock.remove();
  await run(0.4);
  const next = mixer.createClock({ tempo: 60 });
  clock.pause();
  await run(2);
  expect(next.position).toBeCloseTo(2, 2);
});
