import type { RenderConfig } from "../../protocol/config.ts";
import type { ModuleContents } from "../../protocol/definitions.ts";
import type { PipeEnd } from "../../protocol/pipe.ts";

export const MIXER_PROCESSOR = "tutti-mixer";
export const CAPTURE_PROCESSOR = "tutti-capture";

/** What the page tells the mixer's processor, besides commands. */
export type ToWorklet =
  | { type: "start"; config: RenderConfig; game: PipeEnd; silent: boolean }
  /** While the context is not running no block is rendered, so what waits for one is done at once. */
  | { type: "running"; running: boolean }
  /** A module has been added to the worklet. */
  | { type: "adopt" };

export type FromWorklet =
  /** `frameOffset` is the context's frame less the renderer's. */
  | { type: "status"; status: Float64Array; frameOffset: number }
  | { type: "adopted"; contents: ModuleContents }
  | { type: "failed"; message: string };

/** The capture processor's one message: the queue that it writes to. */
export interface CaptureSetup {
  queue: PipeEnd;
  feed: number;
}
