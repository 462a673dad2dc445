import { type ChildProcessWithoutNullStreams, execFile, spawn } from "node:child_process";
import { ByteParser } from "../../../platform/addon.ts";
import type { Flow } from "../device-keeper.ts";

export interface RecorderHooks {
  /** Mono. The array is the callee's to change. */
  samples(samples: Float32Array): void;
  /** The driver has lost audio. */
  overflow(): void;
  /** The system has connected it to another device. */
  moved(): void;
}

/** In milliseconds. */
const LIST_PATIENCE = 10_000;

/** The programs' messages are read, so they must not be translated. */
const environment = (): NodeJS.ProcessEnv => ({ ...process.env, LC_ALL: "C.UTF-8", LANGUAGE: "C" });

const explain = (program: string, error: { code?: unknown; message: string }): string =>
  error.code === "ENOENT" ? `${program} is not on the PATH` : `${program} failed: ${error.message}`;

export interface Printed {
  readonly stdout: string;
  readonly stderr: string;
  readonly succeeded: boolean;
}

/** Rejects only if the program does not run to its end. */
export function run(program: string, args: readonly string[]): Promise<Printed> {
  return new Promise((resolve, reject) => {
    const options = { env: environment(), timeout: LIST_PATIENCE, killSignal: "SIGKILL", windowsHide: true } as const;
    execFile(program, args, options, (error, stdout, stderr) => {
      if (error && typeof error.code !== "number") reject(new Error(explain(program, error)));
      else resolve({ stdout, stderr, succeeded: !error });
    });
  });
}

/** What lines of a program's error output mean. Any other may be its last words. */
export interface Messages {
  readonly overflow?: RegExp;
  readonly moved?: RegExp;
  readonly routine?: RegExp;
}

/**
 * Runs its arguments as a command, and kills that when its own input closes, as it does however this process ends.
 * A broken pipe would not be enough: a program whose device has stalled never writes, so it would never notice.
 */
const GUARD = `exec 3<&0
"$@" </dev/null 3<&- & program=$!
{ read -r line <&3; kill -9 $program; } >/dev/null 2>&1 & watcher=$!
exec >/dev/null 2>&1
wait $program; status=$?
kill $watcher; wait
exit $status`;

function spawnGuarded(program: string, args: readonly string[]): [ChildProcessWithoutNullStreams, stop: () => void] {
  const env = environment();
  if (process.platform === "win32") {
    // Node's children there belong to a job that ends with it.
    const child = spawn(program, args, { env, windowsHide: true });
    return [child, () => void child.kill()];
  }
  // In a group of its own, since Ctrl-C is for the game to handle.
  const guard = spawn("/bin/sh", ["-c", GUARD, "tutti-microphone", program, ...args], { env, detached: true });
  return [guard, () => void guard.stdin.destroy()];
}

/** Starts a program that prints mono, little-endian floats. It lives no longer than this thread. */
export function recordWith(program: string, args: readonly string[], messages: Messages, hooks: RecorderHooks): Flow {
  const [child, stop] = spawnGuarded(program, args);
  const parser = new ByteParser("float32", 1);
  let lastWords = "";
  let unfinished = "";
  child.stdout.on("data", (bytes: Buffer) => hooks.samples(parser.parse(bytes)));
  child.stderr.setEncoding("utf8").on("data", (text: string) => {
    const lines = (unfinished + text).replaceAll("\u001b[K", "").split(/[\r\n]/);
    unfinished = lines.pop() ?? "";
    for (const line of lines) {
      if (messages.overflow?.test(line)) hooks.overflow();
      else if (messages.moved?.test(line)) hooks.moved();
      else if (line.trim() && !messages.routine?.test(line)) lastWords = line.trim();
    }
  });
  const ended = new Promise<string>((resolve) => {
    child.on("error", (error) => resolve(explain(program, error)));
    child.on("close", (code, signal) => {
      resolve(`${program} ended with ${signal ?? `code ${code}`}${lastWords ? ` (${lastWords})` : ""}`);
    });
  });
  return { ended, stop };
}
