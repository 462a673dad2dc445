// What the built-in adapters share.
import type { Writable } from "node:stream";
import { type WavLayout, WavSampleEncoder, wavFrameBytes } from "../../../codecs/wav-writer.ts";
import type { PushDevice } from "../../../control/output-node.ts";
import type { Speaker } from "../../../dsp/channel-layouts.ts";

export const noSuchOutput = (device: string): Error =>
  new Error(`there is no output ${JSON.stringify(device)}; "tutti devices" lists them`);

const ALSA_ORDER: readonly Speaker[] = ["L", "R", "BL", "BR", "C", "LFE", "SL", "SR"];

/** The order of channels for a library that hands them to the system as they are. */
export const systemOrder = (channels: number): readonly Speaker[] | undefined =>
  process.platform === "linux" && channels >= 6 ? ALSA_ORDER.slice(0, channels) : undefined;

/** Gives a function that takes interleaved samples, and encodes them in chunks of one size. */
export function chunkEncoder(
  { sampleRate, channels, format }: WavLayout,
  chunkFrames: number,
  onChunk: (bytes: Uint8Array) => void,
): (samples: Float32Array) => void {
  // To the encoder, interleaved samples are one channel at a higher rate.
  const encoder = new WavSampleEncoder({ sampleRate: sampleRate * channels, channels: 1, format });
  const chunk = new Float32Array(chunkFrames * channels);
  let filled = 0;
  return (samples) => {
    for (const sample of samples) {
      chunk[filled] = sample;
      filled = (filled + 1) % chunk.length;
      if (filled === 0) onChunk(encoder.encode([chunk]));
    }
  };
}

/** A device that a stream paces. One chunk is being written while the next waits. */
export function streamDevice(
  stream: Writable,
  layout: WavLayout,
  chunkFrames: number,
  ready: () => void,
): Omit<PushDevice, "bufferFrames" | "latencyFrames"> {
  const { sampleRate, channels } = layout;
  const encode = chunkEncoder(layout, chunkFrames, (bytes) => stream.write(bytes, ready));
  return {
    sampleRate,
    channels,
    speakers: systemOrder(channels),
    write(samples) {
      if (stream.writableLength >= 2 * chunkFrames * wavFrameBytes(layout)) return 0;
      encode(samples);
      return samples.length / channels;
    },
    // The libraries crash or hang if they are closed at the wrong moment. The end of the process frees the device too.
    close() {},
  };
}
