import { bindApi } from "./platform/api.ts";
import { WebHost } from "./platform/web/host.ts";
import { webRuntime } from "./platform/web/runtime.ts";

export * from "./exports.ts";

export const { createMixer, createOfflineMixer, decode, addCodec, openQueueWriter, setAssetFolder } = bindApi(
  webRuntime,
  WebHost.start,
);
