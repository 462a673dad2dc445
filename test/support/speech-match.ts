// Judges whether speech came through whole, when a codec, gain and time-stretching have changed its samples.

import { PowerSpectrum } from "../../src/dsp/spectrum-analyser.ts";

const RATE = 48000;
const HOP = RATE / 100;
const SIZE = 2048;
/** The bins at which the bands begin, from 140 Hz to 4 kHz. */
const EDGES = Array.from({ length: 19 }, (_, i) => Math.round(6 * 1.204 ** i));
const BANDS = EDGES.length - 1;
/** Pieces of 160 ms are looked for, this many hops of 10 ms apart. */
const PIECE = 16;
const STRIDE = 4;
const SEARCH = 40;
/** A jitter buffer shortens and lengthens speech as it goes, so a piece may be found at any of these lengths. */
const STRETCHES = [0.7, 0.85, 1, 1.2];

/** The least `worst` of whole speech. The tests of this judge show that a hole of 100 ms scores less. */
export const WHOLE = 0.8;

/** For each 10 ms: the square root of each band's amplitude. */
function spectrogram(samples: Float32Array) {
  const spectrum = new PowerSpectrum(SIZE);
  const window = Float64Array.from({ length: SIZE }, (_, i) => Math.sin((Math.PI * i) / SIZE) ** 2);
  return Array.from({ length: Math.max(0, Math.floor((samples.length - SIZE) / HOP)) }, (_, hop) => {
    spectrum.measure(window.map((weight, i) => weight * samples[hop * HOP + i]));
    return EDGES.slice(1).map((end, band) => sum([...spectrum.powers.subarray(EDGES[band], end)]) ** 0.25);
  });
}

const sum = (values: number[]) => values.reduce((total, x) => total + x, 0);

function correlation(a: number[], b: number[]) {
  const [meanA, meanB] = [sum(a) / a.length, sum(b) / b.length];
  let [both, onlyA, onlyB] = [0, 0, 1e-12];
  for (let i = 0; i < a.length; i++) {
    both += (a[i] - meanA) * (b[i] - meanB);
    onlyA += (a[i] - meanA) ** 2;
    onlyB += (b[i] - meanB) ** 2;
  }
  return both / Math.sqrt(onlyA * onlyB);
}

function bestLag(from: number, to: number, scoreAt: (lag: number) => number) {
  let best = { lag: from, score: -1 };
  for (let lag = from; lag <= to; lag++) {
    const score = scoreAt(lag);
    if (score > best.score) best = { lag, score };
  }
  return best;
}

/**
 * Looks for every loud piece of `said` in `heard`, both mono at 48 kHz. `worst` is the lowest correlation of a piece's
 * spectrogram with its best match, `worstAt` that piece's time, and `drift` the seconds by which the delay varied.
 */
export function matchSpeech(said: Float32Array, heard: Float32Array) {
  const [original, copy] = [said, heard].map(spectrogram);
  const [loudness, copyLoudness] = [original, copy].map((frames) => frames.map(sum));
  const { lag: delay } = bestLag(-original.length, copy.length, (lag) =>
    correlation(
      loudness,
      loudness.map((_, i) => copyLoudness[i + lag] ?? 0),
    ),
  );
  const threshold = 0.22 * Math.max(...loudness) * PIECE;
  const pieces = [];
  for (let at = 0; at + PIECE <= original.length; at += STRIDE) {
    if (sum(loudness.slice(at, at + PIECE)) < threshold) continue;
    const piece = original.slice(at, at + PIECE).flat();
    const found = new Array(piece.length).fill(0);
    function copyAt(lag: number, stretch: number) {
      for (let i = 0; i < PIECE; i++) {
        const bands = copy[at + lag + Math.round(i * stretch)];
        for (let band = 0; band < BANDS; band++) found[i * BANDS + band] = bands ? bands[band] : 0;
      }
      return found;
    }
    const scoreAt = (lag) => Math.max(...STRETCHES.map((stretch) => correlation(piece, copyAt(lag, stretch))));
    pieces.push({ at, ...bestLag(delay - SEARCH, delay + SEARCH, scoreAt) });
  }
  const worst = pieces.reduce((a, b) => (b.score < a.score ? b : a));
  const lags = pieces.map(({ lag }) => lag);
  return {
    pieces: pieces.length,
    worst: worst.score,
    worstAt: worst.at / 100,
    drift: (Math.max(...lags) - Math.min(...lags)) / 100,
  };
}
