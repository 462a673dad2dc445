import { Pipe } from "../../protocol/pipe.ts";
import { DecodeClient, type SpawnDecodeThread } from "../decode/client.ts";
import { importAsIs } from "../modules.ts";
import type { Runtime } from "../runtime.ts";
import { locateUrl } from "../urls.ts";
import { assetUrl, type LibraryUrls } from "./assets.ts";
import { nextTask } from "./tasks.ts";

const baseUrl = (): string => globalThis.document?.baseURI ?? location.href;

const spawnDecodeThread: SpawnDecodeThread = (name, onReply, onCrash) => {
  const url = assetUrl.decode();
  const worker = new Worker(url, { name, type: "module" });
  worker.onmessage = ({ data }) => onReply(data);
  worker.onerror = ({ message }) => {
    worker.terminate();
    onCrash(message ?? `${url} could not be loaded`);
  };
  const libraries: LibraryUrls = {
    vorbis: assetUrl.vorbis().href,
    opus: assetUrl.opus().href,
    mp3: assetUrl.mp3().href,
  };
  worker.postMessage(libraries);
  return {
    post: (request, transfer = []) => worker.postMessage(request, transfer as Transferable[]),
    keepAlive: () => {},
  };
};

export const webRuntime: Runtime = {
  decoding: new DecodeClient(spawnDecodeThread),
  importer: importAsIs,
  locate: (place) => locateUrl(place, baseUrl()),
  moduleUrl: (place) => new URL(place, baseUrl()).href,
  nextTask,
  openPipe: (end) => new Pipe(end),
};
