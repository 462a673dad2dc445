// What an add-on may use in Node, besides `../addon.ts`.

export { keepAlsaBuffer } from "./adapters/streams.ts";
export { Child, die, serve } from "./child.ts";
export { probe, systemDevices } from "./devices.ts";
export { importPackage, nodeImporter } from "./packages.ts";
export { endOf, nameThread, pollPort, raisePriority, startWorker } from "./workers.ts";
