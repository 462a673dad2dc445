// What the page and its threads tell each other, besides commands and reports.

import type { ModuleContents } from "../../protocol/definitions.ts";
import type { RenderConfig } from "../../protocol/limits.ts";
import type { PipeEnd } from "../../protocol/pipe.ts";

export const MIXER_PROCESSOR = "tutti-mixer";
export const DRAIN_PROCESSOR = "tutti-drain";
export const CAPTURE_PROCESSOR = "tutti-capture";

/** A message with an `id` gets a reply. */
export type ToRenderer =
  | { type: "start"; id: number; config: RenderConfig; game: PipeEnd }
  /** While the context is not running no block is rendered, so what waits for one is done at once. */
  | { type: "running"; running: boolean }
  /** Asks a worklet for a sign of life. */
  | { type: "ping" }
  /** A worker imports the module. A worklet can't, and has been given it already. */
  | { type: "adopt"; id: number; url: string };

export type FromRenderer =
  | { type: "reply"; id: number; contents: ModuleContents }
  | { type: "refusal"; id: number; message: string }
  | { type: "failed"; message: string };

/** The worklet shares no memory with the page, so it posts its figures. */
export interface WorkletStatus {
  type: "status";
  status: Float64Array;
  /** The context's frame less the renderer's. */
  frameOffset: number;
  /** Whether time stands still. */
  still: boolean;
}

/** The answer to a ping, and the names of the worklet's globals, which it sends when a module has defined nothing. */
export type WorkletNews = { type: "pong" } | { type: "globals"; names: string[] };

/** The one message to the Worker that finds out what a module threw. It answers with that message, if any. */
export interface Rehearsal {
  url: string;
  globals: string[];
}

/** The first message to the render Worker. */
export interface WorkerSetup {
  bufferFrames: number;
  ring: SharedArrayBuffer;
  status: Float64Array;
  /** Its one number counts the later messages, so that the worker knows when to return to its event loop. */
  messageCount: Int32Array;
}

export interface DrainSetup {
  channels: number;
  ring: SharedArrayBuffer;
}

/** The capture processor's one message: the queue that it writes to. */
export interface CaptureSetup {
  end: PipeEnd;
  group: number;
  queue: number;
}

/** What a Worker needs the page for. Each request has a port of its own for the answer. */
export type PageRequest = { port: MessagePort } & (
  | { type: "asset"; name: string }
  | { type: "decodeAudioData"; bytes: ArrayBuffer; sampleRate: number }
);
