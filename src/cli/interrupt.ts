import { constants } from "node:os";

/** npm passes on a Ctrl-C that its child has had already, so two this close together are one. In milliseconds. */
const ECHO_TIME = 300;

/** The first signal asks the command to wind down, and a second ends it at once. The exit code is the shell's own. */
export function watchSignals(): AbortSignal {
  const controller = new AbortController();
  let firstAt: number | undefined;
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
    process.on(name, () => {
      process.exitCode = 128 + constants.signals[name];
      firstAt ??= performance.now();
      if (performance.now() - firstAt > ECHO_TIME) process.exit();
      controller.abort();
    });
  }
  return controller.signal;
}
