import { CHUNK_SECONDS } from "../../microphone/types.ts";
import { TAP_PROCESSOR } from "../../microphone/web/messages.ts";

/** Audio thread. Posts its input in chunks to the capture thread, whose port comes as its one message. */
class TapProcessor extends AudioWorkletProcessor {
  readonly #chunk: Float32Array;
  #filled = 0;
  #captureThread: MessagePort | undefined;

  constructor({ processorOptions: { sampleRate } }: AudioWorkletNodeOptions) {
    super();
    this.#chunk = new Float32Array(Math.floor(CHUNK_SECONDS * sampleRate));
    this.port.onmessage = ({ data }: MessageEvent<MessagePort>) => {
      this.#captureThread = data;
    };
  }

  process([[samples]]: (Float32Array | undefined)[][]): boolean {
    // An input whose track has ended has no channels.
    for (let i = 0; samples && i < samples.length; i++) {
      this.#chunk[this.#filled++] = samples[i];
      if (this.#filled < this.#chunk.length) continue;
      this.#captureThread?.postMessage(this.#chunk);
      this.#filled = 0;
    }
    return true;
  }
}

registerProcessor(TAP_PROCESSOR, TapProcessor);
