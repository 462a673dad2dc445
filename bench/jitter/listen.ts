import { VOIP_RATE } from "../../src/voip/codec/library.ts";
import type { Call } from "./simulate.ts";

/** Where a piece of the output was found in what was spoken. */
export interface Match {
  time: number;
  correlation: number;
  /** In seconds, from being spoken to being read. */
  delay: number;
}

const WINDOW = 960;
/** Around the packet that was playing: enough for its length, the codec's delay and a splice. */
const [SEARCH_BEFORE, SEARCH_AFTER] = [1440, 2880];
/** Only every so many frames are compared, which is quicker and gives much the same. */
const STRIDE = 8;
/** Opus keeps the waveform of a voice, but only the colour of a hiss or of a room's noise. */
const LEAST_POWER = 1e-3;

function dot(a: Float32Array, aStart: number, b: Float32Array, bStart: number): number {
  let sum = 0;
  for (let i = 0; i < WINDOW; i += STRIDE) sum += a[aStart + i] * b[bStart + i];
  return sum;
}

/** Looks for the loud parts of the output in `spoken`, which checks the audio and the delay without the counters. */
export function matchSpeech(spoken: Float32Array, { audio, moments }: Call): Match[] {
  const matches: Match[] = [];
  for (const { time, tag, active } of moments) {
    const start = Math.round(time * VOIP_RATE);
    const energy = dot(audio, start, audio, start);
    if (!active || tag === undefined || !(energy > (LEAST_POWER * WINDOW) / STRIDE)) continue;
    const best = { time, correlation: -1, delay: 0 };
    const end = Math.min(tag + SEARCH_AFTER, spoken.length - WINDOW);
    for (let from = Math.max(0, tag - SEARCH_BEFORE); from < end; from++) {
      const correlation = dot(audio, start, spoken, from) / Math.sqrt(energy * dot(spoken, from, spoken, from));
      if (correlation > best.correlation) Object.assign(best, { correlation, delay: (start - from) / VOIP_RATE });
    }
    matches.push(best);
  }
  return matches;
}

export const mean = (values: readonly number[]): number => values.reduce((sum, x) => sum + x, 0) / values.length;
