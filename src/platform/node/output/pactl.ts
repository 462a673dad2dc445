import { execFile } from "node:child_process";
import { promisify } from "node:util";

/** Its labels are translated, and the devices' names are not. */
export const pactlEnvironment = (): NodeJS.ProcessEnv => ({ ...process.env, LC_ALL: "C.UTF-8", LANGUAGE: "C" });

/** Asks PulseAudio or PipeWire. Rejects where there is no such server, or no `pactl`. */
export async function pactl(...args: string[]): Promise<string> {
  return (await promisify(execFile)("pactl", args, { env: pactlEnvironment(), timeout: 5000 })).stdout;
}

/** The entries of a `pactl list`, each with its heading. */
export const entriesOf = (listing: string): string[] => listing.split(/^(?=\S)/m);

/** The number in an entry's heading. */
export const indexOf = (entry: string): string | undefined => entry.match(/^.*#(\d+)/)?.[1];

export const field = (text: string, label: string): string =>
  text.match(new RegExp(`^\\t?${label}: (.*)$`, "m"))?.[1] ?? "";
