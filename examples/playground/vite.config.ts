import { defineConfig } from "vite";

const ISOLATION = { "cross-origin-opener-policy": "same-origin", "cross-origin-embedder-policy": "require-corp" };

// An isolated page renders in a Worker. `--mode plain` leaves the headers out, and it renders in the AudioWorklet.
export default defineConfig(({ mode }) => ({
  server: { host: "127.0.0.1", headers: mode === "plain" ? {} : ISOLATION },
}));
