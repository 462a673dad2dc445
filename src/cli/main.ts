#!/usr/bin/env node
import { setMaxListeners } from "node:events";
import { createRequire } from "node:module";
import { constants } from "node:os";
import type { BankError } from "../index.ts";
import { build, check, init } from "./banks.ts";
import { type Command, messageOf, UsageError } from "./command.ts";
import { devices } from "./devices.ts";
import { mix } from "./mix.ts";
import { play } from "./play.ts";
import { relay } from "./relay.ts";
import { studio } from "./studio.ts";
import { printProblem } from "./terminal.ts";

/** npm passes on a Ctrl-C that its child has had already, so two this close together are one. In milliseconds. */
const ECHO_TIME = 300;

/** The first signal asks the command to wind down, and a second ends it at once. The exit code is the shell's own. */
function watchSignals(): AbortSignal {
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
  // Each bank that is loading listens to it.
  setMaxListeners(0, controller.signal);
  return controller.signal;
}

const COMMANDS: Record<string, Command> = { play, mix, init, check, build, studio, devices, relay };

function overview(): string {
  return [
    "Usage: tutti COMMAND [options]\n\nCommands:",
    ...Object.entries(COMMANDS).map(([name, { summary }]) => `  ${name.padEnd(15)}${summary}`),
    "\nOptions:\n  -h, --help     Show this, or after a command its options\n  -V, --version  Show the version",
    "\nExamples:\n  tutti play music.ogg --loop --reverb hall",
    "  tutti mix music.ogg --gain -6dB shot.wav --at 1.5 -o out.wav",
    "  tutti play audio/game.bank.json wind --set storm=0.8",
    "  tutti build audio/game.bank.json -o public/audio",
  ].join("\n");
}

async function run([name, ...args]: string[], signal: AbortSignal): Promise<void> {
  if (name === "--version" || name === "-V") {
    console.log(createRequire(import.meta.url)("../../package.json").version);
  } else if (name === "help" && args.length > 0) {
    await run([args[0], "--help"], signal);
  } else if (name === "help" || name === "--help" || name === "-h") {
    console.log(overview());
  } else if (name === undefined) {
    console.error(overview());
    process.exitCode = 2;
  } else if (Object.hasOwn(COMMANDS, name)) {
    await COMMANDS[name].run(args, signal);
  } else {
    throw new UsageError(`there is no command "${name}"; choose from ${Object.keys(COMMANDS).join(", ")}`);
  }
}

// A reader that has gone, such as `head`, is no reason to lose a mix.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});

const signal = watchSignals();
try {
  await run(process.argv.slice(2), signal);
} catch (error) {
  if (!signal.aborted) {
    const { mistakes } = error as Partial<BankError>;
    for (const line of mistakes?.map(({ file, message }) => `${file}: ${message}`) ?? [messageOf(error)])
      printProblem(line);
    process.exitCode = error instanceof UsageError ? 2 : 1;
  }
}
