import { expect, test } from "vitest";
import { EPOCH, Schedule } from "../../src/director/schedule.ts";
import { TweenTable } from "../../src/dsp/tween-table.ts";
import { Command } from "../../src/protocol/commands.ts";
import { noise } from "../support/signals.ts";

test("commands for rows that have changed hands do not pile up, and the others keep their order", () => {
  const [schedule, table] = [new Schedule(), new TweenTable(2, 1)];
  const firstSize = schedule.heap.length;
  const wanted = [];
  for (const [i, frame] of noise(50_000).entries()) {
    const row = i % 500 === 0 ? 0 : 1;
    schedule.makeRoom([table]);
    schedule.add(Float64Array.of(Command.Stop, 5, frame, 0, row), 0, table.epoch[row]);
    if (row === 0) wanted.push(frame);
    else table.release(row);
  }
  expect(schedule.heap.length).toBe(firstSize);
  const taken = [];
  while (!schedule.isEmpty) {
    schedule.take();
    const [, , frame, , row] = schedule.due;
    if (schedule.due[EPOCH] === table.epoch[row]) taken.push(frame);
  }
  expect(taken).toEqual(wanted.sort((a, b) => a - b));
});
