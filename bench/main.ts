// `npm run bench -- NAME…`. A benchmark runs when it is imported, and sets `process.exitCode` if it fails.
import { reportingSteal } from "./support/steal.ts";

const BENCHMARKS: Record<string, () => Promise<unknown>> = {
  crowd: () => import("./crowd.ts"),
  battle: () => import("./battle.ts"),
  armed: () => import("./armed.ts"),
  scaling: () => import("./scaling.ts"),
  growth: () => import("./growth.ts"),
  quiet: () => import("./quiet.ts"),
  endurance: () => import("./endurance.ts"),
  soak: () => import("./soak.ts"),
  latency: () => import("./latency.ts"),
  banks: () => import("./banks.ts"),
  browsers: () => import("./browsers.ts"),
  effects: () => import("./effects.ts"),
  "level-start": () => import("./level-start.ts"),
  idle: () => import("./idle.ts"),
  jitter: () => import("./jitter.ts"),
  loading: () => import("./loading.ts"),
  memory: () => import("./memory.ts"),
  microphone: () => import("./microphone.ts"),
  voip: () => import("./voip.ts"),
  "voip-overload": () => import("./voip-overload.ts"),
  "voip-cluster": () => import("./voip-cluster.ts"),
  "voip-sending": () => import("./voip-sending.ts"),
  "voip-latency": () => import("./voip-latency.ts"),
  "voip-loss": () => import("./voip-loss.ts"),
  "voip-stalls": () => import("./voip-stalls.ts"),
  rooms: () => import("./rooms.ts"),
  start: () => import("./start.ts"),
  studio: () => import("./studio.ts"),
  world: () => import("./world.ts"),
};

const asked = process.argv.slice(2);
const names = asked.includes("all") ? Object.keys(BENCHMARKS) : asked.length > 0 ? asked : ["crowd"];
const unknown = names.find((name) => !Object.hasOwn(BENCHMARKS, name));
if (unknown !== undefined) {
  const known = Object.keys(BENCHMARKS).join(", ");
  console.error(`There is no benchmark ${JSON.stringify(unknown)}. Choose from ${known}, or all.`);
  process.exit(2);
}
for (const name of names) await reportingSteal(BENCHMARKS[name]);
