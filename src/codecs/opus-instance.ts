import type { OpusDecodedAudio, OpusDecoder } from "opus-decoder";

export interface OpusLayout {
  channels: number;
  streamCount: number;
  coupledStreamCount: number;
  channelMappingTable: number[];
}

/** The undocumented fields of `opus-decoder` 0.7 that are used here. */
interface Internals {
  _decoder: number;
  _sampleRate?: number;
  _inputSize: number;
  _input?: { ptr: number; buf: Uint8Array };
  _common?: {
    wasm?: {
      opus_frame_decoder_create?(...settings: number[]): number;
      opus_frame_decoder_destroy?(decoder: number): void;
    };
  };
}

/** The longest packet that RFC 7845 asks a decoder to take. */
const MAX_PACKET_BYTES_PER_STREAM = 61_440;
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

  static async create(Library: typeof OpusDecoder, layout: OpusLayout): Promise<OpusInstance> {
    const library = new Library(layout);
    // Its input buffer, not yet allocated, would hold 256 kbit/s a channel, which long packets can pass.
    const streams = Math.min(layout.streamCount, layout.channels);
    (library as unknown as Internals)._inputSize = streams * MAX_PACKET_BYTES_PER_STREAM;
    await library.ready;
    return new OpusInstance(library, layout);
  }

  private constructor(library: OpusDecoder, layout: OpusLayout) {
    this.#library = library;
    this.#layout = layout;
  }

  /** Gives `undefined` for a packet that is too long. */
  decode(packet: Uint8Array): OpusDecodedAudio | undefined {
    this.#fresh = false;
    const room = (this.#library as unknown as Internals)._input?.buf.length ?? Number.POSITIVE_INFINITY;
    return packet.length <= room ? this.#library.decodeFrame(packet) : undefined;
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
