// Node's way to the Vorbis library. The build copies it into this file: see scripts/build-libraries.ts.
export { OggVorbisDecoder } from "@wasm-audio-decoders/ogg-vorbis";
