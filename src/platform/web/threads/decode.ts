import { hasText } from "../../../codecs/byte-source.ts";
import { decodePlainWav } from "../../../codecs/plain-wav.ts";
import { DecodeService } from "../../decode/service.ts";
import { importAsIs } from "../../modules.ts";
import { importAsset } from "../page-requests.ts";
import { nextTask } from "../tasks.ts";

/** A larger file is decoded in pieces, between which the thread takes its messages and reports progress. */
const MOST_BYTES_AT_ONCE = 2 ** 26;

const game = globalThis as unknown as MessagePort;

const service = new DecodeService({
  libraries: {
    vorbis: () => importAsset("vorbis"),
    opus: () => importAsset("opus"),
    mp3: () => importAsset("mp3"),
    platform: async () => (await import("../webcodecs-decoders.ts")).webCodecsDecoders,
  },
  openDecoder: async (...request) => (await import("../browser-decoder.ts")).openWithBrowserHelp(...request),
  async decodeAtOnce({ size, read }) {
    // Whatever goes wrong in reading goes wrong again in the decoder, which explains it.
    const bytes = (length: number): Promise<Uint8Array> => read(0, length).catch(() => new Uint8Array(0));
    return size <= MOST_BYTES_AT_ONCE && hasText(await bytes(4), 0, "RIFF")
      ? decodePlainWav(await bytes(size))
      : undefined;
  },
  importer: importAsIs,
  nextTask,
  reply: (reply, transfer = []) => game.postMessage(reply, transfer as Transferable[]),
});
game.onmessage = ({ data }) => service.handle(data);
game.postMessage("loaded");
