import { DecodeService } from "../../decode/service.ts";
import { importAsIs } from "../../modules.ts";
import { openWithBrowserHelp } from "../browser-decoder.ts";
import { importAsset } from "../page-requests.ts";
import { nextTask } from "../tasks.ts";
import { webCodecsDecoders } from "../webcodecs-decoders.ts";

const game = globalThis as unknown as MessagePort;

const service = new DecodeService({
  libraries: {
    vorbis: () => importAsset("vorbis"),
    opus: () => importAsset("opus"),
    mp3: () => importAsset("mp3"),
    platform: async () => webCodecsDecoders,
  },
  openDecoder: openWithBrowserHelp,
  importer: importAsIs,
  nextTask,
  reply: (reply, transfer = []) => game.postMessage(reply, transfer as Transferable[]),
});
game.onmessage = ({ data }) => service.handle(data);
game.postMessage("loaded");
