import { schema as s } from "../../platform/addon.ts";
import { BACKENDS } from "./types.ts";

export const microphoneOptions = s.options({
  /** An `id` from `listMicrophones`. Default: the system's default input. */
  device: s.optional(s.text()),
  /** Linear, from 0 to 100. Default 1. */
  gain: s.optional(s.number(0, 100), 1),
  /** In Node. Default: the first that finds a device. */
  backend: s.optional(s.choice(BACKENDS)),
  /**
   * Switches a browser's own echo cancellation, noise suppression and automatic gain. Default: all are off, but for the
   * echo cancellation while a chat with `processing.echoCancellation` uses the microphone.
   */
  browserProcessing: s.optional(s.boolean),
});

/** For `createMicrophone`. */
export interface MicrophoneOptions extends s.Input<typeof microphoneOptions> {}

export const listOptions = s.options({ backend: microphoneOptions.entries.backend });

export const readerOptions = s.options({
  /** The most that its queue holds, in seconds, from 0.1 to 60. Default 10. */
  maxSeconds: s.optional(s.number(0.1, 60), 10),
});

/** For a microphone's `createReader` and `createRemoteReader`. */
export interface MicrophoneReaderOptions extends s.Input<typeof readerOptions> {}

export const queueOptions = s.options({
  /** Seconds that are kept queued. Default 0.03. */
  latency: s.optional(s.number(0), 0.03),
});

/** For a microphone's `createQueue`. */
export interface MicrophoneQueueOptions extends s.Input<typeof queueOptions> {}
