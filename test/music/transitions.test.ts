import { describe, expect, test } from "vitest";
import { sized } from "../support/requirements.ts";
import { maxDifference, RATE, sine, worstSecondDifference } from "../support/signals.ts";
import { BAR, BEAT, scoreMixer, stepsOf } from "./support.ts";

describe("a segment", () => {
  test("repeats with its pickup before each first bar, and its tail over the next", async () => {
    const { load, play, until } = await scoreMixer();
    const stem = await load(
      new Float32Array(BEAT + BAR + 2 * BEAT)
        .fill(1, 0, BEAT)
        .fill(10, BEAT)
        .fill(100, BEAT + BAR),
    );
    play({ segments: { a: { bars: 1, pickupBeats: 1, stems: [stem] } } });
    const round = (first) => [
      [first - BEAT, 11],
      [first, 110],
      [first + 2 * BEAT, 10],
    ];
    expect(stepsOf(await until(3 * BAR - 1))).toEqual([
      [0, 1],
      [BEAT, 10],
      ...round(BEAT + BAR),
      ...round(BEAT + 2 * BAR),
    ]);
  });

  test("is followed by a list with repeats, each with its own tempo and metre, and the music ends with its last tail", async () => {
    const { flat, segment, play, until } = await scoreMixer();
    const music = play({
      segments: {
        a: await segment(1, 1, { next: [{ segment: "b", repeat: 2 }, "c"] }),
        b: { bars: 1, tempo: 240, beatsPerBar: 3, stems: [await flat(2, 6 * BEAT)], next: "a" },
        c: { bars: 1, stems: [await flat(3, BAR + BEAT)], next: [] },
      },
    });
    const [segments, bars] = [[], []];
    music.onSegment(({ name, time }) => segments.push([name, time * RATE]));
    music.clock.onBar(({ bar, time, tempo, beatsPerBar }) => bars.push([bar, time * RATE, tempo, beatsPerBar]));
    expect(stepsOf(await until(6 * BAR))).toEqual([
      [0, 1],
      [BAR, 2],
      [4 * BAR, 3],
      [5 * BAR + BEAT, 0],
    ]);
    expect(segments).toEqual([
      ["a", 0],
      ["b", BAR],
      ["b", 2.5 * BAR],
      ["c", 4 * BAR],
    ]);
    expect(bars.slice(0, 4)).toEqual([
      [0, 0, 480, 4],
      [1, BAR, 240, 3],
      [2, 2.5 * BAR, 240, 3],
      [3, 4 * BAR, 480, 4],
    ]);
    expect(await music.ended).toBe("finished");
  });

  test("draws a random follower by the seed, and never the same twice running", async () => {
    async function draws(seed) {
      const { segment, play, until } = await scoreMixer({ seed });
      const back = { next: "hub" };
      const hub = await segment(1, 0.25, { next: { mode: "random", segments: ["a", "b", "c"] } });
      const [a, b, c] = await Promise.all([2, 3, 4].map((level) => segment(level, 0.25, back)));
      play({ segments: { hub, a, b, c } });
      return stepsOf(await until(40 * BEAT)).flatMap(([, level]) => (level > 1 ? level : []));
    }
    const drawn = await draws(1);
    expect([drawn.length, new Set(drawn).size, drawn.some((level, i) => level === drawn[i - 1])]).toEqual([
      20,
      3,
      false,
    ]);
    expect(await draws(1)).toEqual(drawn);
    expect(await draws(2)).not.toEqual(drawn);
  });

  test.each([44100, 48000, 96000])("with no tail joins itself with no click, from %i Hz at 133 bpm", async (rate) => {
    const { load, play, until } = await scoreMixer();
    const frames = Math.round((60 / 133) * rate);
    const stem = await load(
      Float32Array.from({ length: frames }, (_, i) => 0.5 * Math.cos((2 * Math.PI * 45 * i) / frames)),
      rate,
    );
    play({ tempo: 133, beatsPerBar: 1, segments: { a: { bars: 1, stems: [stem] } } });
    const heard = (await until(6 * RATE)).subarray(1000);
    expect(worstSecondDifference(heard)).toBeLessThan(0.002);
    // It keeps to the tempo, and not to its file's rounded length. One frame is 0.0065.
    const wanted = sine((45 * 133) / 60, 6, { phase: Math.PI / 2 }).subarray(1000);
    expect(maxDifference(heard, wanted)).toBeLessThan(0.01);
  });
});

describe("a transition", () => {
  test.each([
    [{}, BAR],
    [{ on: "now" }, 1280],
    [{ on: "beat" }, BEAT],
    [{ on: "beat", every: 0.5 }, BEAT / 2],
    [{ on: "bar", every: 2 }, 2 * BAR],
    [{ on: "marker" }, 3 * BEAT],
    [{ on: "marker", marker: "late" }, 9 * BEAT],
    [{ on: "end" }, 3 * BAR],
  ])("with %j is on its frame", async (rule, frame) => {
    const { segment, play, until } = await scoreMixer();
    const a = await segment(1, 3, { markers: { early: 3, late: 9 } });
    const music = play({ segments: { a, b: await segment(10) }, transitions: [rule] });
    await until(1280);
    music.goTo("b");
    const heard = await until(4 * BAR);
    expect(stepsOf(heard)).toEqual([
      [0, 1],
      [frame, 10],
    ]);
    expect(heard[frame]).toBeCloseTo(frame === 3 * BAR ? 10 : 11, 3);
  });

  test.each([
    ["start", 0],
    ["same", 4],
    ["last", 2],
    [{ marker: "solo" }, 6.5],
  ])("enters at %j", async (enter, beat) => {
    const { ramp, segment, play, until } = await scoreMixer();
    const b = { bars: 2, stems: [await ramp(100, 2 * BAR)], markers: { solo: 6.5 } };
    const music = play({ segments: { b, a: await segment(0, 2) } });
    await until(BEAT + 128);
    music.goTo("a", { on: "beat" });
    await until(3 * BEAT);
    music.goTo("b", { enter });
    const beats = [];
    music.clock.onBeat(({ time, beatInBar }) => time * RATE > 6 * BEAT && beats.push([time * RATE, beatInBar]));
    expect((await until(7.5 * BEAT))[7 * BEAT]).toBeCloseTo(101 + beat, 4);
    const next = Math.floor(beat) + 1;
    expect(beats[0]).toEqual([(6 + next - beat) * BEAT, next % 4]);
    expect(music.position).toEqual({ segment: "b", beat: expect.closeTo((beat + 1.5) % 8, 6) });
  });

  test("has fades of its own, at constant power", async () => {
    const { segment, play, until } = await scoreMixer();
    const music = play({ segments: { a: await segment(1, 3), b: await segment(10, 3) } });
    await until(1280);
    music.goTo("b", { fadeOut: 0.25, fadeIn: 0.5 });
    const heard = await until(3 * BAR);
    const wanted = (t) => Math.cos(Math.PI * Math.min(0.5, t)) + 10 * Math.sin((Math.PI / 2) * t);
    for (const t of [0.1, 0.25, 0.75, 1]) expect(heard[BAR + t * BAR - 1]).toBeCloseTo(wanted(t), 4);
  });

  test("from the last bar of a loop with no tail fades out as from any other", async () => {
    const { segment, play, until } = await scoreMixer();
    const music = play({ segments: { a: await segment(1), b: await segment(0) } });
    await until(1280);
    music.goTo("b", { fadeOut: 0.25 });
    const heard = await until(2 * BAR);
    expect([heard[BAR - 1], heard[1.25 * BAR - 1], heard[1.5 * BAR]]).toEqual([1, Math.fround(Math.SQRT1_2), 0]);
  });

  test("goes over a bridge, and a call during that waits for the other side", async () => {
    const { segment, play, until } = await scoreMixer();
    const segments = {
      a: await segment(1, 2),
      bridge: await segment(2, 2),
      b: await segment(3, 2),
      c: await segment(4),
    };
    const music = play({ segments, transitions: [{ from: "a", via: "bridge" }] });
    await until(1280);
    music.goTo("b");
    await until(BAR + BEAT);
    expect(music.position).toEqual({ segment: "b", beat: 0 });
    music.goTo("c");
    expect(stepsOf(await until(5 * BAR))).toEqual([
      [0, 1],
      [BAR, 2],
      [3 * BAR, 3],
      [4 * BAR, 4],
    ]);
  });

  test("takes the rule that names most", async () => {
    const { segment, play, until } = await scoreMixer();
    const transitions = [
      { from: "a", to: "b", on: "beat" },
      { to: "b", on: "end" },
      { from: "b", on: "beat", every: 2 },
      { on: "now" },
    ];
    const music = play({
      segments: { a: await segment(1, 2), b: await segment(2, 2), c: await segment(3, 2) },
      transitions,
    });
    for (const [frame, to] of [
      [1280, "b"],
      [BEAT + 1000, "c"],
      [4 * BEAT, "b"],
    ]) {
      await until(frame);
      music.goTo(to);
    }
    expect(stepsOf(await until(3 * BAR))).toEqual([
      [0, 1],
      [BEAT, 2],
      [3 * BEAT, 3],
      [3 * BEAT + 2 * BAR, 2],
    ]);
  });

  test.each([
    [2.9, BAR],
    [3.1, 2 * BAR],
    [7.5, 3 * BAR],
  ])("that is asked for at beat %d takes the first bar before which its pickup fits", async (beat, frame) => {
    const { load, segment, play, until } = await scoreMixer();
    const b = {
      bars: 4,
      pickupBeats: 1,
      stems: [await load(new Float32Array(BEAT + 4 * BAR).fill(10, 0, BEAT).fill(100, BEAT))],
    };
    const music = play({ segments: { a: await segment(1, 2), b } });
    await until(beat * BEAT);
    music.goTo("b");
    expect(stepsOf(await until(4 * BAR))).toEqual([
      [0, 1],
      [frame - BEAT, 11],
      [frame, 100],
    ]);
  });

  test("is the last that was asked for, until it has begun to sound", async () => {
    const { flat, segment, play, until } = await scoreMixer();
    const b = { bars: 2, pickupBeats: 1, stems: [await flat(10, BEAT + 2 * BAR)] };
    const music = play({ segments: { a: await segment(1, 8), b, c: await segment(100) } });
    for (const [beat, to] of [
      [1, "b"],
      [2, "c"],
      [3, "a"],
      [5, "c"],
      [6, "b"],
      [7.5, "c"],
    ]) {
      await until(beat * BEAT);
      music.goTo(to);
    }
    expect(stepsOf(await until(4 * BAR))).toEqual([
      [0, 1],
      [7 * BEAT, 11],
      [2 * BAR, 10],
      [3 * BAR, 100],
    ]);
  });

  test("is chosen by a parameter, at the start too", async () => {
    const { mixer, segment, play, until } = await scoreMixer();
    const danger = mixer.createParameter({ name: "danger" });
    const [calm, tense, fight] = await Promise.all([0, 0.3, 0.7].map((value, i) => segment(i + 1, 1, { value })));
    danger.set(0.5);
    play({ by: "danger", segments: { calm, tense, fight } });
    danger.set(1, { at: 0.6 });
    danger.set(0.1, { at: 1.6 });
    expect(stepsOf(await until(5 * BAR))).toEqual([
      [0, 2],
      [2 * BAR, 3],
      [4 * BAR, 1],
    ]);
  });

  test("is not undone by the glide of a parameter that was set before it", async () => {
    const { mixer, segment, play, until } = await scoreMixer();
    const danger = mixer.createParameter({ name: "danger", glide: 1 });
    const segments = {
      calm: await segment(1, 1, { value: 0 }),
      fight: await segment(2, 1, { value: 0.9 }),
      won: await segment(3),
    };
    danger.set(1);
    const music = play({ by: "danger", segments });
    await until(2.5 * BAR);
    danger.set(0);
    music.goTo("won");
    await until(5.5 * BAR);
    danger.set(1);
    expect(stepsOf(await until(9 * BAR))).toEqual([
      [0, 2],
      [3 * BAR, 3],
      [8 * BAR, 2],
    ]);
  });

  test("that is asked for with the play comes after the start, and outlasts a reload in its pickup", async () => {
    const { mixer, flat, segment, until } = await scoreMixer();
    const segments = { a: await segment(1, 4), b: { bars: 4, pickupBeats: 2, stems: [await flat(10, 5 * BAR)] } };
    const theme = mixer.createMusic({ tempo: 480, start: "a", segments });
    mixer.playMusic(theme).goTo("b");
    await until(3 * BEAT);
    theme.configure({ transitions: [] });
    const heard = await until(2 * BAR);
    expect([0, 2 * BEAT, 3.25 * BEAT, BAR - 1, BAR + 480].map((frame) => heard[frame])).toEqual(
      [1, 11, 11, 11, 10].map((level) => expect.closeTo(level, 4)),
    );
  });

  test("is on its frame after an hour at 133 bpm from 44.1 kHz files", { timeout: 600_000 }, async () => {
    // A low rate has the same arithmetic, and a sixth of the blocks.
    const sampleRate = sized(8000, RATE);
    const { mixer, load, render } = await scoreMixer({ sampleRate });
    const bar = (4 * 60) / 133;
    const stem = (level) => load(new Float32Array(Math.round(8 * bar * 44100)).fill(level), 44100);
    const segments = {
      a: { bars: 8, stems: [await stem(1)], markers: { m: 9.5 } },
      b: { bars: 8, stems: [await stem(3)] },
    };
    const music = mixer.playMusic(mixer.createMusic({ tempo: 133, start: "a", segments }));
    for (let minute = 0; minute < 60; minute++) await render(60);
    music.goTo("b");
    const [heard] = await render(2);
    // 3,600 s is bar 1,995, which has just been rendered.
    const exact = (Math.floor(3600 / bar + 1e-9) + (heard[10] > 2 ? 0 : 1)) * bar * sampleRate - 3600 * sampleRate;
    expect(heard.findIndex((sample) => sample > 2)).toBe(Math.round(exact));
    await render(0.7);
    music.goTo("a", { on: "beat" });
    const [later] = await render(1);
    const beat = (bar / 4) * sampleRate;
    expect(later.findIndex((sample) => sample > 3.3)).toBe(
      Math.round(Math.ceil((2.7 * sampleRate) / beat) * beat - 2.7 * sampleRate),
    );

    let origin = 3600 * sampleRate + Math.ceil((2.7 * sampleRate) / beat) * beat;
    for (const [on, to, beats, level] of [
      ["marker", "b", 9.5, 1],
      ["end", "a", 32, 3],
      ["now", "b", undefined, 1],
    ]) {
      const asked = Math.round(mixer.heardTime * sampleRate);
      origin = beats ? origin + beats * beat : Math.round(mixer.time * sampleRate);
      music.goTo(to, { on });
      const [samples] = await render((origin - asked) / sampleRate + 0.5);
      const frame = asked + samples.findIndex((sample) => Math.abs(sample - level) > 1);
      // Two stems that meet at an end are joined between frames.
      expect(Math.abs(frame - origin), on).toBeLessThanOrEqual(on === "end" ? 1 : 0.5);
    }
  });
});

describe("a stop", () => {
  test.each([
    [{}, [1280, 0]],
    [{ on: "bar" }, [BAR, 0]],
    [{ on: "end" }, [2 * BAR + BEAT, 0]],
  ])("with %j is on its frame", async (options, step) => {
    const { flat, play, until } = await scoreMixer();
    const music = play({ segments: { a: { bars: 2, stems: [await flat(1, 2 * BAR + BEAT)] } } });
    await until(1280);
    music.stop(options);
    expect(stepsOf(await until(3 * BAR))).toEqual([[0, 1], step]);
    expect(await music.ended).toBe("stopped");
  });

  test("with a fade lets the music play on under it, and one that waits is called off by goTo", async () => {
    const { segment, play, until } = await scoreMixer();
    const music = play({ segments: { a: await segment(1) } });
    await until(1280);
    music.stop({ on: "bar", fade: 1 });
    music.goTo("a");
    await until(BAR + 1280);
    music.stop({ on: "bar", fade: 1 });
    const heard = await until(5 * BAR);
    expect([2, 2.5, 3.5, 4].map((bar) => heard[bar * BAR - 1])).toEqual([1, 0.75, 0.25, 0]);
    expect(await music.ended).toBe("stopped");
  });
});
