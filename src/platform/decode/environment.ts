import type { ByteSource, Codec, CodecContext, CodecLibraries, Decoder } from "../../codecs/codec.ts";
import type { DecodeReply } from "../../protocol/decode-jobs.ts";
import type { Importer } from "../modules.ts";

/** What a decode thread needs from its platform. */
export interface DecodeEnvironment {
  readonly libraries: CodecLibraries;
  readonly importer: Importer;
  /** Node only. The file stays open until `signal` aborts. */
  openPath?(name: string, path: string, signal: AbortSignal): Promise<ByteSource>;
  /** Browsers only: stands in for `openDecoder`. `file` is the same object whenever one file is opened again. */
  openDecoder?(source: ByteSource, context: CodecContext, codecs: readonly Codec[], file: object): Promise<Decoder>;
  nextTask(): Promise<void>;
  reply(reply: DecodeReply, transfer?: readonly object[]): void;
}
