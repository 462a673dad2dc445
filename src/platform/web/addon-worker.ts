// What an add-on may use on a Worker in a browser, besides `../addon.ts`.
export { importAsset } from "./page-requests.ts";
