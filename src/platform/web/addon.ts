// What an add-on may use in a browser, besides `../addon.ts`. `importAsset` is for its Workers, and the rest for the page.
export { addAssets, addWorklet, startWorker } from "./assets.ts";
export { claimAudioSession, RECORDING_SESSION } from "./audio-session.ts";
export { importAsset } from "./page-requests.ts";
