// What an add-on may use in Node, besides `../addon.ts`.

export { Child, die, serve } from "./child.ts";
export { probe, systemDevices } from "./devices.ts";
export { importPackage, LastingFailure, nodeImporter, PORT_AUDIO, packageFailure } from "./packages.ts";
export { ALSA_ENVIRONMENT } from "./pulse.ts";
export { endOf, nameThread, pollPort, raisePriority, startWorker } from "./workers.ts";
