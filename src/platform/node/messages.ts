import type { RenderConfig } from "../../protocol/config.ts";
import type { ModuleContents } from "../../protocol/definitions.ts";
import type { PackedError } from "../../protocol/errors.ts";
import type { PipeEnd } from "../../protocol/pipe.ts";

/** The render worker's `workerData`. */
export interface RenderSetup {
  config: RenderConfig;
  bufferFrames: number;
  game: PipeEnd;
  ring: SharedArrayBuffer;
  status: Float64Array;
}

/** The render worker's answer to a module's URL. */
export type ModuleReply = { contents: ModuleContents } | { error: PackedError };

/** The device worker's `workerData`. */
export interface DeviceSetup {
  config: RenderConfig;
  bufferFrames: number;
  ring: SharedArrayBuffer;
  output: "default" | "silent";
}

/** The device worker's one message, sent when it has opened an output. */
export interface DeviceReport {
  latencyFrames: number;
  /** Why it plays silently though it was not asked to. */
  problem?: string;
}
