/*!
 * @jitsi/rnnoise-wasm (Apache-2.0), which holds RNNoise (BSD-3-Clause).
 * Source: https://github.com/jitsi/rnnoise-wasm
 */
export { default as createRnnoise } from "@jitsi/rnnoise-wasm/dist/rnnoise-sync.js";
