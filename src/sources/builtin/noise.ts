import { Random } from "../../dsp/random.ts";
import { sourceFactory } from "../contract.ts";

/** The RMS level of every colour: −15 dB, which keeps peaks under full scale. */
const LEVEL = 0.178;
/** In hertz. Below this, pink and brown noise stop rising. */
const LOWEST_CORNER = 10;

/** A cascade of first-order shelves. Each has its pole at `corner`, and its zero at `corner * span`. */
function shelves(colour: string, sampleRate: number): { poles: Float64Array; zeros: Float64Array } {
  const root = (hertz: number): number => Math.exp((-2 * Math.PI * hertz) / sampleRate);
  if (colour === "white") return { poles: new Float64Array(0), zeros: new Float64Array(0) };
  if (colour === "brown") return { poles: Float64Array.of(root(LOWEST_CORNER)), zeros: Float64Array.of(0) };
  // Falling 6 dB in every other octave makes 3 dB an octave.
  const corners: number[] = [];
  for (let corner = LOWEST_CORNER; corner < sampleRate; corner *= 4) corners.push(corner);
  return { poles: Float64Array.from(corners, root), zeros: Float64Array.from(corners, (corner) => root(2 * corner)) };
}

/** The RMS gain of the cascade for white noise, from its partial fractions. */
function noiseGain(poles: Float64Array, zeros: Float64Array): number {
  const direct = poles.reduce((gain, pole, i) => (gain * zeros[i]) / pole, 1);
  const residues = poles.map((pole, i) =>
    poles.reduce((value, other, j) => (value * (1 - zeros[j] / pole)) / (j === i ? 1 : 1 - other / pole), 1),
  );
  let power = direct * direct + 2 * direct * residues.reduce((sum, residue) => sum + residue, 0);
  poles.forEach((a, i) => {
    for (const [j, b] of poles.entries()) power += (residues[i] * residues[j]) / (1 - a * b);
  });
  return Math.sqrt(power);
}

/** Endless noise from the mixer's seed, at −15 dB RMS. Pink falls 3 dB an octave, and brown 6 dB. */
export const noise = /* @__PURE__ */ sourceFactory({
  name: "noise",
  data: {
    /** Default `"white"`. */
    color: { default: "white", choices: ["white", "pink", "brown"] },
  },
  create({ sampleRate, random, data }) {
    const { poles, zeros } = shelves(data.color, sampleRate);
    const states = new Float64Array(poles.length);
    const scale = Float64Array.of((LEVEL * Math.sqrt(12)) / noiseGain(poles, zeros));
    // A generator of its own is inlined into the loop, where a call to `random` would box each result.
    const white = new Random();
    return {
      process(block, frames) {
        const samples = block[0];
        for (let i = 0; i < frames; i++) {
          let x = white.next() - 0.5;
          for (let stage = 0; stage < poles.length; stage++) {
            const y = x + states[stage];
            states[stage] = poles[stage] * y - zeros[stage] * x;
            x = y;
          }
          samples[i] = x * scale[0];
        }
      },
      reset() {
        white.seed((random() * 2 ** 30) | 0);
        states.fill(0);
      },
    };
  },
});
