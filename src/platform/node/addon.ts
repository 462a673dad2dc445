// What an add-on may use in Node, besides `../addon.ts`.
export { importPackage } from "./adapters/packages.ts";
export { keepAlsaBuffer } from "./adapters/streams.ts";
export { nodeImporter } from "./importer.ts";
export { Child, die, serve } from "./output/child.ts";
export { systemDevices } from "./output/devices.ts";
export { probe } from "./output/probe.ts";
export { nameThread } from "./thread-name.ts";
export { endOf, pollPort, raisePriority, startWorker } from "./workers.ts";
