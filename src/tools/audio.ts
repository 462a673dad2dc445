// A sound's samples, as the tools measure and convert them.

import { resolve } from "node:path";
import type { SoundSettings } from "../control/banks/sections.ts";
import { nodeRuntime } from "../platform/node/runtime.ts";
import type { Decoded } from "../protocol/decode-jobs.ts";
import type { TuttiError } from "../protocol/errors.ts";
import type { Stretch } from "./uses.ts";

/** Decodes at the file's own rate. `name` is what errors and warnings call it. */
export async function decodeSound(
  name: string,
  bytes: Uint8Array,
  { mono }: Pick<SoundSettings, "mono">,
  signal: AbortSignal | undefined,
  onWarning: (message: string) => void = () => {},
): Promise<Decoded> {
  // The decode thread keeps what it is given.
  const file = { name, bytes: new Uint8Array(bytes) };
  const sound = await nodeRuntime.decoding.decode([file], { mono, storage: "float32" }, { signal, onWarning });
  // Loops over a resizable buffer are slow.
  return { ...sound, channels: sound.channels.map((buffer) => new Float32Array(buffer).slice()) };
}

/** A file's format, length and loop, with only the first of its samples. */
export async function headOf(path: string): Promise<Decoded> {
  const stream = await nodeRuntime.decoding.openStream([{ name: path, path: resolve(path) }], {}, { onWarning() {} });
  stream.close();
  return stream.head;
}

/** Whether a sound failed to decode only because it is a stream that no memory holds. */
export const isTooLong = (error: unknown, { stream }: SoundSettings): boolean =>
  stream && (error as TuttiError).code === "limit-exceeded";

/** In seconds: how much of the signal on either side of a seam shows what is usual for it. */
const NEIGHBOURHOOD = 0.03;
/** A seam stands out if it is this many times as rough as anything near it. */
const STANDING_OUT = 2;
/** The least jump that is a click, as everywhere in the engine. */
export const CLICK = 0.002;

/**
 * How far a loop jumps at its seam, or 0 if that is no more than the signal does by itself. It compares second
 * differences, since a loud low note has steep steps and hides no click.
 */
export function jumpOf({ channels, sampleRate, frames }: Decoded, loop: Stretch): number {
  const [startFrame, endFrame] = loop.map((time) => Math.min(frames, Math.round(time * sampleRate)));
  const reach = Math.min(endFrame - startFrame, Math.round(NEIGHBOURHOOD * sampleRate));
  if (reach < 4) return 0;
  const jumps = channels.map((samples) => {
    const at = (i: number): number => samples[i < 0 ? endFrame + i : startFrame + i];
    const bend = (i: number): number => Math.abs(at(i - 1) - 2 * at(i) + at(i + 1));
    let usual = 0;
    for (let i = 1; i < reach - 1; i++) usual = Math.max(usual, bend(i), bend(-1 - i));
    const seam = Math.max(bend(-1), bend(0));
    return seam > STANDING_OUT * usual ? seam : 0;
  });
  return Math.max(...jumps);
}

/** A crest that only touches full scale is short, or creeps up to it. One that was cut off runs into it and stays. */
const CLIPPING = { level: 0.999, frames: 4, slope: 0.001 };

/** The times at which a sound clips, in seconds. */
export function clippingOf({ channels, sampleRate }: Decoded): number[] {
  const starts = new Set<number>();
  for (const samples of channels) {
    for (let start = 0; start < samples.length; start++) {
      const sign = Math.sign(samples[start]);
      let end = start;
      while (sign * samples[end] >= CLIPPING.level) end++;
      if (end - start >= CLIPPING.frames && Math.abs(samples[start] - (samples[start - 1] ?? 0)) > CLIPPING.slope)
        starts.add(start);
      start = Math.max(start, end - 1);
    }
  }
  return [...starts].sort((a, b) => a - b).map((frame) => frame / sampleRate);
}
