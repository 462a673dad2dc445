/** What follows `tutti`. */
export interface Command {
  /** One line for the overview. */
  readonly summary: string;
  /** Whatever it throws is shown as one line. `signal` aborts on Ctrl-C. */
  run(args: string[], signal: AbortSignal): Promise<void>;
}

/** The command line is wrong, and nothing was done. The exit code is 2. */
export class UsageError extends Error {}

export { messageOf } from "../protocol/errors.ts";
