import type { OpusDecodedAudio, OpusDecoder } from "opus-decoder";

export interface OpusLayout {
  channels: number;
  streamCount: number;
  coupledStreamCount: number;
  channelMappingTable: number[];
}

/** The undocumented fields of `opus-decoder` 0.7 that a restart uses. */
interface Internals {
  _decoder: number;
  _sampleRate?: number;
  _input?: { ptr: number; buf: Uint8Array };
  _common?: {
    wasm?: {
      opus_frame_decoder_create?(...settings: number[]): number;
      opus_frame_decoder_destroy?(decoder: number): void;
    };
  };
}

/** Each decoder that the library destroys leaks 23 kB a channel in a heap of fixed size. This holds that to 1.5 MB. */
const MAX_LEAKED_CHANNELS = 64;

/**
 * An `OpusDecoder` that restarts cheaply. The library's own `reset` makes a whole new WebAssembly instance, which
 * would happen on every turn of a streamed loop. This replaces only the decoder inside, and uses `reset` once in a
 * while, or always should the library's fields change.
 */
export class OpusInstance {
  readonly #library: OpusDecoder;
  readonly #layout: OpusLayout;
  #fresh = true;
  #leakedChannels = 0;

  constructor(library: OpusDecoder, layout: OpusLayout) {
    this.#library = library;
    this.#layout = layout;
  }

  decode(packet: Uint8Array): OpusDecodedAudio {
    this.#fresh = false;
    return this.#library.decodeFrame(packet);
  }

  async restart(): Promise<void> {
    if (this.#fresh) return;
    this.#fresh = true;
    this.#leakedChannels += this.#layout.channels;
    if (this.#leakedChannels <= MAX_LEAKED_CHANNELS && this.#replaceDecoder()) return;
    this.#leakedChannels = 0;
    await this.#library.reset();
  }

  /** Returns whether it could. */
  #replaceDecoder(): boolean {
    const internals = this.#library as unknown as Internals;
    const { _sampleRate: rate, _input: input } = internals;
    const { opus_frame_decoder_create: create, opus_frame_decoder_destroy: destroy } = internals._common?.wasm ?? {};
    if (!create || !destroy || !rate || !input) return false;
    const { channels, streamCount, coupledStreamCount, channelMappingTable } = this.#layout;
    const [preSkip, forceStereo] = [0, 0];
    input.buf.set(channelMappingTable);
    destroy(internals._decoder);
    internals._decoder = create(rate, channels, streamCount, coupledStreamCount, input.ptr, preSkip, forceStereo);
    return true;
  }
}
