import type { MicrophoneDevice } from "../../types.ts";

export interface BackendDevice extends MicrophoneDevice {
  /** What to capture at, in hertz: its own rate, where that is known. */
  readonly sampleRate: number;
}

export const USUAL_RATE = 48000;

export interface RecorderHooks {
  /** Mono. The array is the callee's to change. */
  samples(samples: Float32Array): void;
  /** The driver has lost audio. */
  overflow(): void;
  /** The system has connected it to another device. */
  moved(): void;
}

/** A process that captures, so that no driver can crash or hang the game's. */
export interface Recorder {
  /** Resolves with how it ended. */
  readonly ended: Promise<string>;
  kill(): void;
}

export interface Backend {
  /** Whether an empty list means that there is no microphone, so that no other backend is tried. */
  readonly isConclusive?: boolean;
  /** Rejects with the reason if the backend can't be used here. */
  list(): Promise<BackendDevice[]>;
  /** With `followsDefault`, the device is the default, and was not asked for by its id. */
  record(device: BackendDevice, followsDefault: boolean, hooks: RecorderHooks): Recorder;
}
