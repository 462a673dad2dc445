import { expect, onTestFinished, test, vi } from "vitest";
import { Profile } from "../../../src/voip/chat/thread/environment.ts";

test("a stall is counted once, for the thread that stood still", () => {
  let now = 0;
  const clock = vi.spyOn(performance, "now").mockImplementation(() => now);
  onTestFinished(() => clock.mockRestore());
  const profile = new Profile(false);
  const stallsAfter = (ticks: number, { late = 0, renders = true } = {}) => {
    for (let tick = 0; tick < ticks; tick++) {
      now += 40 + late;
      profile.tick(40);
      if (renders) profile.noteRender();
    }
    return { ...profile.stalls };
  };
  expect(stallsAfter(10, { late: 99 })).toEqual({ voip: 0, render: 0 });
  expect(stallsAfter(1, { late: 500 })).toEqual({ voip: 1, render: 0 });
  expect(stallsAfter(20, { renders: false })).toEqual({ voip: 1, render: 1 });
  expect(stallsAfter(10)).toEqual({ voip: 1, render: 1 });
  expect(stallsAfter(20, { renders: false })).toEqual({ voip: 1, render: 2 });
});
