import { existsSync, readFileSync } from "node:fs";

const STAT = "/proc/stat";

/** All cores' ticks since the system started, and those of them in which a virtual machine's host ran something else. */
function readTicks(): { all: number; stolen: number } {
  const ticks = readFileSync(STAT, "utf8").split(/\s+/, 9).slice(1).map(Number);
  return { all: ticks.reduce((sum, each) => sum + each), stolen: ticks[7] };
}

/** Runs the work, and says how much time a host took from it. Even 1% comes in pauses that show in any tail. */
export async function reportingSteal(work: () => Promise<unknown>): Promise<void> {
  const before = existsSync(STAT) ? readTicks() : undefined;
  await work();
  if (!before) return;
  const after = readTicks();
  const share = (after.stolen - before.stolen) / (after.all - before.all);
  if (share > 0) console.log(`\nThis machine's host took ${(100 * share).toFixed(1)}% of its cores' time.`);
}
