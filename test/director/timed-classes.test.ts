import { expect, test } from "vitest";
import { clickOf, steadyMixer } from "../support/mixing.ts";
import { CLICK_LIMIT, maxDifference, noise, RATE } from "../support/signals.ts";

test.each([
  ["seconds", () => [{ at: 0.1003 }, { at: 0.3007 }]],
  ["beats", (clock) => [{ at: clock.beat(1) }, { at: clock.beat(2.5) }]],
])("a class pauses and resumes at %s as a voice does", async (_name, timesOn) => {
  const heard = [];
  for (const byClass of [false, true]) {
    const { mixer, load, render } = await steadyMixer();
    const game = mixer.createSoundClass();
    const child = mixer.createSoundClass({ parent: game });
    const voice = mixer.play(await load(noise(RATE)), { class: child });
    const [pause, resume] = timesOn(mixer.createClock({ tempo: 533 }));
    const target = byClass ? game : voice;
    target.pause(pause);
    target.resume(resume);
    const states = [];
    for (const seconds of [0.05, 0.15, 0.2]) {
      heard.push((await render(seconds))[0]);
      states.push([voice.state, child.paused]);
    }
    expect(states).toEqual([
      ["playing", false],
      ["paused", byClass],
      ["playing", false],
    ]);
  }
  expect(heard[4].at(-1)).toBe(0);
  for (let part = 0; part < 3; part++) expect(maxDifference(heard[part], heard[part + 3])).toBe(0);
});

test("in mid-block that leaves no click", async () => {
  const click = await clickOf(({ mixer, tone }) => {
    mixer.play(tone);
    return ["pause", "resume"].map((call) => () => mixer.masterClass[call]({ at: mixer.time + 0.0113 }));
  });
  expect(click).toBeLessThan(CLICK_LIMIT);
});

test("a time that is no number acts at once, and a misspelt option throws", async () => {
  const { mixer, play, level, warnings } = await steadyMixer();
  play();
  mixer.masterClass.pause({ at: Number.NaN });
  expect([await level(), warnings[0].code]).toEqual([0, "bad-value"]);
  expect(() => mixer.masterClass.resume({ when: 1 })).toThrow(/when/);
});
