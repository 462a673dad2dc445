import { AdaptiveLead, AudioRing, RingState } from "../../../protocol/audio-ring.ts";
import { BLOCK_FRAMES } from "../../../protocol/limits.ts";
import { DRAIN_PROCESSOR, type DrainSetup } from "../messages.ts";

/** Plays what the render worker has put in the ring, and does nothing else. */
class DrainProcessor extends AudioWorkletProcessor {
  readonly #ring: AudioRing;
  readonly #lead: AdaptiveLead;
  readonly #block: Float32Array;
  /** Frames of `#block` that have been played: a browser's blocks need not be the renderer's. */
  #played = BLOCK_FRAMES;
  /** It waits for a full ring, so that the worker's slow first blocks are no underrun. */
  #started = false;

  constructor({ processorOptions }: AudioWorkletNodeOptions) {
    super();
    const { ring, channels } = processorOptions as DrainSetup;
    this.#ring = new AudioRing(ring, channels);
    this.#lead = new AdaptiveLead(this.#ring, sampleRate);
    this.#block = new Float32Array(BLOCK_FRAMES * channels);
  }

  process(_inputs: Float32Array[][], outputs: Float32Array[][]): boolean {
    const ring = this.#ring;
    const output = outputs[0];
    this.#started ||= ring.fill >= ring.lead;
    for (let frame = 0; this.#started && frame < output[0].length; frame++) {
      if (this.#played === BLOCK_FRAMES) {
        ring.pop(this.#block);
        this.#lead.update(ring.fill);
        ring.lead = ring.leastLead + this.#lead.extraFrames;
        this.#played = 0;
      }
      const first = this.#played++ * ring.channels;
      for (let channel = 0; channel < output.length; channel++) output[channel][frame] = this.#block[first + channel];
    }
    ring.wake();
    return ring.state !== RingState.Aborted;
  }
}

registerProcessor(DRAIN_PROCESSOR, DrainProcessor);
