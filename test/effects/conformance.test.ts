import { describe, expect, test } from "vitest";
import { builtinEffects } from "../../src/effects/builtin/index.ts";
import { effectFactory } from "../../src/effects/factory.ts";
import * as effects from "../../src/effects.ts";
import { checkDefinition } from "../../src/protocol/definitions.ts";
import { noise } from "../support/signals.ts";

const { checkEffect, DelayLine } = effects;

/** Settings under which an effect does work that its defaults skip. */
const VARIANTS = {
  chorus: { data: { stereo: true, copies: 3 } },
  compressor: { params: { attack: 0.0001, release: 0.005, ratio: 50 } },
  delay: { data: { pingPong: true }, params: { time: 0.002, damping: 0.5 } },
  distortion: { data: { shape: "hard", oversample: "2x" } },
  eq: { params: { lowDb: 6, lowMidDb: -6, midDb: 3, highMidDb: -3, highDb: 6 } },
  filter: { data: { mode: "bell" }, params: { gainDb: 9, q: 3 } },
  gate: { params: { thresholdDb: -12 } },
  limiter: { data: { truePeak: false }, params: { ceilingDb: -9 } },
  pitchShifter: { params: { pitch: 1.5 } },
};

/** Settings that have no default. */
const REQUIRED = {
  convolution: { data: { response: { sampleRate: 44100, channels: [1, 2].map((seed) => noise(18000, { seed })) } } },
};

describe.each(builtinEffects)("$name", (definition) => {
  test("is exported under its name, and its presets are within range", () => {
    expect({ ...effects }).toHaveProperty([definition.name, "definition"], definition);
    checkDefinition("test", definition);
    for (const [name, value] of Object.values(definition.presets ?? {}).flatMap(Object.entries)) {
      expect(value).toBeGreaterThanOrEqual(definition.params[name].min);
      expect(value).toBeLessThanOrEqual(definition.params[name].max);
    }
  });

  test.each([
    { sampleRate: 44100, channels: 2 },
    { sampleRate: 8000, channels: 6, ...VARIANTS[definition.name] },
    { sampleRate: 192000, channels: 1, ...VARIANTS[definition.name] },
  ])("conforms with $channels channels at $sampleRate Hz", (options) => {
    expect(checkEffect({ definition }, { ...REQUIRED[definition.name], ...options })).toEqual([]);
  });
});

/** A gain and a 100-frame delay, with one fault. */
const faulty = (fault?: string) =>
  effectFactory({
    name: "faulty",
    params: { gain: { default: 1, min: 0, max: 2 } },
    create({ sampleRate }) {
      const line = new DelayLine(100);
      let ringing = 0;
      return {
        latencyFrames: fault === "latency" ? 99 : 100,
        tailSeconds: fault === "tail" ? 0.001 : 0.1,
        process([samples], frames, { gain }, { previous }) {
          if (fault === "throws" && gain === 2) throw new Error("too loud");
          line.process(samples, frames, 100);
          const from = fault === "click" ? gain : previous.gain;
          for (let i = 0; i < frames; i++) {
            ringing += (samples[i] - ringing) * (200 / sampleRate);
            samples[i] = (samples[i] + 0.1 * ringing) * (from + ((gain - from) * (i + 1)) / frames);
            if (fault === "finite") samples[i] *= gain / gain;
          }
          if (fault === "blockSize") ringing = 0;
        },
        reset() {
          line.reset();
          if (fault !== "reset") ringing = 0;
        },
      };
    },
  });

describe("checkEffect", () => {
  test("passes an effect with no fault", () => {
    expect(checkEffect(faulty(), { channels: 1 })).toEqual([]);
  });

  test.each(["finite", "tail", "reset", "blockSize", "click", "latency", "throws"])("catches only: %s", (fault) => {
    expect(checkEffect(faulty(fault), { channels: 1 })).toEqual([
      { check: fault, message: expect.stringMatching(/^faulty: /) },
    ]);
  });

  test("names a wrong argument", () => {
    expect(() => checkEffect(effects.delay())).toThrow(/without calling it/);
    expect(() => checkEffect(effects.delay, { channels: 9 })).toThrow(/channels/);
    expect(() => checkEffect(effects.delay, { sampleRate: 0 })).toThrow(/sampleRate/);
    expect(() => checkEffect(effects.delay, { params: { tim: 1 } })).toThrow(/"tim"/);
    expect(() => checkEffect(effects.delay, { chanels: 1 })).toThrow(/has no "chanels"/);
  });
});
