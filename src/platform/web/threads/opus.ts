export { OpusDecoder } from "opus-decoder";
