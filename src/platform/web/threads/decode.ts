import { DecodeService } from "../../decode/service.ts";
import { importAsIs } from "../../modules.ts";
import type { LibraryUrls } from "../assets.ts";
import { nextTask } from "../tasks.ts";
import { webCodecsDecoders } from "../webcodecs-decoders.ts";

const game = globalThis as unknown as MessagePort;

game.onmessage = ({ data: urls }: MessageEvent<LibraryUrls>) => {
  const service = new DecodeService({
    libraries: {
      vorbis: () => importAsIs(urls.vorbis) as Promise<typeof import("./vorbis.ts")>,
      opus: () => importAsIs(urls.opus) as Promise<typeof import("./opus.ts")>,
      mp3: () => importAsIs(urls.mp3) as Promise<typeof import("./mp3.ts")>,
      platform: async () => webCodecsDecoders,
    },
    importer: importAsIs,
    nextTask,
    reply: (reply, transfer = []) => game.postMessage(reply, transfer as Transferable[]),
  });
  game.onmessage = ({ data }) => service.handle(data);
};
