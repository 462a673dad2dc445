// AAC and ALAC by the browser's `AudioDecoder`.
import type { PlatformDecoders, PlatformTrack } from "../../codecs/codec.ts";
import { messageOf } from "../../protocol/errors.ts";
import type { Pcm } from "../../protocol/pcm.ts";

/** Enough to keep the browser's decoding thread busy, and under a second of audio. */
const PACKETS_AHEAD = 8;

/** Chromium calls itself AppleWebKit/537. */
export const isWebKitOnLinux = (): boolean => /Linux.*AppleWebKit\/6/.test(navigator.userAgent);

function configOf({ codecString, config, sampleRate, channels }: PlatformTrack): AudioDecoderConfig {
  return { codec: codecString, description: config, sampleRate, numberOfChannels: channels };
}

export async function webCodecsTakes(track: PlatformTrack): Promise<boolean> {
  // That WebKit's `AudioData.copyTo` can crash the page, so there is no trying it.
  if (typeof AudioDecoder === "undefined" || isWebKitOnLinux()) return false;
  const { supported } = await AudioDecoder.isConfigSupported(configOf(track)).catch(() => ({ supported: false }));
  return supported === true;
}

export const decodeWithWebCodecs: PlatformDecoders["decode"] = async function* (track, packets, warn) {
  const config = configOf(track);
  let session = new Session(config);
  let packetsLeft = true;
  try {
    for (;;) {
      const audio = session.output.shift();
      if (audio) {
        yield audio;
      } else if (session.failure) {
        // One bad packet closes an AudioDecoder for good, so the rest of the file needs another.
        warn(`some of its ${track.codec} audio is damaged: ${messageOf(session.failure)}`);
        if (!packetsLeft) return;
        session = new Session(config);
      } else if (!packetsLeft) {
        return;
      } else if (session.wantsInput) {
        const packet = await packets.next();
        packetsLeft = !packet.done;
        if (packet.done) await session.flush();
        else session.decode(packet.value);
      } else {
        await session.change();
      }
    }
  } finally {
    session.close();
  }
};

/** One `AudioDecoder`, with its callbacks turned into state that can be polled. */
class Session {
  readonly output: Pcm[] = [];
  failure: unknown;
  #packetsSent = 0;
  #wake = (): void => {};
  readonly #decoder = new AudioDecoder({
    output: (data) => {
      this.output.push(toPcm(data));
      data.close();
      this.#wake();
    },
    error: (error) => {
      this.failure = error;
      this.#wake();
    },
  });

  constructor(config: AudioDecoderConfig) {
    this.#decoder.ondequeue = () => this.#wake();
    this.#decoder.configure(config);
  }

  get wantsInput(): boolean {
    return this.#decoder.state === "configured" && this.#decoder.decodeQueueSize < PACKETS_AHEAD;
  }

  decode(packet: Uint8Array): void {
    if (this.#decoder.state !== "configured") return;
    // The timestamp only has to rise, since the samples are joined end to end.
    this.#decoder.decode(new EncodedAudioChunk({ type: "key", timestamp: this.#packetsSent++, data: packet }));
  }

  async flush(): Promise<void> {
    await this.#decoder.flush().catch((error) => {
      this.failure ??= error;
    });
  }

  /** Resolves when there may be output, room for input, or a failure. */
  change(): Promise<void> {
    return new Promise((resolve) => {
      this.#wake = resolve;
    });
  }

  close(): void {
    if (this.#decoder.state !== "closed") this.#decoder.close();
  }
}

function toPcm(data: AudioData): Pcm {
  const channels = Array.from({ length: data.numberOfChannels }, (_, planeIndex) => {
    const samples = new Float32Array(data.numberOfFrames);
    data.copyTo(samples, { planeIndex, format: "f32-planar" });
    return samples;
  });
  return { sampleRate: data.sampleRate, channels };
}
