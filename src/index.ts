import { bindApi } from "./platform/api.ts";
import { nodeRuntime } from "./platform/node/runtime.ts";
import { WorkerHost } from "./platform/node/worker-host.ts";

export * from "./exports.ts";

export const { createMixer, createOfflineMixer, decode, addCodec, openQueueWriter, openQueueBank, setAssetFolder } =
  bindApi(nodeRuntime, WorkerHost.start);
