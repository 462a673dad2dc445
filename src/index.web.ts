import { bindApi } from "./platform/api.ts";
import { webRuntime } from "./platform/web/runtime.ts";
import { WorkletHost } from "./platform/web/worklet-host.ts";

export * from "./exports.ts";

export const { createMixer, createOfflineMixer, decode, addCodec, openQueueWriter } = bindApi(
  webRuntime,
  WorkletHost.start,
);
