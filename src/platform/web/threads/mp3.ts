/*!
 * mpg123-decoder (MIT), which holds mpg123 (LGPL-2.1).
 * Source: https://github.com/eshaz/wasm-audio-decoders
 */
export { MPEGDecoder } from "mpg123-decoder";
