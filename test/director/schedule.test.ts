import { expect, test } from "vitest";
import { ENTRY_WORDS, Entry, Schedule } from "../../src/director/schedule.ts";
import { noise } from "../support/signals.ts";

test("entries that are swept out do not pile up, and the others keep their order", () => {
  const schedule = new Schedule();
  const firstSize = schedule.heap.length;
  const isStale = (entry) => entry[Entry.Order] % 500 !== 0;
  const wanted = [];
  const entry = new Float64Array(ENTRY_WORDS);
  for (const [i, frame] of noise(50_000).entries()) {
    entry[Entry.Time] = frame;
    entry[Entry.Order] = i;
    if (schedule.isFull) schedule.sweep(isStale);
    schedule.add(entry);
    if (!isStale(entry)) wanted.push(frame);
  }
  expect(schedule.heap.length).toBe(firstSize);
  const taken = [];
  while (!schedule.isEmpty) {
    schedule.take();
    if (!isStale(schedule.due)) taken.push(schedule.due[Entry.Time]);
  }
  expect(taken).toEqual(wanted.sort((a, b) => a - b));
});
