import type { ByteSource } from "../../codecs/codec.ts";
import type { CodecLibraries } from "../../codecs/libraries.ts";
import type { DecodeReply } from "../../protocol/decode-jobs.ts";
import type { Importer } from "../modules.ts";

/** What a decode thread needs from its platform. */
export interface DecodeEnvironment {
  readonly libraries: CodecLibraries;
  readonly importer: Importer;
  /** Node only. The file stays open until `signal` aborts. */
  openPath?(name: string, path: string, signal: AbortSignal): Promise<ByteSource>;
  nextTask(): Promise<void>;
  reply(reply: DecodeReply, transfer?: readonly object[]): void;
}
