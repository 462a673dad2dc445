import type { Warning } from "../../platform/addon.ts";

/** An input that the system offers. */
export interface MicrophoneDevice {
  /** What to give as `device`. */
  readonly id: string;
  /** For people. */
  readonly name: string;
  readonly isDefault: boolean;
}

export const BACKENDS = ["parec", "arecord", "naudiodon", "ffmpeg"] as const;
/** A way to capture in Node. */
export type MicrophoneBackend = (typeof BACKENDS)[number];

export const CHUNK_SECONDS = 0.01;

/** At most 10 ms of mono audio. */
export interface MicrophoneChunk {
  /** The reader's to keep. */
  readonly samples: Float32Array;
  /** In hertz. It changes only where `isFirst` is set. */
  readonly sampleRate: number;
  /** Whether it starts a stream: it is the reader's first chunk, or its first since a device was opened. */
  readonly isFirst: boolean;
  /** Frames that a full queue dropped just before it. */
  readonly lostFrames: number;
  /** When the device delivered it, in seconds since 1970, by a clock that every thread has. */
  readonly deliveredAt: number;
}

/** It is `"denied"` when permission is withdrawn from its readers, until `setDevice` succeeds. */
export type MicrophoneState = "closed" | "opening" | "open" | "reopening" | "denied";

/** Totals since the microphone was created. */
export interface MicrophoneStats {
  /** Times that a reader's queue filled up. */
  readonly queueOverflows: number;
  /** Frames that full queues dropped. */
  readonly droppedFrames: number;
  /** Times that the device's driver reported lost audio. */
  readonly captureOverflows: number;
  /** Times that the capture thread handled no audio from an open device for 100 ms. */
  readonly stalls: number;
}

export const NO_STATS: MicrophoneStats = { queueOverflows: 0, droppedFrames: 0, captureOverflows: 0, stalls: 0 };

/** What a microphone warns of. */
export type MicrophoneWarningCode =
  "callback-failed" | "device-fallback" | "device-lost" | "locked" | "permission-denied";

export type MicrophoneWarning = Warning<MicrophoneWarningCode>;

/** What `microphone.on` can listen for. */
export interface MicrophoneEvents {
  /** A device has been opened. */
  device: MicrophoneDevice;
  state: MicrophoneState;
  warning: Warning<MicrophoneWarningCode>;
}
