// Node's way to the Opus library, for files and for add-ons. The build copies it into this file: see scripts/build-libopus.ts.
export { createDecoder, createEncoder, isOpusError } from "libopus-wasm";
