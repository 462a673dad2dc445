import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import * as opus from "libopus-wasm";
import { decode } from "tutti-audio";
import { type EncoderOptions, VoiceEncoder } from "../../src/voip/codec/encoder.ts";
import { VOIP_RATE } from "../../src/voip/codec/library.ts";
import type { ReceivedPacket } from "../../src/voip/receive/contract.ts";
import { StreamResampler } from "../../src/voip/send/resampler.ts";

export interface SentPacket extends ReceivedPacket<number> {
  /** In seconds. */
  sentAt: number;
}

/** The WAV files of a folder, one after the other, at 48 kHz. */
export async function readSpeech(folder: string): Promise<Float32Array> {
  const parts: Float32Array[] = [];
  for (const name of (await readdir(folder)).filter((file) => file.endsWith(".wav")).sort()) {
    const { buffer } = await decode(await readFile(join(folder, name)));
    parts.push(new StreamResampler(buffer.sampleRate, VOIP_RATE).process(buffer.getChannelData(0)));
  }
  const speech = new Float32Array(parts.reduce((sum, part) => sum + part.length, 0));
  let offset = 0;
  for (const part of parts) {
    speech.set(part, offset);
    offset += part.length;
  }
  return speech;
}

/** One talk spurt. A packet leaves when its last sample has been spoken, and is tagged with its position. */
export async function encodeSpurt(audio: Float32Array, options: EncoderOptions = {}): Promise<SentPacket[]> {
  const encoder = await VoiceEncoder.create(opus, { dtx: false, ...options });
  const frames = encoder.packetFrames;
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
