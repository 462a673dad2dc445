import { type AudioBuffer, audioBufferFrom } from "tutti-audio";

const RATE = 48000;
const LOOP_SECONDS = 7;
const SYLLABLE_SECONDS = 0.22;
const SYLLABLES = 11;
/** The first two formants of some vowels, in hertz. */
const VOWELS = [
  [730, 1100],
  [400, 2000],
  [550, 850],
  [300, 2300],
  [350, 800],
];

function sayVowel(samples: Float32Array, pitch: number, formants: number[]): void {
  const gains = Array.from({ length: Math.floor(3500 / pitch) }, (_, k) =>
    formants.reduce((sum, formant) => sum + 0.12 / (1 + (((k + 1) * pitch - formant) / 110) ** 2), 0),
  );
  for (let i = 0; i < samples.length; i++) {
    const t = i / RATE;
    const phase = 2 * Math.PI * pitch * t * (1 - 0.1 * t);
    const twiceCosine = 2 * Math.cos(phase);
    let below = 0;
    let harmonic = Math.sin(phase);
    let sum = 0;
    for (const gain of gains) {
      sum += gain * harmonic;
      // Each harmonic follows from the two below it, which saves a sine.
      const above = twiceCosine * harmonic - below;
      below = harmonic;
      harmonic = above;
    }
    samples[i] = sum * Math.sin((Math.PI * i) / samples.length);
  }
}

/** A sentence of vowels on a falling pitch, in a loop that is otherwise silent. */
export function babble(hertz: number, startSeconds: number): AudioBuffer {
  const samples = new Float32Array(LOOP_SECONDS * RATE);
  const frames = Math.round(SYLLABLE_SECONDS * RATE);
  for (let syllable = 0; syllable < SYLLABLES; syllable++) {
    const pitch = hertz * (1.15 - 0.025 * syllable + 0.06 * (syllable % 3));
    const first = Math.round(startSeconds * RATE) + syllable * frames;
    sayVowel(samples.subarray(first, first + frames), pitch, VOWELS[(syllable * syllable + hertz) % VOWELS.length]);
  }
  return audioBufferFrom(samples, RATE);
}
