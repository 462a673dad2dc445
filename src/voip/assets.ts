// Game thread, in a browser: voice chat's bundles are found in the same ways as the mixer's.
import VOIP_ASSETS from "#threads/voip";
import { addAssets, addWorklet, startWorker } from "../platform/web/addon.ts";

export function startVoipWorker(asset: string, name: string): Promise<Worker> {
  addAssets(VOIP_ASSETS);
  return startWorker(asset, name);
}

export function addVoipWorklet(context: BaseAudioContext, asset: string): Promise<void> {
  addAssets(VOIP_ASSETS);
  return addWorklet(context, asset);
}
