import type { WebRtcAec3 } from "@ennuicastr/webrtcaec3.js";

/** What Emscripten exports of RNNoise, whose package has no types. Addresses are in bytes. */
export interface RnnoiseModule {
  readonly HEAPF32: Float32Array;
  _malloc(bytes: number): number;
  _rnnoise_create(model: number): number;
  /** Returns the probability of speech. */
  _rnnoise_process_frame(state: number, output: number, input: number): number;
}

/**
 * Loads the heavy libraries on first use. The thread's entry supplies the loaders, so that in a browser each library is
 * a file of its own.
 */
export interface SpeechLibraries {
  aec3(): Promise<{ createAec3(): Promise<WebRtcAec3> }>;
  rnnoise(): Promise<{ createRnnoise(): RnnoiseModule }>;
}
