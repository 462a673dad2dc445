import { encodeWav } from "tutti-audio";
import { delay } from "tutti-audio/effects";
import { oscillator } from "tutti-audio/sources";
import { describe, expect, test } from "vitest";
import { audioOf, clickOf, point, steadyMixer, testMixer } from "../support/mixing.ts";
import { CLICK_LIMIT, maxDifference, noise, peak, RATE, rms } from "../support/signals.ts";

describe("virtual voices", () => {
  test("beyond maxVoices the quietest are virtual, priority comes first, and they come back when there is room", async () => {
    const { mixer, play, level } = await steadyMixer({ maxVoices: 2 });
    const voices = [1, 8, 2, 4].map((volume) => play({ volume }));
    expect([await level(128 / RATE), mixer.stats.voices, mixer.stats.virtualVoices]).toEqual([12, 2, 2]);
    const important = play({ volume: 0.25, priority: 1 });
    expect(await level()).toBe(8.25);
    important.stop();
    voices[1].pause();
    expect(await level()).toBe(6);
    voices[1].resume();
    expect(await level()).toBe(12);
    const { voices: seen } = await mixer.inspect();
    expect(seen.map(({ voice, virtual, volume }) => [voices.indexOf(voice), virtual, volume])).toEqual([
      [0, true, 1],
      [1, false, 8],
      [2, true, 2],
      [3, false, 4],
    ]);
  });

  test("equal voices don't change places", async () => {
    const { mixer, load, render } = await testMixer({ channels: 1, maxVoices: 3 });
    for (let i = 0; i < 8; i++) mixer.play(await load(new Float32Array(100).fill(2 ** i)), { loop: true });
    expect(new Set((await render(0.5))[0])).toEqual(new Set([7]));
  });

  const sources = {
    "a clip": (rig) => rig.load(noise(30011), 44100),
    "a stream": ({ mixer }) => mixer.load(encodeWav(audioOf(noise(30011), 44100)), { stream: true }),
    "a procedural source": () => oscillator({ frequency: 333 }),
  };

  test.each(Object.keys(sources))(
    "%s that went out of earshot and came back matches one that never did",
    async (name) => {
      const run = async (leaves) => {
        const rig = await testMixer({ channels: 1 });
        const { mixer, render } = rig;
        const voice = mixer.play(await sources[name](rig), {
          loop: true,
          pitch: 1.07,
          position: point(1),
          attenuation: { maxDistance: 9 },
          at: 0.01,
        });
        voice.pitch.to(0.61, { at: 0.5, seconds: 0.05 });
        voice.pause({ at: 0.7 });
        voice.resume({ at: 0.8003 });
        await render(0.2);
        voice.setPosition(point(leaves ? 10 : 1));
        const [away] = await render(1.8);
        expect([mixer.stats.virtualVoices, peak(away.subarray(4800)) === 0, voice.state]).toEqual([
          leaves ? 1 : 0,
          leaves,
          "playing",
        ]);
        voice.setPosition(point(1));
        const back = (await render(0.3))[0].subarray(3000);
        await mixer.close();
        return back;
      };
      const stayed = await run(false);
      expect(rms(stayed)).toBeGreaterThan(0.2);
      expect(maxDifference(await run(true), stayed)).toBeLessThan(1e-6);
    },
  );

  test("a virtual one-shot ends on time", async () => {
    const { mixer, load, render } = await testMixer();
    const voice = mixer.play(await load(noise(4800)), { position: point(10), attenuation: { maxDistance: 5 } });
    await render(0.09);
    expect(voice.state).toBe("playing");
    await render(0.02);
    expect([voice.state, await voice.ended, mixer.stats.virtualVoices]).toEqual(["ended", "finished", 0]);
  });

  test("a voice that feeds a bus from its source stays real however far it is", async () => {
    const { mixer, play, level } = await steadyMixer();
    const radio = mixer.createBus({ channels: 1 });
    play({ position: point(999), attenuation: { maxDistance: 5 }, sends: [{ to: radio, pre: true }] });
    mixer.play(radio);
    expect(await level()).toBe(1);
  });

  test("going and coming leave no click, also in an echo", async () => {
    const arrange = async ({ mixer, tone, load }) => {
      const silence = await load(new Float32Array(2400));
      mixer.play(tone, {
        lowpass: 900,
        effects: [delay({ time: 0.03, feedback: 0 })],
        sends: [{ to: "eq", volume: 0.2 }],
      });
      const push = () => mixer.play(silence, { priority: 1 });
      return [push, () => {}, push, () => mixer.play(silence, { priority: 1 }).stop({ at: mixer.time + 0.002 })];
    };
    expect(await clickOf(arrange, { maxVoices: 1 })).toBeLessThan(CLICK_LIMIT);
  });

  test("tails can't take the seats of new voices", async () => {
    const { mixer, one, play, level } = await steadyMixer({ maxVoices: 2 });
    for (let i = 0; i < 30; i++)
      mixer.play(one, { at: 0.04 * i, volume: 0, effects: [delay({ time: 2, feedback: 0.9 })] });
    await level(1.3);
    play();
    expect([await level(), mixer.stats.ringingVoices]).toEqual([1, 2]);
  });
});

describe("concurrency groups", () => {
  const members = [
    { volume: 4, position: point(2), priority: 1 },
    { volume: 1, position: point(1), priority: 2 },
    { volume: 16, position: point(8), priority: 3 },
    { volume: 8, position: point(1), priority: 0 },
  ];

  async function outcomes(rule, newcomer) {
    const { mixer, play, level } = await steadyMixer();
    mixer.createGroup({ name: "g", limit: 4, rule });
    const voices = members.map((options) => play({ ...options, group: "g" }));
    play({ volume: 0.001 });
    await level();
    voices.push(play({ group: "g", ...newcomer }));
    await level();
    const ended = voices.flatMap((voice, i) => (voice.state === "ended" ? [[i, voice.ended]] : []));
    return Promise.all(ended.flat());
  }

  test.each([
    ["refuse", [4, "refused"]],
    ["oldest", [0, "stolen"]],
    ["quietest", [1, "stolen"]],
    ["farthest", [2, "stolen"]],
    ["lowestPriority", [3, "stolen"]],
  ])("the rule %s", async (rule, expected) => {
    expect(await outcomes(rule, { volume: 9, position: point(1), priority: 0 })).toEqual(expected);
  });

  test.each(["quietest", "farthest", "lowestPriority"])("a newcomer that is itself the %s is refused", async (rule) => {
    expect(await outcomes(rule, { position: point(99), priority: -1 })).toEqual([4, "refused"]);
  });

  test("a stolen voice fades for the group's time, without a click", async () => {
    const { mixer, play, level } = await steadyMixer();
    const group = mixer.createGroup({ limit: 1, fade: 0.32 });
    play({ group });
    await level();
    play({ group, volume: 0 });
    expect(await level()).toBeCloseTo(0.5, 3);
    const arrange = ({ mixer, tone }) => {
      const options = { group: mixer.createGroup({ limit: 1 }) };
      mixer.play(tone, options);
      return () => mixer.play(tone, { ...options, volume: 0 });
    };
    expect(await clickOf(arrange)).toBeLessThan(CLICK_LIMIT);
  });

  test("a burst in one tick never sounds above the limit", async () => {
    const { mixer, play, render } = await steadyMixer();
    const group = mixer.createGroup({ limit: 3 });
    for (let i = 0; i < 50; i++) play({ group });
    expect(peak((await render(0.05))[0])).toBe(3);
  });
});

test("a dozing virtual voice follows its class's pitch and pauses, and ends on the same block as a real one", async () => {
  const endOf = async (x) => {
    const { mixer, load, render } = await testMixer();
    const soundClass = mixer.createSoundClass();
    const options = { class: soundClass, position: point(x), attenuation: { maxDistance: 5 } };
    const ended = mixer.play(await load(noise(RATE), 44100), options).ended.then(() => mixer.time);
    for (const act of [() => soundClass.pitch.set(1.7), () => soundClass.pause(), () => soundClass.resume()]) {
      await render(0.16);
      act();
    }
    await render(1);
    return ended;
  };
  expect(await endOf(10)).toBe(await endOf(1));
});

test("a voice whose pitch is set while it is virtual comes back where one that stayed real is", async () => {
  const heardAfter = async (x) => {
    const { mixer, load, render } = await testMixer();
    const options = { position: point(x), attenuation: { maxDistance: 5 } };
    const voice = mixer.play(await load(noise(RATE), 44100), options);
    await render(0.1);
    voice.pitch.set(1.7);
    await render(0.1);
    voice.setPosition(point(1));
    await render(0.2);
    return (await render(0.05))[1];
  };
  const real = await heardAfter(1);
  expect(rms(real)).toBeGreaterThan(0.01);
  expect(maxDifference(await heardAfter(10), real)).toBeLessThan(1e-4);
});
