// Speech with no words: a buzz through three gliding formants, with a hiss before some syllables.
import { addNote, hiss, RATE, silence } from "./sounds.ts";

/** Each vowel's first three formants, in hertz. */
const VOWELS: Record<string, number[]> = {
  a: [730, 1090, 2440],
  e: [530, 1840, 2480],
  i: [300, 2250, 3000],
  o: [500, 840, 2410],
  u: [320, 900, 2240],
};
/** Where the formants start, as after closed lips. */
const LIPS = [250, 1000, 2300];
const PHRASES = ["sa mi bo se ma", "bi so me ba su mi no", "me si ba sa", "bo ma se mu bi sa"];
/** In seconds. */
const SYLLABLE = 0.22;
const BREATH = 0.35;
const HISS = 0.07;

/** A two-pole filter that passes the bass unchanged, and rings at `hertz`. */
function resonator(bandwidth: number): (input: number, hertz: number) => number {
  const radius = Math.exp((-Math.PI * bandwidth) / RATE);
  let [last, before] = [0, 0];
  return (input, hertz) => {
    const feedback = 2 * radius * Math.cos((2 * Math.PI * hertz) / RATE);
    const output = (1 - feedback + radius ** 2) * input + feedback * last - radius ** 2 * before;
    before = last;
    last = output;
    return output;
  };
}

const swell = (share: number): number => (share > 0 && share < 1 ? Math.sin(Math.PI * share) : 0);

function syllable([consonant, vowel]: string, pitch: number): (t: number) => number {
  const formants = [80, 100, 150].map(resonator);
  const sibilant = resonator(2000);
  const onset = consonant === "s" ? HISS : 0;
  return (t) => {
    const buzz = 2 * ((pitch * t * (1 - 0.2 * t)) % 1) - 1;
    const lips = Math.exp(-Math.max(0, t - onset) / 0.03);
    const voiced = formants.reduce((x, ring, i) => ring(x, (1 - lips) * VOWELS[vowel][i] + lips * LIPS[i]), buzz);
    const breath = onset && sibilant(hiss(), 6000) * swell(t / (1.3 * onset));
    return 0.18 * voiced * swell((t - onset) / (SYLLABLE - onset)) + 0.05 * breath;
  };
}

export function babble(): AudioBuffer {
  const phrases = PHRASES.map((phrase) => phrase.split(" "));
  const loop = silence(phrases.flat().length * SYLLABLE + phrases.length * BREATH);
  let start = 0;
  for (const phrase of phrases) {
    for (const [i, letters] of phrase.entries()) {
      // The pitch falls through a phrase, and every third syllable is stressed.
      const pitch = 150 - (40 * i) / phrase.length + (i % 3 === 1 ? 25 : 0);
      addNote(loop, start, SYLLABLE, syllable(letters, pitch));
      start += SYLLABLE;
    }
    start += BREATH;
  }
  return loop;
}
