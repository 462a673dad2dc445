import { MAX_FILE_CHANNELS } from "../../codecs/limits.ts";
import { wavBytes } from "../../codecs/wav-writer.ts";
import { SAMPLE_FORMATS } from "../../protocol/pcm.ts";
import { check, choice, type Input, integer, number, optional, options, parse, wrong } from "../schema.ts";

/** The part of an `AudioBuffer` that `encodeWav` reads. */
export interface AudioBufferLike {
  /** In hertz. */
  readonly sampleRate: number;
  readonly numberOfChannels: number;
  /** In frames. */
  readonly length: number;
  getChannelData(channel: number): Float32Array;
}

const wavOptions = options({
  /** Default `"float32"`, which holds any level. In the others, peaks above full scale are limited. */
  format: optional(choice(SAMPLE_FORMATS), "float32"),
});

/** For `encodeWav`. */
export interface WavOptions extends Input<typeof wavOptions> {}

/** The bytes of a WAV file that holds `audio`. The same audio always gives the same bytes. */
export function encodeWav(audio: AudioBufferLike, options: WavOptions = {}): Uint8Array<ArrayBuffer> {
  if (typeof audio?.getChannelData !== "function") throw wrong("audio", "an AudioBuffer", audio);
  const { format } = parse("encodeWav", wavOptions, options);
  const sampleRate = check("audio.sampleRate", number(1, 2 ** 24), audio.sampleRate);
  const channels = check("audio.numberOfChannels", integer(1, MAX_FILE_CHANNELS), audio.numberOfChannels);
  const frames = check("audio.length", integer(0, 2 ** 32 - 1), audio.length);
  const planes = Array.from({ length: channels }, (_, channel) => audio.getChannelData(channel));
  if (!planes.every((samples) => samples?.length >= frames)) {
    throw new RangeError(`audio.getChannelData must give ${frames} samples for each channel`);
  }
  return wavBytes({ sampleRate, channels, format }, planes, frames);
}
