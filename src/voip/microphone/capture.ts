import { type PipeEnd, type QueueWriterHandle, TuttiError } from "../../platform/addon.ts";
import type { MicrophoneBackend, MicrophoneDevice, MicrophoneStats, MicrophoneWarning } from "./types.ts";

/** Linux shows at most 15 bytes. */
export const THREAD_NAME = "tutti-mic";

export interface CaptureSettings {
  readonly backend: MicrophoneBackend | undefined;
  readonly browserProcessing: boolean | undefined;
}

/** From the game thread to the capture thread. Readers and sources share one series of ids. */
export type HubOrder =
  | { type: "gain"; gain: number }
  | { type: "reader"; id: number; end: PipeEnd; maxSeconds: number }
  | { type: "source"; id: number; writer: QueueWriterHandle }
  | { type: "remove"; id: number };

/** To the game thread. A report's counts are those since the previous one. */
export type CaptureNews =
  | { type: "report"; level: number; peak: number; counts: MicrophoneStats }
  | { type: "removed"; id: number }
  | { type: "opened"; device: MicrophoneDevice }
  | { type: "interrupted"; state: "reopening" | "denied" }
  | { type: "warning"; warning: MicrophoneWarning }
  | { type: "crashed"; reason: string };

/** The game thread's end of a capture thread, from a microphone's first reader to its last. */
export interface Capture {
  /** Whether its pipes can use shared memory. */
  readonly sharesMemory: boolean;
  /** Opens a device, or the default, in place of the present one. */
  use(device: string | undefined): Promise<void>;
  /** Switches a browser's own echo cancellation, unless `browserProcessing` has. */
  cancelEcho?(isOn: boolean): void;
  order(order: HubOrder, transfer?: readonly object[]): void;
  /** Resolves once the device is free. */
  close(): Promise<void>;
}

export type StartCapture = (settings: CaptureSettings, tell: (news: CaptureNews) => void) => Capture;

/** What a call that waits for a device rejects with when the microphone closes. */
export const closedEarly = (): TuttiError => new TuttiError("closed", "The microphone was closed while it was opening");

export const noSuchDevice = (id: string | undefined): TuttiError =>
  new TuttiError(
    "device-failed",
    id === undefined ? "No microphone was found" : `There is no microphone ${JSON.stringify(id)}`,
  );
