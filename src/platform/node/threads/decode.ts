import { type MessagePort, parentPort } from "node:worker_threads";
import type { CodecLibraries } from "../../../codecs/codec.ts";
import { openDecoder } from "../../../codecs/open.ts";
import { DecodeService } from "../../decode/service.ts";
import { ffmpegDecoders } from "../ffmpeg-decoders.ts";
import { openPath } from "../file-source.ts";
import { nodeImporter } from "../packages.ts";
import { nextTask } from "../workers.ts";

const game = parentPort as MessagePort;

const libraries: CodecLibraries = {
  vorbis: () => import("../vorbis.ts"),
  opus: () => import("../addon-opus.ts"),
  formats: () => import("../../../codecs/rare-formats.ts"),
  mp3: () => import("../../../codecs/mpeg/minimp3.generated.ts"),
  platform: async () => ffmpegDecoders,
};

const service = new DecodeService({
  openDecoder: (source, warn, codecs) => openDecoder(source, { warn, libraries }, codecs),
  importer: nodeImporter,
  openPath,
  nextTask,
  reply: (reply, transfer) => game.postMessage(reply, transfer as never),
});

game.on("message", (request) => service.handle(request));
