import { toDb } from "../dsp/levels.ts";
import type { Probe, SpectrumWindow } from "../dsp/spectrum-analyser.ts";
import { messageOf } from "../protocol/errors.ts";
import { checkArray, checkChoice, checkInteger, checkNumber, checkOptions, wrong } from "./check.ts";
import { addDelegate } from "./delegates.ts";
import type { ParamRow } from "./param.ts";
import type { SampleSink } from "./sample-stream.ts";
import type { TapHandle, Taps } from "./taps.ts";

/** With neither `frequencies` nor `bands`, a reading has every bin from 0 Hz to half the sample rate. */
export interface SpectrumOptions {
  /** Frames in one analysis: a power of two from 32 to 32,768. Default 2,048. */
  fftSize?: number;
  /** Default `"hann"`. With `"flatTop"`, a sine between two bins reads as high as one on a bin. */
  window?: SpectrumWindow;
  /** Frames between readings. Default: half of `fftSize`. */
  hopFrames?: number;
  /** In hertz. Measures at exactly these. */
  frequencies?: readonly number[];
  /** Sums the power in this many bands, each as many octaves wide as the next. */
  bands?: number;
  /** The lowest band's lower edge, in hertz. Default 20. */
  minFrequency?: number;
  /** The highest band's upper edge, in hertz. Default 20,000, or half the sample rate if that is less. */
  maxFrequency?: number;
  /** The one channel to measure. By default each level is that of the channel that is loudest there. */
  channel?: number;
}

/** One reading of `onSpectrum`. */
export interface Spectrum {
  /** A full-scale sine reads 0, and silence −200. The array is the delegate's to keep. */
  readonly levelsDb: Float32Array;
  /** In hertz, for each level. A band's is its geometric centre. */
  readonly frequencies: readonly number[];
  /** The `mixer.time` at which the analysed frames end. */
  readonly time: number;
}

/** After ITU-R BS.1770. Silence reads `-Infinity`. */
export interface Loudness {
  /** In LUFS, over the last 0.4 s. */
  readonly momentary: number;
  /** In LUFS, over the last 3 s. */
  readonly shortTerm: number;
  /** In LUFS and gated, since the delegate was added. */
  readonly integrated: number;
  /** In dBTP, the highest since the delegate was added. */
  readonly truePeakDb: number;
  /** The `mixer.time` at which the measured frames end. */
  readonly time: number;
}

/** Takes every frame, and is read at even steps. */
interface Meter {
  readonly stepFrames: number;
  push(channels: readonly Float32Array[], start: number, end: number): void;
  endStep?(): void;
  read(time: number): void;
}

function sinkFor(taps: Taps, meter: Meter): SampleSink {
  let stepLeft = meter.stepFrames;
  return (channels, startFrame) => {
    const { length } = channels[0];
    for (let done = 0; done < length; ) {
      const frames = Math.min(stepLeft, length - done);
      meter.push(channels, done, done + frames);
      done += frames;
      stepLeft -= frames;
      if (stepLeft > 0) return;
      stepLeft = meter.stepFrames;
      meter.endStep?.();
      const isNewest = done + stepLeft > length;
      if (isNewest || !taps.isStale(startFrame + done)) meter.read((startFrame + done) / taps.link.sampleRate);
    }
  };
}

/** A meter's code is imported on demand, so that a page without one need not download it. Frames wait meanwhile. */
function openMeter(taps: Taps, submix: ParamRow, load: () => Promise<Meter>): TapHandle {
  const early: Parameters<SampleSink>[] = [];
  let sink: SampleSink = (...piece) => early.push(piece);
  const tap = taps.openSamples(submix, (channels, startFrame) => sink(channels, startFrame));
  const start = (meter: Meter): void => {
    sink = sinkFor(taps, meter);
    for (const piece of early.splice(0)) sink(...piece);
  };
  const giveUp = (thrown: unknown): void => {
    tap.close();
    taps.link.warn({ code: "callback-failed", message: `A meter's code could not be loaded: ${messageOf(thrown)}` });
  };
  taps.waitFor(load().then(start, giveUp));
  return tap;
}

export function onLoudness(taps: Taps, submix: ParamRow, delegate: (loudness: Loudness) => void): () => void {
  const { sampleRate, channels } = taps.link.host.config;
  return addDelegate(taps, "onLoudness", delegate, (call) =>
    openMeter(taps, submix, async () => {
      const { LoudnessMeter } = await import("../dsp/loudness-meter.ts");
      const meter = new LoudnessMeter(sampleRate, channels);
      const read = (time: number): void => {
        const { momentary, shortTerm, integrated, truePeak } = meter;
        call({ momentary, shortTerm, integrated, truePeakDb: toDb(truePeak), time });
      };
      return Object.assign(meter, { read });
    }),
  );
}

const WINDOWS: readonly SpectrumWindow[] = ["hann", "hamming", "blackman", "flatTop", "rectangular"];
const BAND_OPTIONS = ["bands", "minFrequency", "maxFrequency"] as const;
const SPECTRUM_OPTIONS = ["fftSize", "window", "hopFrames", "channel", "frequencies", ...BAND_OPTIONS];
const FFT_SIZES = /* @__PURE__ */ Array.from({ length: 11 }, (_, i) => 32 << i);

/** The frequencies to report, with the edges of each in hertz if it is a band. */
function planSpectrum(options: SpectrumOptions, size: number, sampleRate: number): [number, number?, number?][] {
  const nyquist = sampleRate / 2;
  const { frequencies, bands, minFrequency = 20, maxFrequency = Math.min(20000, nyquist) } = options;
  if (bands === undefined) {
    const stray = BAND_OPTIONS.find((name) => options[name] !== undefined);
    if (stray) throw wrong(stray, "given together with bands", options[stray]);
    if (frequencies === undefined) return Array.from({ length: size / 2 + 1 }, (_, bin) => [(bin * sampleRate) / size]);
    return checkArray("frequencies", frequencies).map((hertz, i) => [
      checkNumber(`frequencies[${i}]`, hertz, 0, nyquist),
    ]);
  }
  if (frequencies !== undefined) throw wrong("frequencies", "left out when bands is given", frequencies);
  checkNumber("maxFrequency", maxFrequency, 2, nyquist);
  checkNumber("minFrequency", minFrequency, 1, maxFrequency - 1);
  const edge = (band: number): number =>
    Math.min(nyquist, minFrequency * (maxFrequency / minFrequency) ** (band / bands));
  return Array.from({ length: checkInteger("bands", bands, 1, 1024) }, (_, i) => [edge(i + 0.5), edge(i), edge(i + 1)]);
}

export function onSpectrum(
  taps: Taps,
  submix: ParamRow,
  delegate: (spectrum: Spectrum) => void,
  options: SpectrumOptions,
): () => void {
  const { sampleRate, channels } = taps.link.host.config;
  const { fftSize = 2048, window = "hann", channel } = checkOptions("onSpectrum's options", options, SPECTRUM_OPTIONS);
  checkChoice("fftSize", fftSize, FFT_SIZES);
  checkChoice("window", window, WINDOWS);
  if (channel !== undefined) checkInteger("channel", channel, 0, channels - 1);
  const stepFrames = checkInteger("hopFrames", options.hopFrames ?? fftSize / 2, 16);
  const plan = planSpectrum(options, fftSize, sampleRate);
  const frequencies = Object.freeze(plan.map(([hertz]) => hertz));
  const binOf = (hertz: number): number => (hertz * fftSize) / sampleRate;
  const probes = plan.map(
    ([hertz, low, high]): Probe => ({ bin: binOf(hertz), edges: low && high ? [binOf(low), binOf(high)] : undefined }),
  );
  return addDelegate(taps, "onSpectrum", delegate, (call) =>
    openMeter(taps, submix, async () => {
      const { SpectrumAnalyser } = await import("../dsp/spectrum-analyser.ts");
      const analyser = new SpectrumAnalyser(channel === undefined ? channels : 1, fftSize, window, probes);
      return {
        stepFrames,
        push: (all, start, end) => analyser.push(all.slice(channel), start, end),
        read: (time) => call({ levelsDb: analyser.levelsDb(), frequencies, time }),
      };
    }),
  );
}
