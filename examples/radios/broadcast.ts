import { type AudioBuffer, audioBufferFrom } from "tutti-audio";

/** Semitones above A4, one every quarter of a second, with a rest before it repeats. */
const JINGLE = [3, 7, 10, 15, 14, 10, 12, 10, 8, 7, 5, 3];
const RATE = 48000;

function mono(seconds: number, formula: (t: number) => number): AudioBuffer {
  const samples = Float32Array.from({ length: seconds * RATE }, (_, i) => formula(i / RATE));
  return audioBufferFrom(samples, RATE);
}

/** A bright, struck tone, `t` seconds after it begins. */
function chime(hertz: number, t: number): number {
  const phase = 2 * Math.PI * hertz * t;
  return t < 0 ? 0 : Math.sin(phase + 2 * Math.exp(-5 * t) * Math.sin(phase)) * Math.exp(-9 * t) * Math.min(1, 300 * t);
}

/** The station's tune, which loops. */
export const jingle = () =>
  mono(4, (t) => 0.4 * JINGLE.reduce((sum, note, i) => sum + chime(440 * 2 ** (note / 12), t - i / 4), 0));

/** A rising "whoop" to call at the cliff. */
export const whoop = () =>
  mono(0.35, (t) => {
    const phase = 2 * Math.PI * (330 * t + 500 * t * t);
    return 0.5 * Math.sin((Math.PI * t) / 0.35) ** 2 * (Math.sin(phase) + 0.4 * Math.sin(2 * phase));
  });
