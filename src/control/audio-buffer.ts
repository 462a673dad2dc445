import AudioBufferClass from "#audio-buffer";
import { checkDecodedSize, checkFormat } from "../codecs/limits.ts";
import { TuttiError } from "../protocol/errors.ts";
import type { Pcm } from "../protocol/pcm.ts";

/** Audio in memory, with the members of Web Audio's `AudioBuffer`. */
export interface AudioBuffer {
  /** In hertz. */
  readonly sampleRate: number;
  readonly numberOfChannels: number;
  /** In frames. */
  readonly length: number;
  /** In seconds. */
  readonly duration: number;
  getChannelData(channel: number): Float32Array<ArrayBuffer>;
  copyFromChannel(destination: Float32Array<ArrayBuffer>, channel: number, startFrame?: number): void;
  copyToChannel(source: Float32Array<ArrayBuffer>, channel: number, startFrame?: number): void;
}

/** A silent buffer. */
export function createAudioBuffer(sampleRate: number, numberOfChannels: number, length: number): AudioBuffer {
  if (length > 0) return new AudioBufferClass({ sampleRate, numberOfChannels, length });
  // The library follows Web Audio in refusing a length of 0, but an empty recording is no error.
  const nothing = new Float32Array(0);
  const ignore = (): void => {};
  const members = { getChannelData: () => nothing, copyFromChannel: ignore, copyToChannel: ignore };
  return { sampleRate, numberOfChannels, length, duration: 0, ...members };
}

export function toAudioBuffer({ sampleRate, channels }: Pcm): AudioBuffer {
  const buffer = createAudioBuffer(sampleRate, channels.length, channels[0].length);
  for (const [channel, samples] of channels.entries()) buffer.getChannelData(channel).set(samples);
  return buffer;
}

export function isAudioBuffer(value: unknown): value is AudioBuffer {
  return typeof (value as AudioBuffer | undefined)?.getChannelData === "function";
}

/** Any object with `getChannelData` passes for a buffer, and a real one is empty once its memory has been transferred. */
export function checkAudioBuffer(buffer: AudioBuffer): AudioBuffer {
  checkFormat(buffer.sampleRate, buffer.numberOfChannels);
  checkDecodedSize(buffer.length, buffer.numberOfChannels);
  for (let channel = 0; channel < buffer.numberOfChannels; channel++) {
    if (buffer.getChannelData(channel)?.length !== buffer.length) {
      throw new TuttiError("damaged-file", "A channel of the AudioBuffer does not have its length");
    }
  }
  return buffer;
}

/** A copy, which can be given away to another thread. */
export function toPcm(buffer: AudioBuffer): Pcm {
  const channels = Array.from(
    { length: buffer.numberOfChannels },
    (_, i) => new Float32Array(buffer.getChannelData(i)),
  );
  return { sampleRate: buffer.sampleRate, channels };
}
