/*!
 * libopus-wasm (MIT), which holds libopus (BSD-3-Clause).
 * Source: https://github.com/openclaw/libopus-wasm
 */
export { createDecoder, createEncoder, isOpusError } from "libopus-wasm";
