import { fork, spawnSync } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";

type Calls = Record<string, (...args: never[]) => unknown>;

export interface Helper<Api extends Calls> {
  call<Name extends keyof Api>(name: Name, ...args: Parameters<Api[Name]>): Promise<Awaited<ReturnType<Api[Name]>>>;
  kill(): Promise<void>;
}

/** No call takes this many milliseconds unless something has hung. */
const LONGEST_CALL = 40_000;

/** Linux tends to put two processes that wake each other on one core. Without `taskset` they stay where they are put. */
function pin(pid: number | undefined, core: number): void {
  if (process.platform === "linux") spawnSync("taskset", ["--all-tasks", "--pid", "--cpu-list", `${core}`, `${pid}`]);
}

/**
 * A generator's own pauses would be the delay's tail. So it gets the small young generation that the relay's thread has,
 * and V8 does not compact its quiet threads' heaps. The relay keeps Node's defaults.
 */
export const SHORT_PAUSES = ["--max-semi-space-size=2", "--no-memory-reducer"];

/** Runs a module of this folder in a process of its own, which takes one call at a time. */
export function startHelper<Api extends Calls>(file: string, core?: number, flags: string[] = []): Helper<Api> {
  const child = fork(new URL(file, import.meta.url), { execArgv: [...process.execArgv, ...flags] });
  if (core !== undefined) pin(child.pid, core);
  const ended = once(child, "exit");
  const failed = ended.then(() => Promise.reject(new Error(`${file} has ended`)));
  const next = () => Promise.race([once(child, "message", { signal: AbortSignal.timeout(LONGEST_CALL) }), failed]);
  const ready = next();
  return {
    async call(name, ...args) {
      await ready;
      child.send({ name, args });
      return (await next())[0].result;
    },
    async kill() {
      child.kill("SIGKILL");
      await ended;
    },
  };
}

/** The helper's end. It does not outlive the benchmark. */
export function serve(api: Calls): void {
  process.on("disconnect", () => process.exit());
  process.on("message", async ({ name, args }: { name: string; args: never[] }) => {
    process.send?.({ result: await api[name](...args) });
  });
  process.send?.({});
}

/** Returns a function that gives the share of one core that this process has used since. */
export function watchCpu(): () => number {
  const [usage, start] = [process.cpuUsage(), performance.now()];
  return () => {
    const { user, system } = process.cpuUsage(usage);
    return (user + system) / 1000 / (performance.now() - start);
  };
}

/** The fields of a process's line in Linux's `/proc`, from its state on, or none if it has gone. */
function statOf(pid: string): number[] {
  try {
    return readFileSync(`/proc/${pid}/stat`, "utf8")
      .replace(/^.*\) /s, "")
      .split(" ")
      .map(Number);
  } catch {
    return [];
  }
}

/** The same for the children that this process has now. It needs Linux, which counts in hundredths of a second. */
export function watchChildrenCpu(): () => number {
  const children =
    process.platform === "linux" ? readdirSync("/proc").filter((pid) => statOf(pid)[1] === process.pid) : [];
  const milliseconds = () => children.map(statOf).reduce((sum, stat) => sum + 10 * (stat[11] + stat[12]), 0);
  const [before, start] = [milliseconds(), performance.now()];
  return () => (milliseconds() - before) / (performance.now() - start);
}

/**
 * Calls `work` for each step of so many milliseconds in turn, with how late that is, until the process ends. It sleeps in between,
 * so packets do not wake it: on loopback their sender would pay for that. They are read up to a step late.
 */
export function every(step: number, work: (count: number, lateness: number) => void): void {
  const start = performance.now();
  let count = 0;
  const pillow = new Int32Array(new SharedArrayBuffer(4));
  setImmediate(function turn() {
    Atomics.wait(pillow, 0, 0, start + count * step - performance.now());
    for (const now = performance.now() - start; count * step <= now; count++) work(count, now - count * step);
    setImmediate(turn);
  });
}
