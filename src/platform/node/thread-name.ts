import { writeFileSync } from "node:fs";

/** A worker's `name` reaches only the inspector. On Linux this one shows in `top -H` and `perf`. At most 15 bytes. */
export function nameThread(name: string): void {
  try {
    if (process.platform === "linux") writeFileSync("/proc/thread-self/comm", name);
  } catch {
    // A sandbox may have no /proc, and the thread works without a name.
  }
}
