import { type ChildProcess, fork } from "node:child_process";
import { fileURLToPath } from "node:url";
import { messageOf } from "../../protocol/errors.ts";
import { settlesWithin } from "../runtime.ts";
import { LastingFailure } from "./packages.ts";
import { packageFile } from "./workers.ts";

/** What a child says instead of its first answer when it has none. */
interface ChildFailure {
  readonly failure: string;
  readonly isLasting?: boolean;
}

/** In milliseconds. */
const ANSWER_PATIENCE = 15_000;
const NO_ANSWER: ChildFailure = { failure: "its driver does not answer" };
/** Characters of a child's error output that are kept to explain its end. */
const LAST_WORDS = 300;

const running = new Set<ChildProcess>();

/** For when this thread exits. A child that hangs would never notice. */
function killAll(): void {
  for (const child of running) child.kill("SIGKILL");
}

/** A process for native code, which may crash, hang and print there without harm to the game. */
export class Child {
  readonly process: ChildProcess;
  /** Resolves with how it ended. */
  readonly ended: Promise<string>;

  /** `entry` is a path for `packageFile`, and `environment` is laid over the game's. */
  constructor(entry: string, environment: NodeJS.ProcessEnv = {}) {
    const child = fork(fileURLToPath(packageFile(entry)), {
      // The game's flags and preloads are not for it: an inspector, for one, would find its port taken.
      env: { ...process.env, NODE_OPTIONS: "", ...environment },
      execArgv: [],
      serialization: "advanced",
      stdio: ["pipe", "ignore", "pipe", "ipc"],
    });
    let printed = "";
    child.stderr?.on("data", (text: Buffer) => {
      printed = (printed + text).slice(-LAST_WORDS);
    });
    // A broken pipe only means that the process has ended, which is reported below.
    child.stdin?.on("error", () => {});
    if (running.add(child).size === 1) process.on("exit", killAll);
    child.on("close", () => running.delete(child) && running.size === 0 && process.off("exit", killAll));
    this.process = child;
    this.ended = new Promise((resolve) => {
      child.on("error", (error) => resolve(`its process failed: ${error.message}`));
      child.on("close", (code, signal) => {
        const lastLine = printed.trim().split("\n").at(-1);
        resolve(`its process ended with ${signal ?? `code ${code}`}${lastLine ? ` (${lastLine})` : ""}`);
      });
    });
  }

  /** Sends its first message, and waits for the first in return. After a failure the process is gone. */
  async ask<Answer extends object>(question: object): Promise<Answer> {
    const first = new Promise<Answer | ChildFailure>((resolve) => {
      this.process.once("message", resolve).send(question, () => {});
      void this.ended.then((failure) => resolve({ failure }));
    });
    const answer = (await settlesWithin(ANSWER_PATIENCE, first)) ? await first : NO_ANSWER;
    if (!("failure" in answer)) return answer;
    await this.kill();
    throw answer.isLasting ? new LastingFailure(answer.failure) : new Error(answer.failure);
  }

  async kill(): Promise<void> {
    this.process.kill("SIGKILL");
    await this.ended;
  }
}

/** In the child: ends it without waiting for threads that hang in a driver, as `process.exit` would. */
export const die = (): void => void process.kill(process.pid, "SIGKILL");

/** In the child: answers the first message. The child lives no longer than its parent. */
export function serve<Question>(answer: (question: Question) => object | Promise<object>): void {
  process.on("disconnect", die);
  // Ctrl-C reaches the whole group, and the game may want to fade out first.
  process.on("SIGINT", () => {});
  process.once("message", async (question: Question) => {
    try {
      process.send?.(await answer(question));
    } catch (thrown) {
      const failure = messageOf(thrown);
      process.send?.({ failure, isLasting: thrown instanceof LastingFailure } satisfies ChildFailure);
    }
  });
}
