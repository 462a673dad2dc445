import type { RenderConfig } from "../../protocol/config.ts";
import type { ModuleContents } from "../../protocol/definitions.ts";
import type { PipeEnd } from "../../protocol/pipe.ts";
import type { AssetName } from "./asset-table.ts";

export const MIXER_PROCESSOR = "tutti-mixer";
export const DRAIN_PROCESSOR = "tutti-drain";
export const CAPTURE_PROCESSOR = "tutti-capture";

/** What the page tells the render thread, besides commands. */
export type ToRenderer =
  /** Comes before the start. */
  | { type: "probe" }
  /** Leads to the drain of a context, which orders blocks. */
  | { type: "serve"; port: MessagePort }
  | { type: "start"; config: RenderConfig; game: PipeEnd }
  /** While the context is not running no block is rendered, so what waits for one is done at once. */
  | { type: "running"; running: boolean }
  /** A worker imports the module. A worklet can't, and has been given it already. */
  | { type: "adopt"; url: string };

export type FromRenderer =
  | { type: "probed"; simd: boolean }
  | { type: "started" }
  /** Without shared memory. `frameOffset` is the context's frame less the renderer's, and `still` says that time stands still. */
  | { type: "status"; status: Float64Array; frameOffset: number; still: boolean }
  | { type: "adopted"; contents: ModuleContents; problem?: string }
  | { type: "underruns"; count: number }
  | { type: "failed"; message: string };

/** The first message to a render Worker that shares memory. */
export interface SharedSetup {
  bufferFrames: number;
  ring: SharedArrayBuffer;
  status: Float64Array;
  /** Its one number counts the later messages, so that the worker knows when to return to its event loop. */
  doorbell: Int32Array;
}

/** Without `ring`, the processor keeps one of its own, and is sent a port to order blocks through, and at last `null`. */
export interface DrainSetup {
  channels: number;
  bufferFrames: number;
  capacityFrames: number;
  ring?: SharedArrayBuffer;
  /** Whether it takes over in mid-sound, and so has to fade in. */
  joinsLate?: boolean;
}

export interface BlockOrder {
  frames: number;
  /** When the first of them will play. */
  contextFrame: number;
}

/** The capture processor's one message: the queue that it writes to. */
export interface CaptureSetup {
  queue: PipeEnd;
  feed: number;
}

/** What a decode thread needs the page for. Each request has a port of its own for the answer. */
export type PageRequest = { port: MessagePort } & (
  | { type: "asset"; name: AssetName }
  | { type: "decodeAudioData"; bytes: ArrayBuffer; sampleRate: number }
);
