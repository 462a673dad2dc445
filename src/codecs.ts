export type { ByteSource, Codec, CodecContext, Decoder } from "./codecs/codec.ts";
export { defineCodec } from "./codecs/codec.ts";
