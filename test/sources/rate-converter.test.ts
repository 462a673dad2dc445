import { expect, test } from "vitest";
import { ROW } from "../../src/kernels/layout.ts";
import { Workspace } from "../../src/kernels/workspace.ts";
import { Playheads } from "../../src/sources/playheads.ts";
import { RateConverter } from "../../src/sources/rate-converter.ts";
import { RATE } from "../support/signals.ts";

test("a playhead that has outgrown 31 bits, as a queue's does in half a day, is not taken for a loaded sound's", () => {
  const workspace = new Workspace({ sampleRate: RATE, simd: false }, undefined);
  const playheads = new Playheads();
  const converter = new RateConverter(workspace, playheads);
  playheads.step[0] = playheads.lastStep[0] = 1;
  playheads.frame[0] = 2 ** 31;
  expect(converter.readStraight(0, workspace.memory.allot(ROW), 1)).toBe(false);
});
