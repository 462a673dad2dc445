// Node's way to the library. The build copies it into this file: see scripts/build-libopus.ts.
export { createDecoder, createEncoder } from "libopus-wasm";
