// One timer for all the links of a thread.

/** Milliseconds. What waits through one whole tick leaves within two. */
const TICK = 15;

/** Milliseconds. A thread that was stalled has not read its sockets yet, so the stall must not count as silence. */
const LONGEST_STEP = 100;

const listeners = new Set<() => void>();
let timer: ReturnType<typeof setInterval> | undefined;
let lastTickAt = 0;
let time = 0;

/** Milliseconds that this thread has been awake, as of the last tick. All of the link's timeouts use it. */
export const tickTime = (): number => time;

function tick(): void {
  // Whole, since V8 keeps a fraction in a box of its own, for each session that notes the time.
  const now = Math.floor(performance.now());
  time += Math.min(now - lastTickAt, LONGEST_STEP);
  lastTickAt = now;
  for (const listener of listeners) listener();
}

/** Returns the remover. The timer runs, and keeps the thread alive, only while there are listeners. */
export function onTick(listener: () => void): () => void {
  if (listeners.size === 0) {
    lastTickAt = Math.floor(performance.now());
    timer = setInterval(tick, TICK);
  }
  listeners.add(listener);
  return () => {
    if (listeners.delete(listener) && listeners.size === 0) clearInterval(timer);
  };
}
