import { oscillator } from "tutti-audio/sources";
import { describe, expect, test } from "vitest";
import { clickOf, point, steadyMixer } from "../support/mixing.ts";
import { CLICK_LIMIT, peak, RATE } from "../support/signals.ts";

describe("a call takes the place of what waits for its own time or later", () => {
  test.each([
    ["seconds", () => 1],
    ["a beat", (clock) => clock.beat(2)],
  ])("a tween at %s gives way to a set", async (_, timeOn) => {
    const { mixer, play, level } = await steadyMixer();
    const voice = play();
    voice.volume.to(0, { at: timeOn(mixer.createClock()) });
    voice.volume.set(1);
    expect([await level(1.2), voice.volume.value]).toEqual([1, 1]);
  });

  test("tweens in rising order all hold, and an earlier one drops only those after it", async () => {
    const { play, level } = await steadyMixer();
    const { volume } = play();
    for (const at of [0.2, 0.4, 0.6, 0.8]) volume.set(at, { at });
    volume.set(2, { at: 0.5 });
    const heard = [await level(0.3), await level(0.15), await level(0.25), await level(0.3)];
    expect(heard).toEqual([0.2, 0.4, 2, 2].map(Math.fround));
    expect(volume.value).toBe(2);
  });

  test("of two on one frame the later call alone acts, and other parameters are left alone", async () => {
    const { play, level } = await steadyMixer();
    const voice = play({ at: 0.1 });
    voice.volume.set(0, { at: 0.1 });
    voice.volume.to(0.5, { at: 0.1, seconds: 0.4 });
    voice.lowpass.set(10000);
    expect(await level(0.3)).toBeCloseTo(0.75, 2);
  });

  test("between a beat and a time, the tempo at that time decides", async () => {
    for (const [tempo, expected] of [
      [60, [1, 0.5]],
      [240, [0, 0.5]],
    ]) {
      const { mixer, play, level } = await steadyMixer();
      const clock = mixer.createClock({ tempo: 120 });
      const { volume } = play();
      volume.set(0, { at: clock.beat(1) });
      volume.set(0.5, { at: 0.5 });
      clock.setTempo(tempo);
      expect([await level(0.4), await level(0.8)]).toEqual(expected);
    }
  });

  test("so do pauses, stops, seeks and tempos", async () => {
    const { mixer, load, play, level } = await steadyMixer();
    const game = mixer.createSoundClass();
    const clock = mixer.createClock();
    const [paused, inClass, stopped] = [play(), play({ class: game, volume: 2 }), play({ volume: 4 })];
    const sought = mixer.play(await load(new Float32Array(2 * RATE)));
    for (const part of [paused, game, clock]) {
      part.pause({ at: 0.2 });
      part.resume();
    }
    stopped.stop({ at: 0.2 });
    stopped.stop({ fade: 1.6 });
    sought.seek(1.5, { at: 0.2 });
    sought.seek(0);
    clock.setTempo(30, { at: clock.beat(0.5) });
    clock.setTempo(60);
    expect(await level(0.8)).toBeCloseTo(1 + 2 + 4 / 2, 3);
    expect([paused.state, inClass.state, stopped.state, clock.paused]).toEqual([
      "playing",
      "playing",
      "stopping",
      false,
    ]);
    expect([await sought.readOffset(), clock.position]).toEqual([0.8, expect.closeTo(0.8, 6)]);
  });

  test("a mix's pushes are counted, and a pop undoes one that waits", async () => {
    const { mixer, play, level } = await steadyMixer();
    const mix = mixer.createMix({ classes: { master: { volume: 0.5 } }, fadeIn: 0, fadeOut: 0 });
    play();
    mix.push({ at: 0.5 });
    mix.pop();
    mix.push();
    expect([await level(0.3), await level(0.4), mix.pushed]).toEqual([0.5, 0.5, true]);
    mix.pop();
    expect([await level(), mix.pushed]).toEqual([1, false]);
  });
});

describe.each([
  ["a signal, at a time", (_, { signal }) => ({ at: 0.5, signal }), (_, controller) => controller.abort()],
  [
    "a signal, on a beat",
    (clock, { signal }) => ({ at: clock.beat(1), signal }),
    (_, controller) => controller.abort(),
  ],
  ["removing the clock", (clock) => ({ at: clock.beat(1) }), (clock) => clock.remove()],
])("calling off by %s", (_, timingOf, callOff) => {
  const calls = {
    play: ({ play }, when) => play(when),
    tween: ({ voice }, when) => voice.volume.to(0, { seconds: 0.1, ...when }),
    set: ({ voice }, when) => voice.volume.set(0, when),
    stop: ({ voice }, when) => voice.stop(when),
    "a sound's stop": ({ one }, when) => one.stop(when),
    "a class's stop": ({ mixer }, when) => mixer.masterClass.stop(when),
    pause: ({ voice }, when) => voice.pause(when),
    "a class's pause": ({ mixer }, when) => mixer.masterClass.pause(when),
    endLoop: ({ voice }, when) => voice.endLoop(when),
    crossfade: ({ voice, one }, when) => voice.crossfadeTo(one, { loop: true, volume: 3, fade: 0.1, ...when }),
    push: ({ mix }, when) => mix.push(when),
  };

  test.each(Object.keys(calls))("%s", async (name) => {
    const outcomes = [];
    for (const callsOff of [false, true]) {
      const rig = await steadyMixer();
      const [clock, controller, voice] = [rig.mixer.createClock(), new AbortController(), rig.play()];
      const mix = rig.mixer.createMix({ classes: { master: { volume: 0 } } });
      const made = calls[name]({ ...rig, voice, mix }, timingOf(clock, controller));
      await rig.render(0.2);
      if (callsOff) callOff(clock, controller);
      const getters = () => [voice.state, voice.volume.value, voice.loop, mix.pushed, rig.mixer.masterClass.paused];
      const atOnce = getters();
      outcomes.push(await rig.level(0.8));
      if (!callsOff) continue;
      expect([atOnce, getters(), rig.warnings]).toEqual([["playing", 1, true, false, false], atOnce, []]);
      if (made) expect(await made.ended).toBe("stopped");
    }
    expect(outcomes[0]).not.toBe(1);
    expect(outcomes[1]).toBe(1);
  });
});

test("a signal does nothing to a call whose time has come, and one that is aborted already calls it off", async () => {
  const { play, level } = await steadyMixer();
  const controller = new AbortController();
  const { signal } = controller;
  const voice = play({ at: 0.1, signal });
  await level();
  controller.abort();
  voice.volume.set(0, { signal });
  expect([await play({ signal }).ended, await level(), voice.volume.value]).toEqual(["stopped", 1, 1]);
});

test("removing a clock calls off 200 notes, and ends the one of its notes that sounds", async () => {
  const { mixer, render } = await steadyMixer();
  const clock = mixer.createClock({ tempo: 120 });
  const notes = Array.from({ length: 201 }, (_, beat) => {
    const note = mixer.play(oscillator(), { at: clock.beat(beat) });
    note.stop({ at: clock.beat(beat + 0.9) });
    return note;
  });
  const [before] = await render(0.2);
  clock.remove();
  const [after] = await render(1);
  expect(peak(after)).toBeLessThanOrEqual(peak(before));
  expect(peak(after.subarray(0.02 * RATE))).toBe(0);
  expect(new Set(await Promise.all(notes.map(({ ended }) => ended)))).toEqual(new Set(["stopped"]));
});

describe("a crossfade", () => {
  test("from a voice that has not started takes over from the one that is heard", async () => {
    const { one, play, level } = await steadyMixer();
    const first = play();
    const second = first.crossfadeTo(one, { loop: true, volume: 2, at: 2 });
    second.crossfadeTo(one, { loop: true, volume: 4 });
    expect([await level(3.5), first.state, second.state]).toEqual([4, "ended", "ended"]);
  });

  test("that its group refuses leaves the old voice playing", async () => {
    const { mixer, one, play, level } = await steadyMixer();
    const group = mixer.createGroup({ limit: 1, rule: "refuse" });
    const voice = play();
    play({ group, volume: 2 });
    await level();
    voice.crossfadeTo(one, { loop: true, group });
    expect([await level(1.2), voice.state]).toEqual([3, "playing"]);
  });

  test("to a bus leaves behind the send to that bus", async () => {
    const { mixer, play, level } = await steadyMixer();
    const bus = mixer.createBus({ channels: 1 });
    const voice = play({ sends: [{ to: bus }], sendsOnly: true });
    play({ sends: [{ to: bus }], sendsOnly: true, volume: 0.25 });
    await level();
    voice.crossfadeTo(bus, { fade: 0.1 });
    expect(await level(0.5)).toBeCloseTo(0.25, 4);
  });

  test("can be told to leave the sends and the place behind", async () => {
    const { mixer, one, play, level } = await steadyMixer();
    const voice = play({ sends: [{ to: mixer.createBus() }], sendsOnly: true, position: point(10) });
    voice.crossfadeTo(one, { loop: true, sends: [], pan: 0 });
    expect(await level(1.2)).toBe(1);
  });

  test.each([
    ["stopped", (next) => next.stop()],
    ["stopped for a time before its start", (next) => next.stop({ at: 0.5 })],
    ["unloaded", (_, sound) => sound.unload()],
    ["refused by its group", () => {}, { group: "full" }],
  ])("whose new voice is %s leaves the old one playing", async (_, prevent, options = {}) => {
    const { mixer, load, play, level } = await steadyMixer();
    const other = await load(new Float32Array(100).fill(4));
    mixer.createGroup({ name: "full", limit: 1, rule: "refuse" });
    play({ group: "full", volume: 0 });
    const old = play();
    const next = old.crossfadeTo(other, { at: 1, loop: true, ...options });
    prevent(next, other);
    expect([await level(2.5), old.state, next.state]).toEqual([1, "playing", "ended"]);
  });

  test.each([
    [1, [1, 4, 4]],
    [0.5, [4, 4, 4]],
    [1.5, [1, 2, 4]],
  ])("to another voice at %d s has the last word over one at 1 s", async (at, expected) => {
    const { one, play, level } = await steadyMixer();
    const old = play();
    old.crossfadeTo(one, { at: 1, loop: true, volume: 2, fade: 0.1 });
    old.crossfadeTo(one, { at, loop: true, volume: 4, fade: 0.1 });
    expect([await level(0.9), await level(0.5), await level(0.6)]).toEqual(expected);
  });

  test("passes the old voice's place in a group to the new one", async () => {
    const { mixer, one, play, level } = await steadyMixer();
    const group = mixer.createGroup({ limit: 1, rule: "refuse" });
    const old = play({ group });
    await level();
    old.crossfadeTo(one, { group, loop: true, volume: 2, fade: 0.1 });
    expect([await level(), await old.ended]).toEqual([2, "stopped"]);
  });

  test("keeps the class, submix, sends and place, as they are by then", async () => {
    const { mixer, one, play, levels } = await steadyMixer({ channels: 2 });
    const music = mixer.createSoundClass({ volume: 0.5 });
    const attenuation = { minDistance: 2, shape: { type: "cone", innerDegrees: 0, outerDegrees: 360 } };
    const old = play({ class: music, submix: mixer.createSubmix({ volume: 0.3 }), position: point(1), attenuation });
    old.send("eq").volume.set(0.2);
    old.setPosition(point(-4, 0, -3));
    old.setOrientation(point(1, 0, 0));
    const before = await levels();
    const next = old.crossfadeTo(one, { loop: true, fade: 0.05, resampler: "linear" });
    expect(await levels()).toEqual(before.map((level) => expect.closeTo(level, 6)));
    expect([before[0] > 2 * before[1], await old.ended]).toEqual([true, "stopped"]);
    music.muted = true;
    expect(await levels()).toEqual([0, 0]);
    next.crossfadeTo(one, { loop: true, fade: 0.05, class: "master", submix: "master", pan: 1, sends: [] });
    expect(await levels()).toEqual([expect.closeTo(0, 6), 1]);
  });
});

describe("a class that is paused while its clock runs", () => {
  const note = new Float32Array(0.3 * RATE).fill(1);

  test.each([
    ["on beats", (clock, beat) => clock.beat(beat)],
    ["in seconds", (_, beat) => beat / 2],
  ])("lets the notes that are scheduled %s go by, and comes back on the beat", async (_, timeOn) => {
    const { mixer, load, render } = await steadyMixer({ sampleRate: 8000 });
    const [sound, music, clock] = [await load(note), mixer.createSoundClass(), mixer.createClock()];
    for (let beat = 0; beat < 70; beat++) mixer.play(sound, { class: music, at: timeOn(clock, beat) });
    await render(0.4);
    music.pause();
    expect(peak((await render(29.68))[0])).toBe(0);
    music.resume();
    const [out] = await render(1);
    expect(peak(out)).toBeLessThan(1.2);
    expect([30.15, 30.4, 30.6].map((time) => out[Math.round((time - 30.08) * 8000)])).toEqual(
      [1, 0, 1].map((x) => expect.closeTo(x, 3)),
    );
  });

  test("holds only the last of the one-shots of a sound that are played meanwhile, and every loop", async () => {
    const { mixer, load, play, render, level } = await steadyMixer();
    const sound = await load(note);
    mixer.masterClass.pause();
    const notes = [];
    mixer.createClock().onBeat(() => notes.push(mixer.play(sound)));
    for (const volume of [2, 4]) play({ volume });
    await render(3.2);
    mixer.masterClass.resume();
    expect([notes.length, await level(0.1)]).toEqual([7, 1 + 2 + 4]);
    expect(await notes[0].ended).toBe("refused");
  });

  test("holds one whole play of a cue, whatever it draws, and one out of earshot does not take its place", async () => {
    const { mixer, load, render, level } = await steadyMixer();
    const sound = await load(note);
    const sounds = [0, 0.001, 0.002, 0.003].map((start) => ({ sound, region: { start } }));
    const cue = mixer.createCue({ mode: "layers", sounds: [mixer.createCue({ sounds }), sound] });
    mixer.masterClass.pause();
    for (let i = 0; i < 8; i++) mixer.play(cue);
    await render(0.1);
    mixer.play(cue, { position: point(1000), attenuation: { curve: "linear", maxDistance: 10 } });
    await render(0.1);
    mixer.masterClass.resume();
    expect(await level(0.1)).toBe(2);
  });
});

describe.each([
  ["its own", ({ voice }) => voice],
  ["its class's", ({ mixer }) => mixer.masterClass],
])("%s pause holds a voice's", (_, targetOf) => {
  test.each([
    ["fade in", { fade: 2 }, 0.255, 0.505],
    ["fade out", {}, 0.745, 0.495],
  ])("%s", async (_, options, held, later) => {
    const { mixer, play, level } = await steadyMixer();
    const voice = play(options);
    if (!options.fade) voice.stop({ fade: 2 });
    const target = targetOf({ mixer, voice });
    await level(0.5);
    target.pause();
    expect([await level(3), voice.state]).toEqual([0, "paused"]);
    target.resume();
    expect(await level(0.016)).toBeCloseTo(held, 1);
    expect(await level(0.484)).toBeCloseTo(later, 2);
  });
});

test("a paused voice that is stopped ends at once, whatever its fade", async () => {
  const { play, level } = await steadyMixer();
  const voices = [play(), play()];
  voices[1].stop({ fade: 5 });
  await level();
  for (const voice of voices) voice.pause();
  await level();
  for (const voice of voices) voice.stop({ fade: 5 });
  await level(0.05);
  expect(voices.map(({ state }) => state)).toEqual(["ended", "ended"]);
});

test.each([1000, 1024, 1100, 2048, 2049, 3072])(
  "endLoop at frame %i of a loop of 1,024 makes that round the last",
  async (frame) => {
    const { mixer, load, render } = await steadyMixer();
    const voice = mixer.play(await load(new Float32Array(1024).fill(1)), { loop: true });
    voice.endLoop({ at: frame / RATE });
    expect(voice.loop).toBe(true);
    const [out] = await render(0.2);
    expect([out.indexOf(0), voice.loop, await voice.ended]).toEqual([
      1024 * Math.ceil(frame / 1024),
      false,
      "finished",
    ]);
  },
);

test("a pause in a fade leaves no click", async () => {
  const click = await clickOf(({ mixer, tone }) => {
    const voice = mixer.play(tone, { fade: 0.3 });
    return [
      () => voice.pause(),
      () => voice.resume(),
      () => voice.stop({ fade: 0.2 }),
      () => voice.pause(),
      () => voice.resume(),
    ];
  });
  expect(click).toBeLessThan(CLICK_LIMIT);
});

test.each([
  ["aborted", ({ controller }) => controller.abort()],
  ["removed", ({ clock }) => clock.remove()],
])("a note that a clock's resume brings due is called off if it is %s in that tick", async (_, callOff) => {
  const { mixer, play, level } = await steadyMixer();
  const [clock, controller] = [mixer.createClock(), new AbortController()];
  await level();
  clock.pause();
  await level();
  const voice = play({ at: clock.beat(0), signal: controller.signal });
  clock.resume();
  callOff({ clock, controller });
  expect([await level(), await voice.ended]).toEqual([0, "stopped"]);
});

test("a clock that waits on one that is removed goes with it, and one that has started stays", async () => {
  const { mixer, play, level } = await steadyMixer();
  const clock = mixer.createClock();
  const [started, waiting] = [1, 2].map((beat) => mixer.createClock({ at: clock.beat(beat) }));
  const voices = [play({ at: started.beat(1) }), play({ at: waiting.beat(0), volume: 2 })];
  clock.onBeat(({ beat }) => beat === 1 && clock.remove());
  expect([await level(2), started.removed, waiting.removed]).toEqual([1, false, true]);
  expect(voices.map(({ state }) => state)).toEqual(["playing", "ended"]);
});

test("a mix's pop takes the place of one that waits", async () => {
  const { mixer, play, level } = await steadyMixer();
  const mix = mixer.createMix({ classes: { master: { volume: 0.5 } }, fadeIn: 0, fadeOut: 0 });
  play();
  mix.push();
  mix.pop({ at: 1 });
  expect(await level()).toBe(0.5);
  mix.pop();
  expect([await level(), mix.pushed]).toEqual([1, false]);
  mix.push();
  expect([await level(1), mix.pushed]).toEqual([0.5, true]);
});

test("a cooldown follows a play on a clock through a change of tempo", async () => {
  const { mixer, one, level } = await steadyMixer();
  const [cue, clock] = [mixer.createCue({ sounds: [one], cooldown: 0.2 }), mixer.createClock()];
  const first = mixer.play(cue, { at: clock.beat(8) });
  clock.setTempo(60);
  await level();
  expect([first.state, mixer.play(cue, { at: clock.beat(8) }).state]).toEqual(["scheduled", "ended"]);
});

test("a stolen voice is stopping while its group fades it out", async () => {
  const { mixer, play, level } = await steadyMixer();
  const group = mixer.createGroup({ limit: 1, rule: "oldest", fade: 1 });
  const voice = play({ group });
  await level();
  play({ group });
  expect([await level(0.5), voice.state]).toEqual([expect.closeTo(1.5, 2), "stopping"]);
});
