import { readdir, readFile } from "node:fs/promises";
import * as opus from "libopus-wasm";
import { decode } from "tutti-audio";
import { StreamResampler } from "../../src/dsp/resampler.ts";
import { type EncoderSettings, VoiceEncoder } from "../../src/voip/codec/encoder.ts";
import { VOIP_RATE } from "../../src/voip/codec/library.ts";
import type { ReceivedPacket } from "../../src/voip/receive/packets.ts";

export type EncoderOptions = Partial<EncoderSettings> & { frameSeconds?: number; framesPerPacket?: number };

export interface SentPacket extends ReceivedPacket<number> {
  /** In seconds. */
  sentAt: number;
}

const join = (parts: readonly Float32Array[]): Float32Array => new Float32Array(parts.flatMap((part) => [...part]));

/** The WAV files of a folder, one after the other, at 48 kHz. */
export async function readSpeech(folder: string): Promise<Float32Array> {
  const parts: Float32Array[] = [];
  for (const name of (await readdir(folder)).filter((file) => file.endsWith(".wav")).sort()) {
    const { buffer } = await decode(await readFile(`${folder}/${name}`));
    parts.push(new StreamResampler(buffer.sampleRate, VOIP_RATE).process(buffer.getChannelData(0)));
  }
  return join(parts);
}

/** One talk spurt. A packet leaves when its last sample has been spoken, and is tagged with its position. */
export async function encodeSpurt(audio: Float32Array, options: EncoderOptions = {}): Promise<SentPacket[]> {
  const { frameSeconds = 0.02, framesPerPacket = 1, ...settings } = options;
  const encoder = await VoiceEncoder.create(opus, settings);
  const frames = Math.round(frameSeconds * VOIP_RATE) * framesPerPacket;
  const packets: SentPacket[] = [];
  for (let position = 0; position + frames <= audio.length; position += frames) {
    const bytes = encoder.encode(audio.subarray(position, position + frames));
    const [sequence, sentAt] = [packets.length, (position + frames) / VOIP_RATE];
    if (bytes) packets.push({ sequence, position, first: !sequence, last: false, opus: bytes, tag: position, sentAt });
  }
  packets[packets.length - 1].last = true;
  encoder.free();
  return packets;
}

/** What a listener would hear with no network and no buffer. */
export async function decodeStraight(packets: readonly SentPacket[]): Promise<Float32Array> {
  const decoder = await opus.createDecoder({ sampleRate: VOIP_RATE, channels: 1 });
  const pieces = packets.map((packet) => decoder.decodeFloat(packet.opus));
  decoder.free();
  return join(pieces);
}

/** The spurt over and over with no break, from a sender whose clock is fast by `drift` (a ratio less one). */
export function repeatSpurt(packets: readonly SentPacket[], seconds: number, drift: number): SentPacket[] {
  const frames = packets[1].position;
  const length = Math.round((seconds * VOIP_RATE) / frames);
  return Array.from({ length }, (_, sequence) => ({
    sequence,
    position: sequence * frames,
    first: sequence === 0,
    last: sequence === length - 1,
    opus: packets[sequence % packets.length].opus,
    tag: sequence * frames,
    sentAt: ((sequence + 1) * frames) / VOIP_RATE / (1 + drift),
  }));
}
