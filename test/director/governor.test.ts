import { expect, test } from "vitest";
import { OverloadGovernor } from "../../src/director/governor.ts";
import { Workspace } from "../../src/kernels/workspace.ts";
import { Status } from "../../src/protocol/reports.ts";

/** Runs a governor against a machine whose load is `cost` a voice, and half that on the cheapest resampler. */
function simulate(shedsLoad, phases) {
  const workspace = new Workspace({ sampleRate: 48000, channels: 2, maxVoices: 200, seed: 1, simd: false, shedsLoad });
  const status = new Float64Array(Status.Count);
  const governor = new OverloadGovernor(workspace, status);
  for (const { cost, seconds } of phases) {
    for (let block = 0; block < seconds * 375; block++) {
      status[Status.Load] = cost * governor.maxVoices * [0.5, 0.7, 1][governor.resampler];
      governor.watch(governor.maxVoices);
    }
  }
  return workspace.reports.attachments.map(
    ({ resampler, maxVoices, overloaded }) => `${resampler} ${maxVoices} ${overloaded}`,
  );
}

test("it lowers quality first and then voices, and recovers in the reverse order", () => {
  expect(
    simulate(true, [
      { cost: 0.012, seconds: 10 },
      { cost: 0.001, seconds: 10 },
    ]),
  ).toEqual([
    "cubic 200 true",
    "linear 200 true",
    "linear 150 true",
    "linear 112 true",
    "linear 150 true",
    "linear 200 true",
    "cubic 200 true",
    "sinc 200 false",
  ]);
});

test("a short spike changes nothing, and neither does any load when it is off", () => {
  expect(
    simulate(true, [
      { cost: 1, seconds: 0.3 },
      { cost: 0.001, seconds: 1 },
    ]),
  ).toEqual([]);
  expect(simulate(false, [{ cost: 1, seconds: 5 }])).toEqual([]);
});
