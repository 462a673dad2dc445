import { readdirSync, readFileSync } from "node:fs";

/** In milliseconds. `/proc` counts ended processes in these. */
const TICK = 10;

const ofThreads = (pid: number | string, file: string): string[] =>
  readdirSync(`/proc/${pid}/task`).map((task) => readFileSync(`/proc/${pid}/task/${task}/${file}`, "utf8"));

function descendantsCpu(pid: number | string): number {
  const [user, system] = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ").slice(13).map(Number);
  let sum = TICK * (user + system);
  for (const child of ofThreads(pid, "children").join("").match(/\d+/g) ?? []) {
    for (const line of ofThreads(child, "schedstat")) sum += Number.parseInt(line, 10) / 1e6;
    sum += descendantsCpu(child);
  }
  return sum;
}

/** The CPU time so far of this process, and on Linux of all that it has started, in milliseconds. */
export function cpuSoFar(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000 + (process.platform === "linux" ? descendantsCpu(process.pid) : 0);
}
