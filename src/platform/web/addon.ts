// What an add-on may use in a browser, besides `../addon.ts`.
export type { Asset } from "./asset-table.ts";
export { addAssets, addWorklet, startWorker } from "./assets.ts";
export { answer } from "./page-answers.ts";
