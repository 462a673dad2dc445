import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { TUTTI, workshop } from "../cli/support.ts";
import { PULSE_PROGRAMS, startPulse } from "../support/pulse.ts";
import { available } from "../support/requirements.ts";
import { peak, RATE, sine } from "../support/signals.ts";

describe.runIf(available(...PULSE_PROGRAMS))("tutti play on a device", () => {
  let pulse = null;
  beforeAll(async () => {
    pulse = await startPulse();
  });
  afterAll(() => pulse?.stop());

  async function hear(args: string[], whilePlaying = async (_child, _recording) => {}) {
    const { save, start } = workshop(pulse.env);
    save("tone.wav", sine(1000, 1));
    const recording = await pulse.record();
    const { child, done } = start([...TUTTI, "play", "tone.wav", "--pan", "-1", ...args]);
    await whilePlaying(child, recording);
    const result = await done;
    await recording.wait(0.3);
    const [left, right] = await recording.stop();
    return { ...result, left, right };
  }

  test("plays a file whole, and writes no control codes to a pipe", async () => {
    const { code, stdout, stderr, left, right } = await hear([]);
    expect([code, stdout, stderr.includes("\x1b")]).toEqual([0, "tone.wav: 0:01.0, 48000 Hz mono\n", false]);
    const secondsAtLevel = left.reduce((sum, x) => sum + x * x, 0) / 0.125 / RATE;
    expect(secondsAtLevel).toBeCloseTo(1, 1);
    expect(peak(right)).toBe(0);
  });

  test("fades out on Ctrl-C", async () => {
    const { code, left } = await hear(["--loop"], async (child, recording) => {
      await recording.sound();
      await recording.wait(1.2);
      child.kill("SIGINT");
    });
    const lastAbove = (level: number) => left.findLastIndex((x) => x > level) / RATE;
    expect(code).toBe(130);
    expect(lastAbove(0.05) - lastAbove(0.45)).toBeGreaterThan(0.2);
  });
});
