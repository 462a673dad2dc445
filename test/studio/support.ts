import { spawn } from "node:child_process";
import { once } from "node:events";

import { TUTTI } from "../cli/support.ts";
import { until } from "../support/deadline.ts";

/** Runs `tutti studio` in a folder, on any port. */
export async function startStudio(cwd: string, ...args: string[]) {
  const child = spawn(TUTTI[0], [TUTTI[1], "studio", "--port", "0", ...args], {
    cwd,
    stdio: ["ignore", "pipe", "inherit"],
  });
  const stop = () => void child.kill("SIGKILL");
  const [line] = await until(once(child.stdout, "data")).catch((error) => stop() ?? Promise.reject(error));
  const url = /http\S+/.exec(line)[0];
  return { child, stop, url, port: Number(new URL(url).port) };
}
