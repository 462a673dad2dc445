import { execFileSync } from "node:child_process";
import { sharedPath } from "../../support/requirements.ts";
import { RATE, rms } from "../../support/signals.ts";

function ffmpeg(args: string[], input?: Float32Array) {
  const bytes = execFileSync("ffmpeg", ["-v", "error", ...args, "-ac", "1", "-f", "f32le", "-"], {
    input,
    maxBuffer: 2 ** 28,
  });
  return new Float32Array(Uint8Array.from(bytes).buffer);
}

const PIPED = ["-f", "f32le", "-ac", "1", "-ar", `${RATE}`, "-i", "-"];

const decoded = new Map<string, Float32Array>();

/** Without the constant offset that some of the files have, which would count as level. */
export function recording(path: string) {
  if (!decoded.has(path)) decoded.set(path, ffmpeg(["-i", sharedPath(path), "-af", `highpass=30,aresample=${RATE}`]));
  return decoded.get(path);
}

export const sentences = () =>
  ["0870", "0880", "0890", "0920", "0930"].map((number) => recording(`speech/austen-${number}.wav`));

export const resampled = (samples: Float32Array, rate: number) =>
  ffmpeg([...PIPED, "-af", `aresample=${rate}:resampler=soxr`], samples);

/** As a microphone in the seminar room hears it, at no particular level. */
export function inRoom(samples: Float32Array) {
  const response = `[1]aresample=${RATE},silenceremove=start_periods=1:start_threshold=0.01:detection=peak:window=0[room]`;
  return ffmpeg(
    [...PIPED, "-i", sharedPath("scene/ir-seminar-room.wav"), "-lavfi", `${response};[0][room]afir`],
    samples,
  );
}

export const silence = (seconds: number) => new Float32Array(Math.round(seconds * RATE));

export const between = (samples: Float32Array, from: number, to = Number.POSITIVE_INFINITY) =>
  samples.subarray(Math.round(from * RATE), Math.round(to * RATE));

export function atLevel(samples: Float32Array, levelDb: number) {
  const gain = 10 ** (levelDb / 20) / rms(samples);
  return samples.map((x) => x * gain);
}

export function joined(...parts: Float32Array[]) {
  const whole = new Float32Array(parts.reduce((sum, part) => sum + part.length, 0));
  let at = 0;
  for (const part of parts) {
    whole.set(part, at);
    at += part.length;
  }
  return whole;
}

/** As long as the first. */
export const mixed = (first: Float32Array, second: Float32Array) => first.map((x, i) => x + (second[i] ?? 0));
