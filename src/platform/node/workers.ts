// Starts, names and watches worker threads.

import { existsSync, writeFileSync } from "node:fs";
import { getPriority, setPriority } from "node:os";
import { type ResourceLimits, receiveMessageOnPort, Worker, type WorkerOptions } from "node:worker_threads";
import { TuttiError } from "../../protocol/errors.ts";
import type { PortPoller } from "../../protocol/pipe.ts";

export const pollPort: PortPoller = (port) => receiveMessageOnPort(port as never)?.message;

export const nextTask = (): Promise<void> => new Promise((resolve) => setImmediate(resolve));

/** The file at `path` under `dist`. Throws where a bundler has taken Tutti's code away from its other files. */
export function packageFile(path: string): URL {
  // A CommonJS bundle has no URL.
  const { url = "file:///" } = import.meta;
  // This code is also in the bundles of the folder below.
  const file = new URL(path, url.replace(/platform\/node\/(threads\/)?[^/]*$/, ""));
  if (existsSync(file)) return file;
  throw new TuttiError(
    "module-failed",
    `Tutti can't find its own file ${path}. Its threads can't start from a bundle, so keep it out of the game's ` +
      "(esbuild: --external:tutti-audio), and ship it in node_modules",
  );
}

/** `entry` is a path for `packageFile`. */
export function startWorker(
  entry: string,
  name: string,
  workerData?: unknown,
  transfer: readonly object[] = [],
  resourceLimits: ResourceLimits = {},
): Worker {
  // A worker inherits the process's flags, and refuses to start from a file under `--input-type`.
  const flags = process.execArgv.some((flag) => flag.startsWith("--input-type")) ? { execArgv: [] } : {};
  return new Worker(packageFile(entry), {
    ...flags,
    name,
    workerData,
    resourceLimits,
    transferList: transfer as WorkerOptions["transferList"],
  });
}

/** Ahead of the game, and level with a sound server. */
const AUDIO_NICENESS = -11;

/** On Linux a priority belongs to the calling thread and those that it starts. Elsewhere it would be the whole game's. */
export function raisePriority(): void {
  try {
    if (process.platform === "linux" && getPriority() > AUDIO_NICENESS) setPriority(AUDIO_NICENESS);
  } catch {
    // Most users may not, and the buffers are sized for that.
  }
}

/** Settles when a worker has exited. It rejects with what the worker threw, if anything. */
export function endOf(worker: Worker): Promise<void> {
  return new Promise((resolve, reject) => {
    const errors: unknown[] = [];
    worker.on("error", (thrown) => errors.push(thrown));
    worker.once("exit", () => (errors.length > 0 ? reject(errors[0]) : resolve()));
  });
}

/** A worker's `name` reaches only the inspector. On Linux this one shows in `top -H` and `perf`. At most 15 bytes. */
export function nameThread(name: string): void {
  try {
    if (process.platform === "linux") writeFileSync("/proc/thread-self/comm", name);
  } catch {
    // A sandbox may have no /proc, and the thread works without a name.
  }
}
