import { toDb } from "../../dsp/levels.ts";
import { LoudnessMeter } from "../../dsp/loudness-meter.ts";
import { type Probe, SpectrumAnalyser } from "../../dsp/spectrum-analyser.ts";
import { Command } from "../../protocol/commands.ts";
import { BLOCK_FRAMES } from "../../protocol/limits.ts";
import type { Row } from "../link.ts";
import { chainOf } from "../routing/effects.ts";
import {
  callback,
  check,
  choice,
  type Input,
  integer,
  list,
  number,
  optional,
  options,
  type Parsed,
  parse,
  wrong,
} from "../schema.ts";
import { type AudioBuffer, toAudioBuffer } from "../sounds/audio-buffer.ts";
import type { SampleSink, TapHandle, TapReader, Taps } from "./taps.ts";

const envelopeOptions = options({
  /** Seconds for the level to rise 63% of the way to a peak. Default 0.01. */
  attack: optional(number(0, 60), 0.01),
  /** Seconds for it to fall by 63%. Default 0.1. */
  release: optional(number(0, 60), 0.1),
  /** Seconds between calls. Default 1/60. */
  interval: optional(number(0, 60), 1 / 60),
});

/** For `onEnvelope`, of a voice or a submix. */
export interface EnvelopeOptions extends Input<typeof envelopeOptions> {}

/** Gets the amplitude of each channel, and the `mixer.time` at which it held. */
type EnvelopeDelegate = (levels: number[], time: number) => void;

/** Opens a tap that calls a delegate safely, and returns its remover. After that it is never called. */
function addDelegate<Values extends unknown[]>(
  { link }: Taps,
  name: string,
  delegate: (...values: Values) => void,
  open: (call: (...values: Values) => void) => Pick<TapHandle, "close">,
): () => void {
  check("delegate", callback(), delegate);
  let wanted = true;
  const tap = open((...values) => {
    if (wanted) link.callDelegate(name, () => delegate(...values));
  });
  return () => {
    wanted = false;
    tap.close();
  };
}

export function onBuffer(
  taps: Taps,
  submix: Row,
  delegate: (buffer: AudioBuffer, startFrame: number) => void,
): () => void {
  const { sampleRate } = taps.link;
  return addDelegate(taps, "onBuffer", delegate, (call) =>
    taps.openSamples(submix, (channels, startFrame) => call(toAudioBuffer({ sampleRate, channels }), startFrame)),
  );
}

function openEnvelope(
  taps: Taps,
  owner: Row,
  settings: Parsed<typeof envelopeOptions>,
  call: EnvelopeDelegate,
): TapHandle {
  const { link } = taps;
  const { attack, release } = settings;
  const intervalBlocks = Math.max(1, Math.round(link.framesIn(settings.interval) / BLOCK_FRAMES));
  const waiting: { frame: number; levels: number[] }[] = [];
  let last = { frame: 0, channels: 0 };
  const reader: TapReader = {
    take(frame, levels) {
      waiting.push({ frame, levels: Array.from(levels) });
      last = { frame, channels: levels.length };
    },
    deliverUpTo() {
      for (const { frame, levels } of waiting.splice(0)) {
        if (frame === last.frame || !taps.isStale(frame)) call(levels, frame / link.sampleRate);
      }
    },
  };
  const tap = taps.open(owner, reader, (tap) =>
    link.send(Command.OpenEnvelopeTap, { tap, chain: chainOf(owner), attack, release, intervalBlocks }),
  );
  // Or a meter would stay up, and a mouth open, after the sound has gone.
  tap.whenClosed(() => {
    if (last.channels > 0)
      call(Array(last.channels).fill(0), (last.frame + intervalBlocks * BLOCK_FRAMES) / link.sampleRate);
  });
  return tap;
}

/** `owners` are a submix's row, or those of a voice's layers, of which the loudest counts for each channel. */
export function onEnvelope(
  taps: Taps,
  owners: readonly Row[],
  delegate: EnvelopeDelegate,
  given: EnvelopeOptions,
): () => void {
  const settings = parse("onEnvelope", envelopeOptions, given);
  const latest: number[][] = owners.map(() => []);
  return addDelegate(taps, "onEnvelope", delegate, (call) => {
    const opened = owners.map((owner, i) =>
      openEnvelope(taps, owner, settings, (levels, time) => {
        latest[i] = levels;
        // Layers report in order, so the last one that plays speaks for all.
        if (i < owners.findLastIndex(({ owned }) => owned)) return;
        const length = Math.max(...latest.map((each) => each.length));
        call(
          Array.from({ length }, (_, channel) => Math.max(...latest.map((each) => each[channel] ?? 0))),
          time,
        );
      }),
    );
    return { close: () => opened.map((tap) => tap.close()) };
  });
}

const spectrumOptions = options({
  /** Frames in one analysis: a power of two from 32 to 32,768. Default 2,048. */
  fftSize: optional(choice(Array.from({ length: 11 }, (_, i) => 32 << i)), 2048),
  /** Default `"hann"`. With `"flatTop"`, a sine between two bins reads as high as one on a bin. */
  window: optional(choice(["hann", "hamming", "blackman", "flatTop", "rectangular"]), "hann"),
  /** Frames between readings. Default: half of `fftSize`. */
  hopFrames: optional(integer(16)),
  /** In hertz. Measures at exactly these. */
  frequencies: optional(list(number(0))),
  /** Sums the power in this many bands, each as many octaves wide as the next. */
  bands: optional(integer(1, 1024)),
  /** The lowest band's lower edge, in hertz. Default 20. */
  minFrequency: optional(number(1)),
  /** The highest band's upper edge, in hertz. Default 20,000, or half the sample rate if that is less. */
  maxFrequency: optional(number(2)),
  /** The one channel to measure. By default each level is that of the channel that is loudest there. */
  channel: optional(integer(0)),
});

/** With neither `frequencies` nor `bands`, a reading has every bin from 0 Hz to half the sample rate. */
export interface SpectrumOptions extends Input<typeof spectrumOptions> {}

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
  /** In LUFS, the highest `momentary` since the delegate was added. It is taken every 10 ms, between readings too. */
  readonly maxMomentary: number;
  /** In LUFS, the highest `shortTerm` since the delegate was added, taken as often. */
  readonly maxShortTerm: number;
  /** In dBTP, the highest since the delegate was added. */
  readonly truePeakDb: number;
  /** The `mixer.time` at which the measured frames end. */
  readonly time: number;
}

/** Takes every frame, and is read at even steps. */
interface Meter {
  readonly stepFrames: number;
  push(channels: readonly Float32Array[], start: number, end: number): void;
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
      const isNewest = done + stepLeft > length;
      if (isNewest || !taps.isStale(startFrame + done)) meter.read((startFrame + done) / taps.link.sampleRate);
    }
  };
}

export function onLoudness(taps: Taps, submix: Row, delegate: (loudness: Loudness) => void): () => void {
  const { sampleRate, channels } = taps.link.host.config;
  return addDelegate(taps, "onLoudness", delegate, (call) => {
    const meter = new LoudnessMeter(sampleRate, channels);
    const read = (time: number): void => {
      const { momentary, shortTerm, integrated, maxMomentary, maxShortTerm, truePeak } = meter;
      call({ momentary, shortTerm, integrated, maxMomentary, maxShortTerm, truePeakDb: toDb(truePeak), time });
    };
    return taps.openSamples(submix, sinkFor(taps, Object.assign(meter, { read })));
  });
}

/** The frequencies to report, with the edges of each in hertz if it is a band. */
function planSpectrum(settings: Parsed<typeof spectrumOptions>, sampleRate: number): [number, number?, number?][] {
  const nyquist = sampleRate / 2;
  const { fftSize, frequencies, bands, minFrequency = 20, maxFrequency = Math.min(20000, nyquist) } = settings;
  if (bands === undefined) {
    const stray = (["minFrequency", "maxFrequency"] as const).find((name) => settings[name] !== undefined);
    if (stray) throw wrong(stray, "given together with bands", settings[stray]);
    if (frequencies) return check("frequencies", list(number(0, nyquist)), frequencies).map((hertz) => [hertz]);
    return Array.from({ length: fftSize / 2 + 1 }, (_, bin) => [(bin * sampleRate) / fftSize]);
  }
  if (frequencies) throw wrong("frequencies", "left out when bands is given", frequencies);
  check("maxFrequency", number(2, nyquist), maxFrequency);
  check("minFrequency", number(1, maxFrequency - 1), minFrequency);
  const edge = (band: number): number =>
    Math.min(nyquist, minFrequency * (maxFrequency / minFrequency) ** (band / bands));
  return Array.from({ length: bands }, (_, i) => [edge(i + 0.5), edge(i), edge(i + 1)]);
}

export function onSpectrum(
  taps: Taps,
  submix: Row,
  delegate: (spectrum: Spectrum) => void,
  given: SpectrumOptions,
): () => void {
  const { sampleRate, channels } = taps.link.host.config;
  const settings = parse("onSpectrum", spectrumOptions, given);
  const { fftSize, window, hopFrames = fftSize / 2 } = settings;
  const channel = check("channel", optional(integer(0, channels - 1)), settings.channel);
  const plan = planSpectrum(settings, sampleRate);
  const frequencies = Object.freeze(plan.map(([hertz]) => hertz));
  const binOf = (hertz: number): number => (hertz * fftSize) / sampleRate;
  const probes = plan.map(
    ([hertz, low, high]): Probe => ({ bin: binOf(hertz), edges: low && high ? [binOf(low), binOf(high)] : undefined }),
  );
  return addDelegate(taps, "onSpectrum", delegate, (call) => {
    const analyser = new SpectrumAnalyser(channel === undefined ? channels : 1, fftSize, window, probes);
    const meter: Meter = {
      stepFrames: hopFrames,
      push: (all, start, end) => analyser.push(all.slice(channel), start, end),
      read: (time) => call({ levelsDb: analyser.levelsDb(), frequencies, time }),
    };
    return taps.openSamples(submix, sinkFor(taps, meter));
  });
}
