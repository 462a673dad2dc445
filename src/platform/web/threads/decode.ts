import { openDecoder } from "../../../codecs/open.ts";
import { wav } from "../../../codecs/wav.ts";
import { DecodeService } from "../../decode/service.ts";
import { importAsIs } from "../../modules.ts";
import { importAsset } from "../page-requests.ts";
import { nextTask } from "../tasks.ts";

/** Up to the first byte of a WAV file's format tag, when its chunks are in the usual order. */
const HEAD_BYTES = 21;
const MPEG_TAGS = [0x50, 0x55];

const game = globalThis as unknown as MessagePort;

const service = new DecodeService({
  libraries: {
    vorbis: () => importAsset("vorbis"),
    opus: () => importAsset("opus"),
    mp3: () => importAsset("mp3"),
    platform: async () => (await import("../webcodecs-decoders.ts")).webCodecsDecoders,
  },
  async openDecoder(source, context, codecs, file) {
    const head = await source.read(0, HEAD_BYTES);
    if (wav.detect(head) && !MPEG_TAGS.includes(head[HEAD_BYTES - 1])) return openDecoder(source, context, codecs);
    return (await import("../browser-decoder.ts")).openWithBrowserHelp(source, context, codecs, file);
  },
  importer: importAsIs,
  nextTask,
  reply: (reply, transfer = []) => game.postMessage(reply, transfer as Transferable[]),
});
game.onmessage = ({ data }) => service.handle(data);
game.postMessage("loaded");
