// The examples' instruments and effects, computed from a formula.
import { type AudioBuffer, audioBufferFrom, type Mixer, type Sound } from "tutti-audio";

const RATE = 48000;
const TURN = 2 * Math.PI;

/** The MIDI note that each tuned instrument is computed at. Other notes are played by pitch. */
const ROOT_NOTES = { pluck: 69, bell: 81, bass: 33 } as const;
export type Tuned = keyof typeof ROOT_NOTES;

export const pitchOf = (name: Tuned, note: number): number => 2 ** ((note - ROOT_NOTES[name]) / 12);
export const hertzOf = (note: number): number => 440 * 2 ** ((note - 69) / 12);

const sine = (hertz: number, t: number): number => Math.sin(TURN * hertz * t);
const decay = (seconds: number, t: number): number => Math.exp(-t / seconds);
/** A sine that starts `extra` hertz above its final frequency, and settles in about `seconds`. */
const dive = (hertz: number, extra: number, seconds: number, t: number): number =>
  Math.sin(TURN * (hertz * t + extra * seconds * (1 - decay(seconds, t))));

function harmonics(count: number, partial: (k: number) => number): number {
  let sum = 0;
  for (let k = 1; k <= count; k++) sum += partial(k);
  return sum;
}

/** Seeded, so that it is the same each time. */
function noiseFrom(seed: number): () => number {
  let state = seed;
  return () => {
    state = (Math.imul(state, 1664525) + 1013904223) | 0;
    return state / 2 ** 31;
  };
}

/** Samples each channel's formula at a peak of 1. Both ends are eased, so that no sound begins or ends in a click. */
function sample(seconds: number, ...formulas: ((t: number) => number)[]): AudioBuffer {
  const length = Math.round(seconds * RATE);
  const ease = (share: number): number => Math.sin((Math.min(1, share) * Math.PI) / 2) ** 2;
  const channels = formulas.map((formula) => {
    const samples = Float32Array.from({ length }, (_, i) => {
      const t = i / RATE;
      return formula(t) * ease(t / 0.002) * ease((5 * (seconds - t)) / seconds);
    });
    const peak = samples.reduce((most, x) => Math.max(most, Math.abs(x)), 0);
    return samples.map((x) => x / peak);
  });
  return audioBufferFrom(channels, RATE);
}

export function synthesize() {
  const hiss = noiseFrom(1);
  const [pluck, bell, bass] = [ROOT_NOTES.pluck, ROOT_NOTES.bell, ROOT_NOTES.bass].map(hertzOf);
  const wash = (t: number): number => hiss() * (0.6 * decay(0.12, t) + decay(0.6, t));
  return {
    // As on a string, the higher harmonics die sooner.
    pluck: sample(0.9, (t) => harmonics(12, (k) => (sine(k * pluck, t) * decay(0.3 / k ** 0.9, t)) / k ** 1.2)),
    bell: sample(2.4, (t) => {
      const body = Math.sin(TURN * bell * t + 1.3 * decay(0.35, t) * sine(bell, t)) * decay(0.6, t);
      return body + 0.25 * sine(1.003 * bell, t) * decay(0.8, t) + 0.18 * sine(4 * bell, t) * decay(0.09, t);
    }),
    bass: sample(2.6, (t) => harmonics(16, (k) => (sine(k * bass, t) * decay(1.4 / k ** 1.1, t)) / k ** 1.1)),
    kick: sample(0.36, (t) => Math.tanh(1.8 * dive(49, 190, 0.022, t) * decay(0.1, t))),
    snare: sample(0.32, (t) => hiss() * decay(0.06, t) + 0.7 * dive(185, 90, 0.012, t) * decay(0.045, t)),
    hat: sample(0.14, (t) => hiss() * decay(0.025, t)),
    crash: sample(2.6, wash, wash),
    laser: sample(0.3, (t) => (dive(220, 2400, 0.04, t) + 0.3 * dive(440, 4800, 0.04, t)) * decay(0.08, t)),
    // It hums on D, in the music's key, and flutters like a rotor.
    ship: sample(4.5, (t) => {
      const hum = harmonics(10, (k) => (sine(k * 146.8, t) + sine(k * 147.9, t)) / k);
      return (0.35 * hum + 0.9 * hiss()) * (1 + 0.35 * sine(17, t));
    }),
  };
}

export type Instruments = Record<keyof ReturnType<typeof synthesize>, Sound>;

let computed: ReturnType<typeof synthesize> | undefined;

export async function loadInstruments(mixer: Mixer): Promise<Instruments> {
  computed ??= synthesize();
  const loads = Object.entries(computed).map(async ([name, audio]) => [name, await mixer.load(audio)]);
  return Object.fromEntries(await Promise.all(loads));
}
