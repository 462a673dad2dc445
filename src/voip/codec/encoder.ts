import type { OpusEncoderHandle } from "libopus-wasm";
import { checkBoolean, checkChoice, checkInteger, checkOptions, definedOnly } from "../../platform/addon.ts";
import { MAX_OPUS_BYTES } from "../wire/packets.ts";
import { type OpusLibrary, VOIP_RATE } from "./library.ts";

/** The values that libopus gives to its settings. */
const BANDWIDTHS = { narrow: 1101, medium: 1102, wide: 1103, superwide: 1104, full: 1105 } as const;
const APPLICATION_VOIP = 2048;
const SIGNAL_VOICE = 3001;

const COMPLEXITY = 5;
/** libopus writes FEC data only when told to expect loss, and spends more on it the more it expects. */
const EXPECTED_LOSS_PERCENT = 10;
/** A packet this short holds no audio, which is how libopus says that DTX has set in. */
const DTX_BYTES = 2;

/** The audio's upper limit: 4, 6, 8, 12 or 20 kHz. */
export type Bandwidth = keyof typeof BANDWIDTHS;

export interface EncoderOptions {
  /** In bits a second, from 6,000 to 128,000. Default 32,000. */
  bitrate?: number;
  /** The most that may be used; a low bitrate narrows it. Default "full". */
  bandwidth?: Bandwidth;
  /** 0.01 or 0.02, the default. */
  frameSeconds?: number;
  /** From 1, the default, to 3 (to 2 with frames of 0.01 s). More saves headers and adds delay. */
  framesPerPacket?: number;
  /** Whether a packet carries a rough copy of the audio before it. It needs a bitrate of 20,000. Default true. */
  fec?: boolean;
  /** Whether to send next to nothing during silence. Default true. */
  dtx?: boolean;
}

export type EncoderSettings = Required<EncoderOptions>;

const ENCODER_OPTIONS = ["bitrate", "bandwidth", "frameSeconds", "framesPerPacket", "fec", "dtx"] as const;

/** Fills in the defaults. */
export function checkEncoderOptions(name: string, options: EncoderOptions): EncoderSettings {
  checkOptions(name, options, ENCODER_OPTIONS);
  const { bitrate = 32000, bandwidth = "full", frameSeconds = 0.02, framesPerPacket = 1 } = options;
  const { fec = true, dtx = true } = options;
  return {
    bitrate: checkInteger(`${name}.bitrate`, bitrate, 6000, 128000),
    bandwidth: checkChoice(`${name}.bandwidth`, bandwidth, Object.keys(BANDWIDTHS) as Bandwidth[]),
    frameSeconds: checkChoice(`${name}.frameSeconds`, frameSeconds, [0.01, 0.02]),
    // libopus cannot encode 30 ms at once.
    framesPerPacket: checkInteger(`${name}.framesPerPacket`, framesPerPacket, 1, frameSeconds === 0.01 ? 2 : 3),
    fec: checkBoolean(`${name}.fec`, fec),
    dtx: checkBoolean(`${name}.dtx`, dtx),
  };
}

/** Encodes mono speech at 48 kHz. */
export class VoiceEncoder {
  /** How far the decoded audio lags the input. Encode this much more to get the last of it out. */
  readonly lookaheadFrames: number;
  readonly #opus: OpusEncoderHandle;
  #settings: EncoderSettings;

  static async create(library: OpusLibrary, options: EncoderOptions = {}): Promise<VoiceEncoder> {
    const settings = checkEncoderOptions("opus", options);
    const opus = await library.createEncoder({
      sampleRate: VOIP_RATE,
      channels: 1,
      application: APPLICATION_VOIP,
      signal: SIGNAL_VOICE,
      complexity: COMPLEXITY,
    });
    return new VoiceEncoder(opus, settings);
  }

  private constructor(opus: OpusEncoderHandle, settings: EncoderSettings) {
    this.#opus = opus;
    this.#settings = settings;
    this.lookaheadFrames = opus.getLookahead();
    this.configure({});
  }

  /** How many frames `encode` takes. */
  get packetFrames(): number {
    return Math.round(this.#settings.frameSeconds * VOIP_RATE) * this.#settings.framesPerPacket;
  }

  /** Changes the given settings from the next packet on, with no break in the audio. */
  configure(options: EncoderOptions): void {
    this.#settings = checkEncoderOptions("opus", { ...this.#settings, ...definedOnly(options) });
    const { bitrate, bandwidth, fec, dtx } = this.#settings;
    this.#opus.setBitrate(bitrate);
    this.#opus.setMaxBandwidth(BANDWIDTHS[bandwidth]);
    this.#opus.setFec(fec);
    this.#opus.setPacketLossPercent(fec ? EXPECTED_LOSS_PERCENT : 0);
    this.#opus.setDtx(dtx);
  }

  /** Returns a packet of the caller's own, or nothing if DTX finds that there is nothing to send. */
  encode(samples: Float32Array): Uint8Array | undefined {
    const packet = this.#opus.encodeFloat(samples, { frameSize: this.packetFrames, maxPacketBytes: MAX_OPUS_BYTES });
    return this.#settings.dtx && packet.length <= DTX_BYTES ? undefined : packet;
  }

  /** The garbage collector does not reach the library's memory. */
  free(): void {
    this.#opus.free();
  }
}
