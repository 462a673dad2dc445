import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { createInterface } from "node:readline";
import { findProgram } from "../../support/requirements.ts";

// Debian puts it where only root's PATH looks.
if (!findProgram("nats-server") && existsSync("/usr/sbin/nats-server")) process.env.PATH += ":/usr/sbin";

export interface NatsServer {
  url: string;
  /** The arguments with which another server joins this one, if it was started with `ROUTED`. */
  joining: string[];
  /** Resolves when it has logged such a line. */
  logged(pattern: RegExp): Promise<RegExpMatchArray>;
  signal(name: NodeJS.Signals): void;
  kill(): Promise<void>;
}

export const ROUTED = ["--cluster_name", "test", "--cluster", "nats://127.0.0.1:-1"];

/** A `nats-server` on a free port of loopback. */
export async function startNats(args: string[] = []): Promise<NatsServer> {
  const child = spawn("nats-server", ["--addr", "127.0.0.1", "--port", "-1", ...args], {
    stdio: ["ignore", "ignore", "pipe"],
  });
  const killAtExit = () => child.kill("SIGKILL");
  process.once("exit", killAtExit);
  const ended = once(child, "close").finally(() => process.off("exit", killAtExit));
  const lines = createInterface({ input: child.stderr });
  let log = "";
  lines.on("line", (line) => {
    log += `${line}\n`;
  });
  async function logged(pattern: RegExp) {
    const failed = ended.then(() => Promise.reject(new Error(`nats-server has ended:\n${log}`)));
    failed.catch(() => {});
    while (!pattern.test(log)) await Promise.race([once(lines, "line"), failed]);
    return log.match(pattern) as RegExpMatchArray;
  }
  const [, address] = await logged(/client connections on (\S+)/);
  const route = args.includes("--cluster") ? (await logged(/route connections on (\S+)/))[1] : undefined;
  return {
    url: `nats://${address}`,
    joining: [...ROUTED, "--routes", `nats://${route}`],
    logged,
    signal: (name) => child.kill(name),
    async kill() {
      child.kill("SIGKILL");
      await ended;
    },
  };
}

/** Two servers that pass each other's messages on. */
export async function startNatsPair(): Promise<[NatsServer, NatsServer]> {
  const first = await startNats(ROUTED);
  const second = await startNats(first.joining);
  await second.logged(/Route connection created/);
  return [first, second];
}
