import { sourceFactory } from "../contract.ts";

type Waveform = "sine" | "triangle" | "square" | "sawtooth";

/** The amplitude of each harmonic in a wave's Fourier series of sines. */
const SERIES: Record<Waveform, (harmonic: number) => number> = {
  sine: (k) => (k === 1 ? 1 : 0),
  triangle: (k) => (k % 2 === 0 ? 0 : (k % 4 === 1 ? 8 : -8) / (Math.PI * k) ** 2),
  square: (k) => (k % 2 === 0 ? 0 : 4 / (Math.PI * k)),
  sawtooth: (k) => (k % 2 === 0 ? -2 : 2) / (Math.PI * k),
};

const LENGTH = 4096;
const TABLES_PER_OCTAVE = 3;
/** Up to 512 harmonics, which fill the audible range from 40 Hz up. */
const TABLE_COUNT = 9 * TABLES_PER_OCTAVE + 1;

const madeTables: Partial<Record<Waveform, Float32Array[]>> = {};

/** Table `i` holds one cycle with the harmonics up to `2 ** (i / 3)`, after one sample of its end and before two of its start. */
function makeTables(waveform: Waveform): Float32Array[] {
  const sine = Float64Array.from({ length: LENGTH }, (_, i) => Math.sin((2 * Math.PI * i) / LENGTH));
  const sum = new Float64Array(LENGTH);
  let harmonic = 1;
  return Array.from({ length: TABLE_COUNT }, (_, index) => {
    for (; harmonic <= 2 ** (index / TABLES_PER_OCTAVE); harmonic++) {
      const amplitude = SERIES[waveform](harmonic);
      for (let i = 0; amplitude !== 0 && i < LENGTH; i++) sum[i] += amplitude * sine[(harmonic * i) & (LENGTH - 1)];
    }
    const table = new Float32Array(LENGTH + 3);
    table.set(sum, 1);
    table[0] = sum[LENGTH - 1];
    table.set(sum.subarray(0, 2), LENGTH + 1);
    return table;
  });
}

/** Catmull-Rom. */
function lookUp(table: Float32Array, whole: number, t: number): number {
  const slope = table[whole + 2] - table[whole + 1];
  const bendHere = slope - (table[whole + 1] - table[whole]);
  const bendNext = table[whole + 3] - table[whole + 2] - slope;
  return table[whole + 1] + t * (slope + (t - 1) * 0.5 * (bendHere + t * (bendNext - bendHere)));
}

/** An endless wave of amplitude 1 that starts at a rising zero. It has no harmonic above half the sample rate. */
export const oscillator = /* @__PURE__ */ sourceFactory({
  name: "oscillator",
  params: {
    /** Default 440 Hz. */
    frequency: { default: 440, min: 0.01, max: 24000, unit: "Hz" },
  },
  data: {
    /** Default `"sine"`. */
    waveform: { default: "sine", choices: ["sine", "triangle", "square", "sawtooth"] },
  },
  create({ sampleRate, data }) {
    madeTables[data.waveform] ??= makeTables(data.waveform);
    const tables = madeTables[data.waveform] as Float32Array[];
    const position = new Float64Array(1);
    let lastTable = -1;
    return {
      process(block, frames, params, { previous }) {
        const samples = block[0];
        const from = Math.min(0.5, previous.frequency / sampleRate);
        const to = Math.min(0.5, params.frequency / sampleRate);
        const octaves = Math.log2(0.5 / Math.max(from, to));
        const index = Math.min(TABLE_COUNT - 1, Math.floor(octaves * TABLES_PER_OCTAVE)) | 0;
        // A change of table drops or adds harmonics, so it is crossfaded over the block.
        const table = tables[index];
        const oldTable = tables[lastTable < 0 ? index : lastTable];
        let at = position[0];
        for (let i = 0; i < frames; i++) {
          const progress = (i + 1) / frames;
          const whole = at | 0;
          const sample = lookUp(table, whole, at - whole);
          samples[i] =
            oldTable === table ? sample : sample + (1 - progress) * (lookUp(oldTable, whole, at - whole) - sample);
          at += LENGTH * (from + (to - from) * progress);
          if (at >= LENGTH) at -= LENGTH;
        }
        position[0] = at;
        lastTable = index;
      },
      reset() {
        position[0] = 0;
        lastTable = -1;
      },
    };
  },
});
