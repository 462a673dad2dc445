import { describe, expect, test } from "vitest";
import { clickOf, point, steadyMixer } from "../support/mixing.ts";
import { CLICK_LIMIT, RATE } from "../support/signals.ts";

const statesOf = (voices) => voices.map(({ state }) => state);

describe("stopping many voices", () => {
  test("a class stops those below it and those that wait, and no others", async () => {
    const { mixer, play, level } = await steadyMixer();
    const game = mixer.createSoundClass({ name: "game" });
    mixer.createSoundClass({ name: "steps", parent: game });
    const voices = [
      play({ class: game }),
      play({ class: "steps" }),
      play({ class: game, at: 9 }),
      play({ volume: 0.25 }),
    ];
    await level();
    game.stop();
    voices.push(play({ class: game, volume: 0.5 }));
    expect(await level()).toBe(0.75);
    expect(statesOf(voices)).toEqual(["ended", "ended", "ended", "playing", "playing"]);
    expect(await voices[2].ended).toBe("stopped");
  });

  test("a sound stops its own, a cue's too, on the frame given", async () => {
    const { mixer, one, play, load, render } = await steadyMixer();
    play();
    mixer.play(mixer.createCue({ sounds: [one] }), { loop: true });
    mixer.play(await load(new Float32Array(1000).fill(0.25)), { loop: true });
    one.stop({ at: 1001 / RATE, fade: 0 });
    expect([...(await render(0.1))[0].subarray(1000, 1002)]).toEqual([2.25, 0.25]);
    expect(() => one.stop({ faed: 1 })).toThrow(/faed/);
  });

  test.each([
    ["class", ({ mixer }) => mixer.masterClass],
    ["sound", ({ tone }) => tone],
  ])("by %s leaves no click", async (_name, ownerIn) => {
    const click = await clickOf((rig) => {
      rig.mixer.play(rig.tone);
      return () => ownerIn(rig).stop();
    });
    expect(click).toBeLessThan(CLICK_LIMIT);
  });
});

describe("removing", () => {
  test("a group lets its voices play on, and they don't count against the next", async () => {
    const { mixer, play, level } = await steadyMixer();
    const old = mixer.createGroup({ name: "few", limit: 1 });
    play({ group: old });
    await level();
    old.remove();
    mixer.createGroup({ name: "few", limit: 1, rule: "refuse" });
    old.remove();
    const voices = [play({ group: "few" }), play({ group: "few" })];
    expect(await level()).toBe(2);
    expect(statesOf(voices)).toEqual(["playing", "ended"]);
    expect(() => play({ group: old })).toThrow(/group that was removed/);
  });

  test("an attenuation leaves its voices as they are, and its handle can't change the next", async () => {
    const { mixer, play, level } = await steadyMixer();
    const old = mixer.createAttenuation({ name: "far", minDistance: 2 });
    play({ attenuation: old, position: point(0, 0, -4) });
    old.remove();
    const next = mixer.createAttenuation({ name: "far" });
    play({ attenuation: "far", position: point(0, 0, -4) });
    old.configure({ minDistance: 4 });
    old.remove();
    expect(await level()).toBeCloseTo(0.5 + 0.25, 5);
    next.configure({ minDistance: 4 });
    expect(await level()).toBeCloseTo(0.5 + 1, 5);
    expect(() => play({ attenuation: old })).toThrow(/attenuation that was removed/);
  });

  test("makes room under the limits", async () => {
    const { mixer } = await steadyMixer();
    for (const create of [() => mixer.createGroup({ limit: 1 }), () => mixer.createAttenuation()]) {
      const made = [];
      expect(() => {
        while (made.length < 5000) made.push(create());
      }).toThrow(/at most/);
      made[7].remove();
      create();
      expect(create).toThrow(/at most/);
    }
  });

  test("a cue frees its name, and a cue that holds it plays on", async () => {
    const { mixer, one, level } = await steadyMixer();
    const inner = mixer.createCue({ name: "hit", sounds: [one] });
    const outer = mixer.createCue({ sounds: [inner] });
    inner.remove();
    mixer.createCue({ name: "hit", sounds: [one], volume: 0.5 });
    inner.remove();
    for (const cue of [outer, "hit"]) mixer.play(cue, { loop: true });
    expect(await level()).toBe(1.5);
    expect(() => mixer.play(inner)).toThrow(/source must be/);
  });
});
