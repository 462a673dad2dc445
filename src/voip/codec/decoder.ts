import type { OpusDecoderHandle } from "libopus-wasm";
import { type OpusLibrary, VOIP_RATE } from "./library.ts";

/** Decodes one talker to mono at 48 kHz. No packet makes it throw. Counts of frames are multiples of 120. */
export interface VoiceDecoder {
  /** Returns nothing for a packet that is junk. */
  decode(packet: Uint8Array): Float32Array | undefined;
  /** Rebuilds the `frames` before `next` from its FEC data. Returns nothing for a packet that is junk. */
  recover(next: Uint8Array, frames: number): Float32Array | undefined;
  /** Makes up audio that carries on from the last, and fades the longer it goes on. */
  conceal(frames: number): Float32Array;
  /** The garbage collector does not reach the library's memory. */
  free(): void;
}

export interface DecoderSource {
  /** A fresh decoder, or nothing if none is ready: ask again in a later task. */
  take(): VoiceDecoder | undefined;
}

/** libopus leaves floats unclipped, and junk that happens to be well formed can decode to far above full scale. */
function clip(samples: Float32Array): Float32Array {
  for (let i = 0; i < samples.length; i++) {
    if (!(Math.abs(samples[i]) <= 1)) samples[i] = Math.sign(samples[i]) || 0;
  }
  return samples;
}

class OpusVoiceDecoder implements VoiceDecoder {
  readonly #opus: OpusDecoderHandle;

  constructor(opus: OpusDecoderHandle) {
    this.#opus = opus;
  }

  decode(packet: Uint8Array): Float32Array | undefined {
    try {
      return clip(this.#opus.decodeFloat(packet));
    } catch {
      return undefined;
    }
  }

  recover(next: Uint8Array, frames: number): Float32Array | undefined {
    try {
      return clip(this.#opus.decodeFloat(next, { decodeFec: true, frameSize: frames }));
    } catch {
      return undefined;
    }
  }

  conceal(frames: number): Float32Array {
    return clip(this.#opus.decodePacketLossFloat(frames));
  }

  free(): void {
    this.#opus.free();
  }
}

/**
 * Keeps a few decoders ready, because the library makes them only asynchronously. A used one is freed, never lent
 * again: the library cannot reset it, and it would carry one talker's voice into the next one's.
 */
export class DecoderPool implements DecoderSource {
  readonly #library: OpusLibrary;
  readonly #ready: VoiceDecoder[] = [];
  /** How many have been taken and are not yet being replaced. */
  #owed: number;
  #closed = false;

  /** `spares` is how many talkers can begin within one task with no wait. */
  static async create(library: OpusLibrary, spares = 8): Promise<DecoderPool> {
    const pool = new DecoderPool(library, spares);
    await pool.#refill();
    return pool;
  }

  private constructor(library: OpusLibrary, spares: number) {
    this.#library = library;
    this.#owed = spares;
  }

  take(): VoiceDecoder | undefined {
    const decoder = this.#ready.pop();
    if (decoder) this.#owed++;
    // Only a lack of memory fails here. The talker then waits, and the next call tries again.
    this.#refill().catch(() => {});
    return decoder;
  }

  /** Frees the spares. Whoever took a decoder frees that one. */
  close(): void {
    this.#closed = true;
    for (const decoder of this.#ready.splice(0)) decoder.free();
  }

  async #refill(): Promise<void> {
    while (this.#owed > 0 && !this.#closed) {
      this.#owed--;
      try {
        const opus = await this.#library.createDecoder({ sampleRate: VOIP_RATE, channels: 1 });
        if (this.#closed) opus.free();
        else this.#ready.push(new OpusVoiceDecoder(opus));
      } catch (error) {
        this.#owed++;
        throw error;
      }
    }
  }
}
