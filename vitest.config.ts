import { defineConfig } from "vitest/config";

const LIVE = "test/live/**/*.test.ts";
const INTEGRATION = "test/**/*.integration.test.ts";
const RELEASE = "test/**/*.release.test.ts";

export default defineConfig(({ mode }) => {
  const isRelease = mode === "release";
  const common = {
    testTimeout: isRelease ? 1_800_000 : 120_000,
    hookTimeout: isRelease ? 1_800_000 : 240_000,
    env: { TUTTI_RELEASE: isRelease ? "1" : "" },
    // The built package runs as users run it, not through Vite's transforms.
    server: { deps: { external: [/\/dist\//] } },
  };
  // Real-time tests run after the others and one at a time, so that nothing starves their threads.
  const alone = (groupOrder: number) => ({ ...common, fileParallelism: false, sequence: { groupOrder } });
  return {
    test: {
      maxWorkers: "100%",
      projects: [
        { test: { name: "unit", include: ["test/**/*.test.ts"], exclude: [INTEGRATION, LIVE, RELEASE], ...common } },
        { test: { name: "integration", include: [INTEGRATION], exclude: [LIVE], ...common } },
        { test: { name: "live", include: [LIVE], exclude: [RELEASE], ...alone(1) } },
        { test: { name: "release", include: isRelease ? [RELEASE] : [], ...alone(2) } },
      ],
    },
  };
});
