// What an add-on may use in a browser, besides `../addon.ts`. `importAsset` is for its Workers, and the rest for the page.
export { addAssets, addWorklet, answer, startWorker } from "./assets.ts";
export { importAsset } from "./page-requests.ts";
