import createModule from "@jitsi/rnnoise-wasm/dist/rnnoise-sync.js";
import type { RnnoiseModule } from "../../send/libraries.ts";

/** A function of its own, since a bundler drops the notice from a file that only re-exports. */
export function createRnnoise(): RnnoiseModule {
  /*!
   * @jitsi/rnnoise-wasm (Apache-2.0), which holds RNNoise (BSD-3-Clause).
   * Source and licences: https://github.com/jitsi/rnnoise-wasm
   */
  return createModule();
}
