/** Work that takes longer than this many milliseconds earns the thread a rest. */
const SLOW = 4;
/** After this many it is told that it is late, and should skip what it can. */
const LATE = 50;

/**
 * Returns a function that asks for `work` to run soon, once for any number of requests. After a slow run the thread
 * gets as long for other things, so messages that each ask for the work can't pile up behind it.
 */
export function paced(work: (isLate: () => boolean) => void): () => void {
  let queued = false;
  let restUntil = 0;
  const run = (): void => {
    const began = performance.now();
    queued = false;
    work(() => performance.now() - began > LATE);
    const spent = performance.now() - began;
    if (spent > SLOW) restUntil = began + 2 * spent;
  };
  return () => {
    if (queued) return;
    queued = true;
    const rest = restUntil - performance.now();
    if (rest > 0) setTimeout(run, rest);
    else queueMicrotask(run);
  };
}
