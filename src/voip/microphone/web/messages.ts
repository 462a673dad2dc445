import type { CaptureNews, HubOrder } from "../capture.ts";

export const TAP_PROCESSOR = "tutti-microphone";

/** How a track's audio reaches the capture thread: as the browser's own frames, or in chunks from a worklet. */
export type Supply = { frames: ReadableStream<AudioData> } | { port: MessagePort; sampleRate: number };

export type ToCaptureThread =
  | HubOrder
  | { type: "supply"; serial: number; supply: Supply }
  | { type: "stop" }
  | { type: "overflow" }
  | { type: "close" };

/** `"alive"` comes with a supply's first audio, and then twice a second. */
export type FromCaptureThread = CaptureNews | { type: "ready" } | { type: "alive"; serial: number };
