import { checkBoolean, checkChoice, checkNumber, checkOptions, wrong } from "../../control/check.ts";
import type { WebOutput } from "../../control/output-web.ts";
import { canShareMemory } from "./worker-thread.ts";

/** The `output` option after it has been checked. */
export type OutputPlan = WebOutput & Required<Pick<WebOutput, "render" | "destination" | "latencyHint">>;

const OPTIONS = ["context", "render", "destination", "latencyHint", "session", "preloadEffects"];
const SESSIONS = ["auto", "ambient", "playback", "play-and-record", "transient", "transient-solo"];

export function planOutput(output: unknown): OutputPlan {
  if (typeof output === "string") {
    return planOutput(checkChoice("output", output, ["default", "silent"]) === "silent" ? { destination: "node" } : {});
  }
  const {
    context,
    render = canShareMemory() ? "worker" : "worklet",
    destination = "device",
    latencyHint = "interactive",
    session,
    preloadEffects = false,
  } = checkOptions("output", output as WebOutput, OPTIONS);
  if (context !== undefined && (!(context instanceof AudioContext) || context.state === "closed")) {
    throw wrong("output.context", "an AudioContext that is not closed", context);
  }
  checkChoice("output.render", render, ["worker", "worklet"]);
  checkChoice("output.destination", destination, ["device", "node", "stream"]);
  if (typeof latencyHint === "number") checkNumber("output.latencyHint", latencyHint, 0);
  else checkChoice("output.latencyHint", latencyHint, ["interactive", "balanced", "playback"]);
  if (session !== undefined) checkChoice("output.session", session, SESSIONS);
  checkBoolean("output.preloadEffects", preloadEffects);
  return { context, render, destination, latencyHint, session, preloadEffects };
}
