import { messageOf, TuttiError } from "../../protocol/errors.ts";
import { ASSETS, type Asset, type AssetName } from "./asset-table.ts";

const table: Record<string, Asset> = ASSETS;
let folder: string | undefined;
/** One URL each, so that a thread runs a bundle once however often it is asked to. */
const blobs = new Map<AssetName, string>();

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
export async function loadAsset<T>(name: AssetName, load: (url: string) => Promise<T>): Promise<T> {
  const [file, text] = table[name];
  let url = "";
  try {
    url = blobs.get(name) ?? (folder ? new URL(`${folder}${name}.thread.js`, baseUrl()) : file()).href;
    return await load(url);
  } catch (cause) {
    try {
      if (folder) throw cause;
      const { default: code } = await (text ?? (await import("./embedded-asset-table.ts")).EMBEDDED_COPIES[name])();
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
export async function addWorklet({ audioWorklet }: BaseAudioContext, name: AssetName): Promise<void> {
  if (!audioWorklet) throw new TuttiError("device-failed", "Browsers offer AudioWorklet on HTTPS and localhost only");
  await loadAsset(name, (url) => audioWorklet.addModule(url));
}

/** Starts one of Tutti's workers, and resolves on its first message, which says that its code has loaded. */
export function startWorker(asset: AssetName, name: string): Promise<Worker> {
  return loadAsset(asset, (url) => {
    // A worker's own script must have the page's origin. What it imports need not.
    const isForeign = !url.startsWith("blob:") && new URL(url).origin !== location.origin;
    const worker = new Worker(isForeign ? scriptUrl(`import ${JSON.stringify(url)}`) : url, { name, type: "module" });
    return new Promise((resolve, reject) => {
      worker.onmessage = () => resolve(worker);
      worker.onerror = (event) => {
        event.preventDefault();
        worker.terminate();
        reject(new Error(event.message ?? "the worker did not start"));
      };
    });
  });
}
