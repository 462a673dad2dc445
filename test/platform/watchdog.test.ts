import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { Watchdog } from "../../src/platform/watchdog.ts";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

function watched() {
  const thread = { isFree: true, pulse: 0 };
  const errors = [];
  const watchdog = new Watchdog(
    () => (thread.isFree ? ++thread.pulse : thread.pulse),
    (error) => errors.push(error.message),
  );
  return { thread, errors, watchdog };
}

const never = () => new Promise(() => {});

test("a stuck thread is reported once within 2 s, also if a module is added meanwhile", async () => {
  const { thread, errors, watchdog } = watched();
  await watchdog.admit(async () => {});
  vi.advanceTimersByTime(60_000);
  thread.isFree = false;
  void watchdog.admit(never);
  vi.advanceTimersByTime(1400);
  expect(errors).toEqual([]);
  vi.advanceTimersByTime(600);
  expect([errors, vi.getTimerCount()]).toEqual([[expect.stringContaining("in an effect")], 0]);
});

test("a module has 10 s to run its top level", () => {
  const { thread, errors, watchdog } = watched();
  void watchdog.admit(never);
  vi.advanceTimersByTime(100);
  thread.isFree = false;
  vi.advanceTimersByTime(9900);
  expect(errors).toEqual([]);
  vi.advanceTimersByTime(100);
  expect(errors).toEqual([expect.stringContaining("in the module")]);
});
