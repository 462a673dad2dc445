import { TuttiError } from "../../platform/addon.ts";
import type { MicrophoneDevice, MicrophoneStats, MicrophoneWarning } from "./types.ts";

/** Linux shows at most 15 bytes. */
export const THREAD_NAME = "tutti-mic";

/** To the game thread. A report's counts are those since the previous one. */
export type CaptureNews =
  | { type: "report"; level: number; peak: number; counts: MicrophoneStats }
  | { type: "removed"; id: number }
  | { type: "opened"; device: MicrophoneDevice }
  | { type: "interrupted"; state: "reopening" | "denied" }
  | { type: "warning"; warning: MicrophoneWarning }
  | { type: "crashed"; reason: string };

export type Tell = (news: CaptureNews) => void;

/** What a call that waits for a device rejects with when the microphone closes. */
export const closedEarly = (): TuttiError => new TuttiError("closed", "The microphone was closed while it was opening");

export const noSuchDevice = (id: string | undefined): TuttiError =>
  new TuttiError(
    "device-failed",
    id === undefined ? "No microphone was found" : `There is no microphone ${JSON.stringify(id)}`,
  );
