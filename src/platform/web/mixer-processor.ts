import { PulledRenderer } from "./pulled-renderer.ts";

/** Runs the renderer in an AudioWorklet. */
export class MixerProcessor extends AudioWorkletProcessor {
  readonly #renderer = new PulledRenderer((message) => this.port.postMessage(message));

  constructor() {
    super();
    this.port.onmessage = ({ data }) => this.#renderer.take(data);
  }

  process(_inputs: Float32Array[][], outputs: Float32Array[][]): boolean {
    this.#renderer.contextFrame[0] = currentFrame;
    return this.#renderer.fill(outputs[0]);
  }
}
