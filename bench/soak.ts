// TUTTI_BENCH_ONLY=plays,uptime leaves out the other parts.
const PARTS: Record<string, () => Promise<unknown>> = {
  plays: () => import("./soak/plays.ts"),
  listener: () => import("./soak/listener.ts"),
  mixers: () => import("./soak/mixers.ts"),
  uptime: () => import("./soak/uptime.ts"),
};

const names = process.env.TUTTI_BENCH_ONLY?.split(",") ?? Object.keys(PARTS);
const unknown = names.find((name) => !Object.hasOwn(PARTS, name));
if (unknown !== undefined) {
  throw new RangeError(
    `The soak has no part ${JSON.stringify(unknown)}. Choose from ${Object.keys(PARTS).join(", ")}.`,
  );
}
for (const name of names) await PARTS[name]();

export {};
