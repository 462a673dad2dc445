import { spawnSync } from "node:child_process";
import { describe, expect, test } from "vitest";
import { limiter } from "../../src/effects.ts";
import { available } from "../support/requirements.ts";
import { noise } from "../support/signals.ts";
import { join, through } from "./support.ts";

describe.runIf(available("ffmpeg"))("by ffmpeg's meter", () => {
  function truePeakDb(samples: Float32Array, rate: number) {
    const args = `-nostats -f f32le -ar ${rate} -ac 1 -i - -af ebur128=peak=true -f null -`.split(" ");
    const { stderr } = spawnSync("ffmpeg", args, { input: new Uint8Array(samples.buffer), encoding: "utf8" });
    return Number(/Peak:\s+(\S+) dBFS/.exec(stderr)[1]);
  }

  test.each([44100, 48000])("loud white noise at %i Hz comes out within 0.2 dB of the ceiling", (sampleRate) => {
    const input = join(noise(sampleRate, { amplitude: 5 }), new Float32Array(9600));
    const measure = (truePeak) =>
      truePeakDb(through(limiter, { truePeak, ceilingDb: -1 }, input, { sampleRate }), sampleRate);
    expect(measure(false)).toBeGreaterThan(0);
    expect(Math.abs(measure(true) + 1)).toBeLessThan(0.2);
  });
});
