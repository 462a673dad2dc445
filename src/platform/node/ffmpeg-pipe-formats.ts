// What travels through ffmpeg's pipes: bare packets go in as live Matroska, and samples come back as float WAV.

import type { PlatformAudio, PlatformTrack } from "../../codecs/codec.ts";
import { type Speaker, speakersOfMask } from "../../codecs/speakers.ts";

/** Matroska can carry any AAC or ALAC configuration, and needs no sizes or tables in advance. */
export function matroskaHeader({
  codec,
  config,
  sampleRate,
  channels,
}: PlatformTrack & { config: Uint8Array }): Buffer {
  const rate = Buffer.alloc(8);
  rate.writeDoubleBE(sampleRate);
  const trackEntry = element(
    "ae",
    element("d7", uint32(1)), // TrackNumber
    element("83", uint32(2)), // TrackType: audio
    element("86", Buffer.from(`A_${codec}`)), // CodecID
    element("63a2", config), // CodecPrivate
    element("e1", element("b5", rate), element("9f", uint32(channels))), // Audio: SamplingFrequency, Channels
  );
  return Buffer.concat([
    element("1a45dfa3", element("4282", Buffer.from("matroska"))), // EBML: DocType
    Buffer.from("1853806701ffffffffffffff", "hex"), // Segment of unknown size
    element("1549a966", element("2ad7b1", uint32(1e9))), // Info: TimestampScale
    element("1654ae6b", trackEntry), // Tracks
  ]);
}

/** A Cluster with one SimpleBlock. The timestamp only has to rise, since ffmpeg joins the samples end to end. */
export function matroskaPacket(packet: Uint8Array, index: number): Buffer {
  return element("1f43b675", element("e7", uint32(index)), element("a3", Buffer.of(0x81, 0, 0, 0x80), packet));
}

function element(hexId: string, ...parts: Uint8Array[]): Buffer {
  const size = parts.reduce((sum, part) => sum + part.length, 0);
  return Buffer.concat([Buffer.from(hexId, "hex"), uint32(0x10000000 + size), ...parts]);
}

function uint32(value: number): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(value);
  return bytes;
}

/** Turns a WAV stream, broken anywhere into chunks, into planar audio. */
export class FloatWavStream {
  #pending = Buffer.alloc(0);
  #sampleRate = 0;
  #channels = 0;
  #speakers: Speaker[] = [];

  /** Returns the frames that this chunk completes, if any. */
  push(chunk: Buffer): PlatformAudio | undefined {
    this.#pending = Buffer.concat([this.#pending, chunk]);
    if (this.#channels === 0 && !this.#readHeader()) return undefined;

    const stride = this.#channels * 4;
    const frames = Math.floor(this.#pending.length / stride);
    if (frames === 0) return undefined;
    const view = new DataView(this.#pending.buffer, this.#pending.byteOffset);
    const channels = Array.from({ length: this.#channels }, (_, channel) => {
      const samples = new Float32Array(frames);
      for (let i = 0; i < frames; i++) samples[i] = view.getFloat32(i * stride + channel * 4, true);
      return samples;
    });
    this.#pending = this.#pending.subarray(frames * stride);
    return { sampleRate: this.#sampleRate, channels, speakers: this.#speakers };
  }

  #readHeader(): boolean {
    const bytes = this.#pending;
    let format = 0;
    for (let at = 12; at + 8 <= bytes.length; at += 8 + ((bytes.readUInt32LE(at + 4) + 1) & ~1)) {
      const id = bytes.toString("latin1", at, at + 4);
      if (id === "fmt ") format = at + 8;
      if (id !== "data") continue;
      this.#channels = bytes.readUInt16LE(format + 2);
      this.#sampleRate = bytes.readUInt32LE(format + 4);
      // ffmpeg writes the extensible header, which has a channel mask, for all samples of over 16 bits.
      this.#speakers = speakersOfMask(bytes.readUInt32LE(format + 20));
      this.#pending = bytes.subarray(at + 8);
      return true;
    }
    return false;
  }
}
