import type { RenderConfig } from "../../protocol/config.ts";
import type { ModuleContents } from "../../protocol/definitions.ts";
import type { PackedError } from "../../protocol/errors.ts";
import type { PipeEnd } from "../../protocol/pipe.ts";
import type { AdapterModule } from "./output/choice.ts";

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

/** The device worker's `workerData`. It answers with `OutputNews`. */
export interface DeviceSetup extends AdapterModule {
  config: RenderConfig;
  bufferFrames: number;
  ring: SharedArrayBuffer;
}
