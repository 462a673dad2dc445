/*!
 * opus-decoder (MIT), which holds libopus (BSD-3-Clause).
 * Source: https://github.com/eshaz/wasm-audio-decoders
 */
export { OpusDecoder } from "opus-decoder";
