import type { Pcm } from "../protocol/pcm.ts";

/** What a platform's decoder must know before the first packet. */
export interface PlatformTrack {
  codec: "AAC" | "ALAC";
  /** The name in the WebCodecs registry, such as "mp4a.40.2". */
  codecString: string;
  /** AAC's AudioSpecificConfig or ALAC's magic cookie. Without it, each packet is an ADTS frame with its header. */
  config?: Uint8Array;
  /** As declared. HE-AAC may turn out to have twice the rate, and two channels for one. */
  sampleRate: number;
  channels: number;
  packetFrames: number;
}

/** Decoders that Tutti does not ship: WebCodecs in a browser, `ffmpeg` in Node. */
export interface PlatformDecoders {
  /**
   * Decodes bare packets to untrimmed audio in WAV channel order, and fails with a `TuttiError`. It takes packets only
   * while its own `next` is pending, and a bounded number ahead. Ending the generator frees the decoder.
   */
  decode(
    track: PlatformTrack,
    packets: AsyncIterator<Uint8Array>,
    warn: (message: string) => void,
  ): AsyncGenerator<Pcm, void>;
}
