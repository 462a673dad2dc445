import { expect, test } from "vitest";
import { ROW } from "../../src/kernels/layout.ts";
import { Workspace } from "../../src/kernels/workspace.ts";
import { BatchWriter } from "../../src/protocol/batch.ts";
import { Feeds } from "../../src/sources/feed.ts";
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

test("a feed that keeps time plays the frame that is due, however late its samples come", () => {
  const workspace = new Workspace({ sampleRate: RATE, simd: false }, undefined);
  const playheads = new Playheads();
  const feed = new Feeds(new RateConverter(workspace, playheads)).create({ outbox: new BatchWriter() }, 1, 1000);
  const row = workspace.memory.allot(ROW);
  playheads.step[0] = playheads.lastStep[0] = 1;
  Object.assign(feed, { startFrames: 600, keepsTime: true });
  for (let block = 0; block < 30; block++) feed.read(0, row, 0);
  const words = Float64Array.from({ length: 30 * 128 + 700 }, (_, frame) => frame / 8192);
  feed.take({ words, start: 0, length: words.length });
  for (let block = 0; block < 2; block++) feed.read(0, row, 0);
  expect(workspace.memory.floats[row] * 8192).toBe(31 * 128);
});
