/*!
 * @wasm-audio-decoders/ogg-vorbis (MIT), which holds libvorbis (BSD-3-Clause).
 * Source: https://github.com/eshaz/wasm-audio-decoders
 */
export { OggVorbisDecoder } from "@wasm-audio-decoders/ogg-vorbis";
