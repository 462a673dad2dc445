// Game thread, in a browser: voice chat's bundles are found in the same ways as the mixer's.
import { addAssets, addWorklet, startWorker } from "../platform/web/addon.ts";
import { VOIP_ASSETS } from "./asset-table.ts";

type VoipAssetName = keyof typeof VOIP_ASSETS;

export function startVoipWorker(asset: VoipAssetName, name: string): Promise<Worker> {
  addAssets(VOIP_ASSETS);
  return startWorker(asset, name);
}

export function addVoipWorklet(context: BaseAudioContext, asset: VoipAssetName): Promise<void> {
  addAssets(VOIP_ASSETS);
  return addWorklet(context, asset);
}
