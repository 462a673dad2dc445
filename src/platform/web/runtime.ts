import { messageOf } from "../../protocol/errors.ts";
import { Pipe } from "../../protocol/pipe.ts";
import { DecodeClient, type SpawnDecodeThread } from "../decode/client.ts";
import { importAsIs } from "../modules.ts";
import { locateUrl, paced, type Runtime, settlesWithin } from "../runtime.ts";
import { baseUrl, startWorker, useAssetFolder } from "./assets.ts";
import { nextTask } from "./tasks.ts";

const spawnDecodeThread: SpawnDecodeThread = (name, onMessage, onCrash) => {
  const started = startWorker("decode", name, { onMessage, onCrash }).catch((thrown) => onCrash(messageOf(thrown)));
  return {
    post: (request, transfer = []) =>
      void started.then((worker) => worker?.postMessage(request, transfer as Transferable[])),
    keepAlive: () => {},
  };
};

export const webRuntime: Runtime = {
  decoding: /* @__PURE__ */ new DecodeClient(spawnDecodeThread),
  importer: importAsIs,
  locate: (place, beside) => locateUrl(place, beside && "url" in beside ? beside.url : baseUrl()),
  moduleUrl: (place) => new URL(place, baseUrl()).href,
  nextTask,
  openPipe: (end) => new Pipe(end),
  useAssetFolder,
  paced,
  settlesWithin,
};
