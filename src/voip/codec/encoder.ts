import type { OpusEncoderHandle } from "libopus-wasm";
import { MAX_OPUS_BYTES } from "../wire/packets.ts";
import { type OpusLibrary, VOIP_RATE } from "./library.ts";

/** The values that libopus gives to its settings. A bandwidth is the most that it may use. */
const BANDWIDTHS = { narrow: 1101, medium: 1102, wide: 1103, superwide: 1104, full: 1105, auto: 1105 } as const;
const APPLICATION_VOIP = 2048;
const SIGNAL_VOICE = 3001;

const COMPLEXITY = 5;
/** libopus writes FEC data only when told to expect loss, and spends more on it the more it expects. */
const EXPECTED_LOSS_PERCENT = 10;
/** A packet this short holds no audio, which is how libopus says that DTX has set in. */
const DTX_BYTES = 2;

export interface EncoderSettings {
  /** In bits a second. */
  bitrate: number;
  bandwidth: keyof typeof BANDWIDTHS;
  fec: boolean;
  dtx: boolean;
}

/** Encodes mono speech at 48 kHz. */
export class VoiceEncoder {
  readonly #opus: OpusEncoderHandle;
  #usesDtx = false;

  static async create(library: OpusLibrary, settings: Partial<EncoderSettings> = {}): Promise<VoiceEncoder> {
    const mode = { application: APPLICATION_VOIP, signal: SIGNAL_VOICE, complexity: COMPLEXITY } as const;
    const encoder = new VoiceEncoder(await library.createEncoder({ sampleRate: VOIP_RATE, channels: 1, ...mode }));
    encoder.configure({ bitrate: 32000, bandwidth: "auto", fec: true, dtx: false, ...settings });
    return encoder;
  }

  private constructor(opus: OpusEncoderHandle) {
    this.#opus = opus;
  }

  /** Takes effect from the next packet on, with no break in the audio. */
  configure({ bitrate, bandwidth, fec, dtx }: EncoderSettings): void {
    this.#opus.setBitrate(bitrate);
    this.#opus.setMaxBandwidth(BANDWIDTHS[bandwidth]);
    this.#opus.setFec(fec);
    this.#opus.setPacketLossPercent(fec ? EXPECTED_LOSS_PERCENT : 0);
    this.#opus.setDtx(dtx);
    this.#usesDtx = dtx;
  }

  /** Takes 10, 20, 40 or 60 ms. Returns a packet of the caller's own, or nothing if DTX finds nothing to send. */
  encode(samples: Float32Array): Uint8Array | undefined {
    const packet = this.#opus.encodeFloat(samples, { frameSize: samples.length, maxPacketBytes: MAX_OPUS_BYTES });
    return this.#usesDtx && packet.length <= DTX_BYTES ? undefined : packet;
  }

  /** The garbage collector does not reach the library's memory. */
  free(): void {
    this.#opus.free();
  }
}
