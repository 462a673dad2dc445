import type { DecodeRequest } from "../../../protocol/decode-jobs.ts";
import { DecodeService } from "../../decode/service.ts";
import { importAsIs } from "../../modules.ts";
import { fetchLikelyLibrary, openInBrowser } from "../browser-decoder.ts";
import { nextTask } from "../tasks.ts";

const game = globalThis as unknown as MessagePort;

const service = new DecodeService({
  openDecoder: openInBrowser,
  importer: importAsIs,
  nextTask,
  reply: (reply, transfer = []) => game.postMessage(reply, transfer as Transferable[]),
});
game.onmessage = ({ data }: MessageEvent<DecodeRequest>) => {
  if ("files" in data) void fetchLikelyLibrary(data.files[0].name);
  service.handle(data);
};
game.postMessage("loaded");
