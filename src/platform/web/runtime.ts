import type { DecodeRequest } from "../../protocol/decode-jobs.ts";
import { messageOf } from "../../protocol/errors.ts";
import { Pipe } from "../../protocol/pipe.ts";
import { DecodeClient, type SpawnDecodeThread } from "../decode/client.ts";
import { importAsIs } from "../modules.ts";
import { locateUrl, paced, type Runtime, settlesWithin } from "../runtime.ts";
import { answer, baseUrl, startWorker, useAssetFolder } from "./assets.ts";
import { nextTask } from "./tasks.ts";

const spawnDecodeThread: SpawnDecodeThread = (name, onReply, onCrash) => {
  const early: [DecodeRequest, readonly object[]][] = [];
  let started: Worker | undefined;
  const post = (request: DecodeRequest, transfer: readonly object[] = []): void => {
    if (started) started.postMessage(request, transfer as Transferable[]);
    else early.push([request, transfer]);
  };
  startWorker("decode", name).then(
    (worker) => {
      started = worker;
      worker.onmessage = ({ data }) => (data.port ? void answer(data) : onReply(data));
      worker.onerror = (event) => {
        event.preventDefault();
        worker.terminate();
        onCrash(event.message);
      };
      for (const [request, transfer] of early.splice(0)) post(request, transfer);
    },
    (thrown: unknown) => onCrash(messageOf(thrown)),
  );
  return { post, keepAlive: () => {} };
};

export const webRuntime: Runtime = {
  decoding: /* @__PURE__ */ new DecodeClient(spawnDecodeThread),
  importer: importAsIs,
  locate: (place) => locateUrl(place, baseUrl()),
  moduleUrl: (place) => new URL(place, baseUrl()).href,
  nextTask,
  openPipe: (end) => new Pipe(end),
  useAssetFolder,
  paced,
  settlesWithin,
};
