import { resolveObjectURL } from "node:buffer";
import { dirname, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import type { EncodedFile } from "../../protocol/decode-jobs.ts";
import { messageOf } from "../../protocol/errors.ts";
import { Pipe } from "../../protocol/pipe.ts";
import { DecodeClient, type SpawnDecodeThread } from "../decode/client.ts";
import { locateUrl, paced, type Runtime, settlesWithin } from "../runtime.ts";
import { claimFile } from "./file-claims.ts";
import { watchFiles } from "./file-watcher.ts";
import { openFileWriter } from "./file-writer.ts";
import { nodeImporter } from "./packages.ts";
import { endOf, nextTask, pollPort, startWorker } from "./workers.ts";

const isUrl = (place: string | URL): boolean => place instanceof URL || /^(https?:\/\/|file:|data:|blob:)/i.test(place);

function locate(place: string | URL, beside?: EncodedFile): EncodedFile[] {
  // What comes from a server names no file of this machine.
  if (beside && "url" in beside) return locateUrl(place, beside.url);
  const folder = beside && "path" in beside ? dirname(beside.path) : "";
  if (!isUrl(place)) return [{ name: String(place), path: resolve(folder, String(place)) }];
  return locateUrl(place).map((file) => {
    const { name, url } = file as { name: string; url: string };
    // An object URL means nothing on another thread.
    const blob = url.startsWith("blob:") && (resolveObjectURL(url) as Blob | undefined);
    return blob ? { name, blob } : url.startsWith("file:") ? { name, path: fileURLToPath(url) } : file;
  });
}

/** A small young generation is collected often, and with it the pieces that have been read. Otherwise 40 MB of them pile up. */
const DECODE_HEAP = { maxYoungGenerationSizeMb: 3 };

const spawnDecodeThread: SpawnDecodeThread = (name, onReply, onCrash) => {
  const worker = startWorker("platform/node/threads/decode.js", name, undefined, [], DECODE_HEAP);
  worker.on("message", onReply);
  void endOf(worker)
    .then(() => "it exited", messageOf)
    .then(onCrash);
  return {
    post: (request, transfer) => worker.postMessage(request, transfer as never),
    keepAlive: (keep) => (keep ? worker.ref() : worker.unref()),
  };
};

export const nodeRuntime: Runtime = {
  decoding: new DecodeClient(spawnDecodeThread),
  claimStreamed: (path) => claimFile(path, "streamed"),
  importer: nodeImporter,
  locate,
  moduleUrl: (place) => (isUrl(place) ? String(place) : pathToFileURL(String(place)).href),
  nextTask,
  openFileWriter,
  openPipe: (end) => new Pipe(end, pollPort),
  paced,
  settlesWithin,
  pollPort,
  watchFiles,
};
