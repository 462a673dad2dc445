import fc from "fast-check";
import { expect, test } from "vitest";
import { wavOf } from "../banks/support.ts";
import { joined, testMixer } from "../support/mixing.ts";
import { sized } from "../support/requirements.ts";
import { peak, RATE, sine } from "../support/signals.ts";

const NAMES = ["a", "b", "c"];
const STINGER = 8;

const name = fc.constantFrom(...NAMES);
const rule = fc.record(
  {
    on: fc.constantFrom("now", "beat", "bar", "marker", "end"),
    enter: fc.constantFrom("start", "same", "last", { marker: "m" }),
    via: name,
  },
  { requiredKeys: [] },
);
const action = fc.oneof(
  { weight: 4, arbitrary: fc.tuple(fc.constant("goTo"), name, rule) },
  fc.tuple(fc.constant("stinger"), fc.constantFrom("now", "beat", "bar")),
  fc.tuple(fc.constant("pause"), fc.nat(9000)),
  fc.tuple(fc.constant("pitch"), fc.constantFrom(0.5, 0.8, 1, 1.3, 2), fc.constantFrom(0, 0.15)),
  fc.tuple(fc.constant("reload"), fc.constantFrom("a", "b", ["c", "a"], { mode: "random", segments: NAMES })),
);
const steps = fc.array(fc.tuple(action, fc.constantFrom(0, 100, 700, 5000, 13000, 30000)), {
  maxLength: 14,
  size: "max",
});

/** The longest run of frames for which a test holds. */
function longestRun(samples: Float32Array, holds) {
  let [run, longest] = [0, 0];
  for (const sample of samples) {
    run = holds(sample) ? run + 1 : 0;
    longest = Math.max(longest, run);
  }
  return longest;
}

// On the left, each segment's two stems are one tone in opposite phase, so they cancel while they are in step. On the
// right they add up to 1, so that the level counts the scores that sound.
async function run(plan, stream: boolean) {
  const { mixer, warnings, load, render } = await testMixer();
  const stem = (amplitude, rate) => [sine(200, 0.5, { amplitude, rate }), new Float32Array(rate / 2).fill(0.5)];
  const stems = [await load(stem(0.5, RATE)), await mixer.load(wavOf(stem(-0.5, 44100), 44100), { stream })];
  const stinger = await load([new Float32Array(15000), new Float32Array(15000).fill(STINGER)]);
  const segmentsWith = (next) =>
    Object.fromEntries(
      NAMES.map((each) => [each, { bars: 1, stems, markers: { m: 2.5 }, ...(each === "b" && { next }) }]),
    );
  const theme = mixer.createMusic({ tempo: 480, start: "a", segments: segmentsWith("b") });
  const music = mixer.playMusic(theme);
  const parts = [await render(0.01)];
  const acts = {
    goTo: (to, options) => music.goTo(to, options),
    stinger: (on) => music.stinger(stinger, { on }),
    pitch: (pitch, seconds) => music.pitch.to(pitch, { seconds }),
    reload: (next) => theme.configure({ segments: segmentsWith(next) }),
    async pause(frames) {
      music.pause();
      await render(frames / RATE);
      music.resume();
      await render(0.02);
    },
  };
  for (const [[kind, ...values], frames] of plan) {
    await acts[kind](...values);
    parts.push(await render(frames / RATE));
  }
  parts.push(await render(1));
  await mixer.close();
  const [left, right] = [0, 1].map((channel) => joined(...parts.map((part) => part[channel])));
  return { left, right, warnings };
}

test.each([false, true])(
  "no calls leave silence, two scores at once, or a stem out of step (streamed: %s)",
  { timeout: 600_000 },
  async (stream) => {
    const property = fc.asyncProperty(steps, async (plan) => {
      const { left, right, warnings } = await run(plan, stream);
      const isOneScore = (level) => [1, 1 + STINGER].some((wanted) => Math.abs(level - wanted) < 0.01);
      // A cut takes 10 ms and a reload 50, and calls that come close together make a chain of those.
      expect(longestRun(right, (level) => !isOneScore(level)) / RATE).toBeLessThan(0.12);
      expect(longestRun(right, (level) => level < 0.25)).toBeLessThan(128);
      // One frame apart leaves 0.013. A glide may part them by about that, and a cut shows for a few frames.
      expect(longestRun(left, (level) => Math.abs(level) > 0.05)).toBeLessThan(32);
      const last = left.subarray(-0.25 * RATE);
      expect(Math.min(peak(last.subarray(0, 4000)), peak(last.subarray(-4000)))).toBeLessThan(0.008);
      expect(warnings).toEqual([]);
    });
    // A take that is fired just after it was rated as idle.
    const mid = { marker: "m" };
    const quickReturn = [
      [["goTo", "c", { enter: mid, via: "a" }], 5000],
      [["pause", 4761], 5000],
      [["pitch", 2, 0], 13000],
      [["goTo", "b", { on: "marker", enter: mid, via: "b" }], 30000],
      [["goTo", "a", { on: "beat", via: "b" }], 0],
    ];
    await fc.assert(property, { seed: 20, examples: [[quickReturn]], numRuns: sized(stream ? 15 : 60, 1000) });
  },
);
