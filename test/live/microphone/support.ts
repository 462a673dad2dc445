import { readdirSync, readFileSync } from "node:fs";
import { expect } from "vitest";
import { fitTone, RATE } from "../../support/signals.ts";
import { TONE } from "../node/support.ts";

export const SECOND_TONE = 701;

/** Plays a tone at half scale into a sink from within the server, where it can't run dry. */
export const playTone = (pulse, sink: string, hertz: number) =>
  pulse.pactl("load-module", "module-sine", `sink=${sink}`, `frequency=${hertz}`);

/** The sinks for `startPulse` that `plugHeadset` needs. */
export const SINKS = [{ name: "out" }, { name: "headsetfeed", channels: 1, rate: 44100 }];

/** Adds a second microphone, at 44.1 kHz. Returns what unplugs it. */
export async function plugHeadset(pulse, id = "headset") {
  const settings = ["master=headsetfeed.monitor", `source_name=${id}`, "source_properties=device.description=Headset"];
  const module = await pulse.pactl("load-module", "module-remap-source", ...settings);
  return () => pulse.pactl("unload-module", module.trim());
}

/** The ids of the processes that record from the server. */
export async function recorders(pulse) {
  const listing = await pulse.pactl("list", "source-outputs");
  return Array.from(listing.matchAll(/application\.process\.id = "(\d+)"/g), ([, id]) => Number(id));
}

/** The fields of a process's status after its name, or none if it has gone. */
function statusOf(id) {
  try {
    return readFileSync(`/proc/${id}/stat`, "utf8").split(") ").at(-1).split(" ");
  } catch {
    return [];
  }
}

export const isRunning = (id: number) => !["Z", undefined].includes(statusOf(id)[0]);

export function descendantsOf(parent: number) {
  const children = readdirSync("/proc").filter((id) => /^\d+$/.test(id) && Number(statusOf(id)[1]) === parent);
  return children.flatMap((id) => [Number(id), ...descendantsOf(Number(id))]);
}

/** For audio that has crossed from one clock to another, and so drifts in phase: expects the tone in every 10 ms. */
export function expectSteadyTone(samples: Float32Array, seconds: number) {
  const step = RATE / 100;
  const start = samples.findIndex((x) => x > 0.4) + 2 * step;
  expect(samples.length).toBeGreaterThan(start + seconds * RATE);
  for (let at = start; at < start + seconds * RATE; at += step)
    expect(fitTone(samples.subarray(at, at + step), TONE).amplitude, `at ${at / RATE} s`).toBeCloseTo(0.5, 1);
}
