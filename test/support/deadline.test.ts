import { expect, test } from "vitest";
import { until } from "./deadline.ts";

test("a wait gives the promise's value, or the condition's first truthy answer", async () => {
  const answers = [0, null, "ready", "too far"];
  expect(await until(async () => answers.shift())).toBe("ready");
  expect(await until(Promise.resolve(0))).toBe(0);
});

test("a wait that never ends fails, and says what it waited for", async () => {
  const voices = [];
  await expect(until(() => voices.length, 0.02)).rejects.toThrow("Waited 0.02 s for () => voices.length");
  await expect(until(new Promise(() => {}), 0.02)).rejects.toThrow("Waited 0.02 s for a promise");
});
