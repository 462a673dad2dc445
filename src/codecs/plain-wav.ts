import type { LoopPoints, Pcm } from "../protocol/pcm.ts";
import { hasText, textAt, viewOf } from "./byte-source.ts";
import { MAX_DECODED_BYTES, MAX_FILE_CHANNELS, MAX_FILE_RATE, MIN_FILE_RATE } from "./limits.ts";
import { float, interleaved, type SampleFormat, signedInteger } from "./sample-formats.ts";
import { parseFormat, parseLoop } from "./wav.ts";

/** By id, if they are well formed and fill the file to its end. Of two with one id, the first counts. */
function tidyChunks(file: Uint8Array): Map<string, Uint8Array> | undefined {
  const chunks = new Map<string, Uint8Array>();
  for (let at = 12; at < file.length; at += at % 2) {
    const id = textAt(file, at, 4);
    if (at + 8 > file.length || !/^[ -~]{4}$/.test(id)) return undefined;
    const size = viewOf(file).getUint32(at + 4, true);
    if (!chunks.has(id)) chunks.set(id, file.subarray(at + 8, at + 8 + size));
    at += 8 + size;
    if (at > file.length || (at % 2 === 1 && file[at])) return undefined;
  }
  return chunks;
}

function plainFormat(tag: number, bits: number): SampleFormat | undefined {
  if (tag === 1 && [16, 24, 32].includes(bits)) return signedInteger(bits / 8, true);
  return tag === 3 && bits === 32 ? float(4, true) : undefined;
}

/**
 * Decodes a flawless WAV file of PCM to what `wav` would give, with a fraction of its code, which a page then need not
 * download. Any other file gives `undefined`.
 */
export function decodePlainWav(file: Uint8Array): (Pcm & { loop?: LoopPoints }) | undefined {
  const chunks = hasText(file, 0, "RIFF") && hasText(file, 8, "WAVE") ? tidyChunks(file) : undefined;
  const [fmt, data, smpl] = ["fmt ", "data", "smpl"].map((id) => chunks?.get(id));
  if (!fmt || chunks?.has("ds64") || fmt.length < 16 || !data?.length || 2 * data.length > MAX_DECODED_BYTES)
    return undefined;
  const { tag, bits, channels: count, sampleRate, blockBytes } = parseFormat(fmt, true);
  const format = plainFormat(tag, bits);
  const frames = data.length / blockBytes;
  const isWithinLimits = count <= MAX_FILE_CHANNELS && sampleRate >= MIN_FILE_RATE && sampleRate <= MAX_FILE_RATE;
  if (!format || !isWithinLimits || blockBytes !== count * format.bytes || !Number.isInteger(frames)) return undefined;

  const channels = Array.from({ length: count }, () => new Float32Array(frames));
  interleaved(format, count).decode(data, frames, channels);
  const loop = smpl && parseLoop(smpl, true);
  if ((loop && loop.endFrame > frames) || (tag === 3 && !channels.every((samples) => samples.every(Number.isFinite))))
    return undefined;
  return { sampleRate, channels, ...(loop && { loop }) };
}
