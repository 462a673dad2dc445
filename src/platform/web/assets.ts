// Game thread: finds and loads the bundles of the other threads, and does for them what only a page can.
import MIXER_ASSETS from "#threads/mixer";
import { toPcm } from "../../control/sounds/audio-buffer.ts";
import { messageOf, TuttiError } from "../../protocol/errors.ts";
import type { PageRequest } from "./messages.ts";

export interface Asset {
  file(): URL;
  /** The bundle's text, for bundlers that copy nothing. */
  text?(): Promise<{ default: string }>;
}

const table = MIXER_ASSETS;
let folder: string | undefined;
/** One URL each, so that a thread runs a bundle once however often it is asked to. */
const blobs = new Map<string, string>();

export const baseUrl = (): string => globalThis.document?.baseURI ?? location.href;

const scriptUrl = (text: string): string => URL.createObjectURL(new Blob([text], { type: "text/javascript" }));

export function useAssetFolder(url: string): void {
  folder = url.endsWith("/") ? url : `${url}/`;
}

/** Makes more bundles known by name. */
export function addAssets(assets: Record<string, Asset>): void {
  Object.assign(table, assets);
}

/** Calls `load` with the URL of a thread's file, and if that fails, with a blob of the same code. */
async function loadAsset<T>(name: string, load: (url: string) => Promise<T>): Promise<T> {
  const { file, text } = table[name];
  let url = "";
  try {
    url = blobs.get(name) ?? (folder ? new URL(`${folder}${name}.thread.js`, baseUrl()) : file()).href;
    return await load(url);
  } catch (cause) {
    try {
      if (folder || !text) throw cause;
      const { default: code } = await text();
      const blob = blobs.get(name) ?? scriptUrl(code);
      blobs.set(name, blob);
      return await load(blob);
    } catch {
      blobs.delete(name);
      throw new TuttiError(
        "module-failed",
        `Tutti could not load ${url || name} (${messageOf(cause)}). Copy node_modules/tutti-audio/dist/browser to ` +
          "the site, and pass that folder's URL to setAssetFolder.",
        { cause },
      );
    }
  }
}

/** Loads one of Tutti's processors into a context. */
export async function addWorklet({ audioWorklet }: BaseAudioContext, name: string): Promise<void> {
  if (!audioWorklet) throw new TuttiError("device-failed", "Browsers offer AudioWorklet on HTTPS and localhost only");
  await loadAsset(name, (url) => audioWorklet.addModule(url));
}

interface WorkerListener<Message> {
  onMessage(message: Message): void;
  onCrash(reason: string): void;
}

/**
 * Starts one of Tutti's workers, and resolves on its first message, which says that its code has loaded. What the worker
 * asks of the page is answered here.
 */
export function startWorker<Message>(asset: string, name: string, listener: WorkerListener<Message>): Promise<Worker> {
  return loadAsset(asset, (url) => {
    // A worker's own script must have the page's origin. What it imports need not.
    const isForeign = !url.startsWith("blob:") && new URL(url).origin !== location.origin;
    const worker = new Worker(isForeign ? scriptUrl(`import ${JSON.stringify(url)}`) : url, { name, type: "module" });
    let hasLoaded = false;
    return new Promise((resolve, reject) => {
      worker.onmessage = ({ data }) => {
        if (!hasLoaded) resolve(worker);
        else if (data?.type === "asset" || data?.type === "decodeAudioData") void answer(data);
        else listener.onMessage(data);
        hasLoaded = true;
      };
      worker.onerror = (event) => {
        event.preventDefault();
        worker.terminate();
        if (hasLoaded) listener.onCrash(event.message);
        else reject(new Error(event.message ?? "the worker did not start"));
      };
    });
  });
}

/** The other end of `page-requests.ts`. */
async function answer(request: PageRequest): Promise<void> {
  const { port } = request;
  // The thread tries each URL, and answers with what went wrong, if anything.
  const offer = (url: string): Promise<void> =>
    new Promise((resolve, reject) => {
      port.onmessage = ({ data: problem }) => (problem ? reject(problem) : resolve());
      port.postMessage({ url });
    });
  try {
    if (request.type === "asset") return await loadAsset(request.name, offer);
    // A context converts what it decodes to its own rate.
    const pcm = toPcm(await new OfflineAudioContext(1, 1, request.sampleRate).decodeAudioData(request.bytes));
    port.postMessage(
      { pcm },
      pcm.channels.map(({ buffer }) => buffer),
    );
  } catch (thrown) {
    port.postMessage({ problem: messageOf(thrown) });
  }
}
