import type { OpusDecoderHandle } from "libopus-wasm";
import { type OpusLibrary, VOIP_RATE } from "./library.ts";

/** libopus leaves floats unclipped, and junk that happens to be well formed can decode to far above full scale. */
function clip(samples: Float32Array): Float32Array {
  for (let i = 0; i < samples.length; i++) {
    if (!(Math.abs(samples[i]) <= 1)) samples[i] = Math.sign(samples[i]) || 0;
  }
  return samples;
}

/** Decodes one talker to mono at 48 kHz. No packet makes it throw. Counts of frames are multiples of 120. */
export class VoiceDecoder {
  readonly #opus: OpusDecoderHandle;

  static async create(library: OpusLibrary): Promise<VoiceDecoder> {
    return new VoiceDecoder(await library.createDecoder({ sampleRate: VOIP_RATE, channels: 1 }));
  }

  private constructor(opus: OpusDecoderHandle) {
    this.#opus = opus;
  }

  /** Returns nothing for a packet that is junk. */
  decode(packet: Uint8Array, options?: { decodeFec: true; frameSize: number }): Float32Array | undefined {
    try {
      return clip(this.#opus.decodeFloat(packet, options));
    } catch {
      return undefined;
    }
  }

  /** Rebuilds the `frames` before `next` from its FEC data. */
  recover(next: Uint8Array, frames: number): Float32Array | undefined {
    return this.decode(next, { decodeFec: true, frameSize: frames });
  }

  /** Makes up audio that carries on from the last, and fades the longer it goes on. */
  conceal(frames: number): Float32Array {
    return clip(this.#opus.decodePacketLossFloat(frames));
  }

  /** The garbage collector does not reach the library's memory. */
  free(): void {
    this.#opus.free();
  }
}
