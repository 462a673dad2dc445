import * as opus from "libopus-wasm";
import { VoiceEncoder } from "../../../src/voip/codec/encoder.ts";
import { nodeSpeechLibraries } from "../../../src/voip/send/node/libraries.ts";
import { intentOf, type SpeakOptions, speakSettings } from "../../../src/voip/send/options.ts";
import type { SentPacket } from "../../../src/voip/send/packetizer.ts";
import { Sender } from "../../../src/voip/send/sender.ts";
import { RATE } from "../../support/signals.ts";
import { joined } from "./recordings.ts";

export const BLOCK = 480;
/** How far decoded audio lags the encoder's input. */
export const OPUS_DELAY = 312;

/** The real library, whose encoders also keep a copy of their input. */
function tapped(copies: Float32Array[]) {
  const createEncoder: typeof opus.createEncoder = async (options) => {
    const encoder = await opus.createEncoder(options);
    const encode = encoder.encodeFloat.bind(encoder);
    encoder.encodeFloat = (samples, settings) => {
      copies.push(samples.slice());
      return encode(samples, settings);
    };
    return encoder;
  };
  return { ...opus, createEncoder };
}

/** A sender, with no processing unless it is asked for, and all that it hands to its host. */
export async function openRig(options: SpeakOptions = {}, libraries = nodeSpeechLibraries) {
  let settings = speakSettings({ processing: false, ...options });
  /** `sentAt` is how many seconds had been captured. */
  const packets: (SentPacket & { sentAt: number; samples: Float32Array })[] = [];
  const changes: { speaking: boolean; at: number }[] = [];
  const warnings: string[] = [];
  const blocks: Float32Array[] = [];
  let seconds = 0;
  let pushed = false;
  let keys: string[] = [];
  const coded: Float32Array[] = [];
  const sender = new Sender(await VoiceEncoder.create(tapped(coded)), settings, {
    libraries,
    onPacket: (packet) => packets.push({ ...packet, sentAt: seconds, samples: coded.at(-1) }),
    onSpeaking: (speaking) => changes.push({ speaking, at: seconds }),
    onAudio: (samples) => blocks.push(samples.slice()),
    onWarning: (message) => warnings.push(message),
  });
  await sender.prepare();
  return {
    sender,
    packets,
    changes,
    warnings,
    capture(samples: Float32Array, { rate = RATE, chunk = BLOCK } = {}) {
      for (let at = 0; at < samples.length; at += chunk) {
        const part = samples.subarray(at, at + chunk);
        seconds += part.length / rate;
        sender.capture(part, rate, intentOf(settings, pushed, keys));
      }
    },
    push(isPushed: boolean) {
      pushed = isPushed;
    },
    /** Those that are down from now on. */
    pushKeys(...names: string[]) {
      keys = names;
    },
    change(changed: SpeakOptions) {
      settings = speakSettings(changed, settings);
      return sender.configure(settings);
    },
    /** What reached the gate. */
    processed: () => joined(...blocks),
    /** What reached the encoder. */
    encoded: () => joined(...coded),
  };
}

/** What a listener on a perfect network hears, with each sample at the position at which it was captured. */
export async function heard(packets: SentPacket[]) {
  const decoder = await opus.createDecoder({ sampleRate: RATE, channels: 1 });
  const parts = packets.map((packet) => decoder.decodeFloat(packet.opus));
  decoder.free();
  const whole = new Float32Array(packets.at(-1).position + parts.at(-1).length);
  for (const [i, part] of parts.entries()) whole.set(part, packets[i].position);
  return whole.subarray(OPUS_DELAY);
}
