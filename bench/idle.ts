// What a live mixer costs while all is silent.
import { PULSE_PROGRAMS, startPulse } from "../test/support/pulse.ts";
import { available } from "../test/support/requirements.ts";
import { runGame } from "./support/game.ts";
import { printGoal, printHeading } from "./support/report.ts";

/** A share of a core. */
const GOAL = 0.01;

const measure = (args: string[], env?: NodeJS.ProcessEnv): Promise<number> =>
  runGame(new URL("./idle/game.ts", import.meta.url), args, env);
const percent = (share: number): string => `${(100 * share).toFixed(2)}%`;

printHeading("idle: the share of a core that a silent mixer takes, with all its threads and processes.");
const pulse = available(...PULSE_PROGRAMS) ? await startPulse() : undefined;
const [asleep, awake, onDevice] = await Promise.all([
  measure(["silent"]),
  measure(["silent", "metered"]),
  pulse && measure(["default"], pulse.env),
]).finally(() => pulse?.stop());
printGoal("Under 1% on the silent output", asleep < GOAL, `${percent(asleep)}, and ${percent(awake)} when kept awake`);
if (onDevice) printGoal("Under 1% on the default output", onDevice < GOAL, percent(onDevice));
