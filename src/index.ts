import { bindApi } from "./platform/api.ts";
import { WorkerHost } from "./platform/node/host.ts";
import { nodeRuntime } from "./platform/node/runtime.ts";

export * from "./exports.ts";

// One by one, since destructuring would leave the doc comments out of the declarations. These serve browsers too.
const api = bindApi(nodeRuntime, WorkerHost.start);

/** Starts a mixer that plays to the default device. Failures to start reject with a `TuttiError`. */
export const createMixer = api.createMixer;
/** Makes a mixer with no device and no clock, which renders when it is asked to. */
export const createOfflineMixer = api.createOfflineMixer;
/** Decodes a file, or the first of a list that can be, at its own rate and off the calling thread. */
export const decode = api.decode;
/** Loads a module that calls `defineCodec` on the decode threads, for every mixer and for `decode`. */
export const addCodec = api.addCodec;
/** Opens, on this thread, the writer that `queue.transferWriter()` gave away. */
export const openQueueWriter = api.openQueueWriter;
/** In a browser: names the folder that `dist/browser` was copied to, before anything loads. Node ignores it. */
export const setAssetFolder = api.setAssetFolder;
