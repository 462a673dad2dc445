import { setTimeout as sleep } from "node:timers/promises";

/** Far longer than any wait takes on a slow machine. It turns a hang into a failure that points at the wait. */
export const DEADLINE_SECONDS = 30;

/**
 * Waits for a promise, or asks a function until its answer is truthy, and gives the result. Throws after `seconds`.
 */
export async function until(awaited, seconds = DEADLINE_SECONDS) {
  const isCondition = typeof awaited === "function";
  // The error is made before the first await, while the caller is still on the stack.
  const late = new Error(`Waited ${seconds} s for ${isCondition ? awaited : "a promise"}`);
  const over = new AbortController();
  const { signal } = over;
  async function poll() {
    for (;;) {
      const answer = await awaited();
      if (answer) return answer;
      await sleep(5, null, { signal });
    }
  }
  const deadline = sleep(1000 * seconds, null, { signal }).then(() => Promise.reject(late));
  return Promise.race([isCondition ? poll() : awaited, deadline]).finally(() => over.abort());
}
