import { applyGains, resetAll } from "../../dsp/blocks.ts";
import { DelayLine } from "../../dsp/delay-line.ts";
import { flushDenormal, TAIL_NEPERS } from "../../dsp/levels.ts";
import { SineOscillator } from "../../dsp/sine-oscillator.ts";
import { Ramp, Slew } from "../../dsp/smoothing.ts";
import { effectFactory } from "../factory.ts";

/** Moving a tap bends the pitch, so its range moves this slowly. */
const SLEW_SECONDS = 0.06;
/** Cubic interpolation needs a sample on the near side of the tap. */
const SHORTEST_FRAMES = 2;

interface SweptDelaySetup {
  readonly sampleRate: number;
  readonly channels: number;
  readonly maxFrames: number;
  /** On each channel, spread evenly round the cycle. */
  readonly taps: number;
  /** The most that `time` and `depth` add up to. */
  readonly maxSeconds: number;
}

/** The heart of the chorus and the flanger: delay taps that a sine sweeps to and fro, blended with the dry sound. */
class SweptDelay {
  /** The shortest delay, in seconds. */
  time = 0;
  /** How many seconds longer the delay gets. */
  depth = 0;
  /** In hertz. */
  rate = 0;
  /** Of the sum of the taps. */
  feedback = 0;
  mix = 0;
  readonly memoryBytes: number;
  readonly #sampleRate: number;
  readonly #taps: number;
  readonly #lines: DelayLine[];
  /** Those of channel 0, then of channel 1, and so on. */
  readonly #lfos: SineOscillator[];
  readonly #time: Slew;
  readonly #depth: Slew;
  readonly #feedback = new Ramp();
  readonly #mix = new Ramp();
  readonly #times: Float32Array;
  readonly #depths: Float32Array;
  readonly #tapDelays: Float32Array[];
  readonly #wet: Float32Array;

  constructor({ sampleRate, channels, maxFrames, taps, maxSeconds }: SweptDelaySetup) {
    this.#sampleRate = sampleRate;
    this.#taps = taps;
    this.#lines = Array.from({ length: channels }, () => new DelayLine(maxSeconds * sampleRate + SHORTEST_FRAMES));
    this.memoryBytes = channels * this.#lines[0].memoryBytes;
    // Each channel's taps fall between those of the others, which is what makes the sound wide.
    const stagger = 1 / (taps * Math.max(channels, taps === 1 ? 4 : 2));
    this.#lfos = Array.from(
      { length: channels * taps },
      (_, i) => new SineOscillator(sampleRate, (i % taps) / taps + Math.floor(i / taps) * stagger),
    );
    this.#time = new Slew(sampleRate, SLEW_SECONDS);
    this.#depth = new Slew(sampleRate, SLEW_SECONDS);
    this.#times = new Float32Array(maxFrames);
    this.#depths = new Float32Array(maxFrames);
    this.#tapDelays = Array.from({ length: taps }, () => new Float32Array(maxFrames));
    this.#wet = new Float32Array(maxFrames);
  }

  process(block: readonly Float32Array[], frames: number): void {
    this.#time.target = Math.max(SHORTEST_FRAMES, this.time * this.#sampleRate);
    this.#depth.target = this.depth * this.#sampleRate;
    this.#feedback.target = this.feedback;
    this.#mix.target = this.mix;
    this.#time.process(this.#times, frames);
    this.#depth.process(this.#depths, frames);
    this.#feedback.begin(frames);
    this.#mix.begin(frames);
    for (let channel = 0; channel < block.length; channel++) {
      for (let tap = 0; tap < this.#taps; tap++) {
        this.#sweep(this.#lfos[channel * this.#taps + tap], this.#tapDelays[tap], frames);
      }
      this.#delay(this.#lines[channel], block[channel], frames);
      this.#mix.blend(block[channel], this.#wet, frames);
    }
  }

  reset(): void {
    resetAll(this.#lines);
    resetAll(this.#lfos);
    this.#time.reset();
    this.#depth.reset();
    this.#feedback.reset();
    this.#mix.reset();
  }

  #sweep(lfo: SineOscillator, delays: Float32Array, frames: number): void {
    const times = this.#times;
    const depths = this.#depths;
    lfo.frequency = this.rate;
    lfo.process(delays, frames);
    for (let i = 0; i < frames; i++) delays[i] = times[i] + depths[i] * 0.5 * (1 + delays[i]);
  }

  #delay(line: DelayLine, input: Float32Array, frames: number): void {
    const tapDelays = this.#tapDelays;
    const wet = this.#wet;
    const { from, step } = this.#feedback;
    // Taps that have drifted apart add up by power.
    const level = 1 / Math.sqrt(tapDelays.length);
    for (let i = 0; i < frames; i++) {
      let sum = 0;
      for (let tap = 0; tap < tapDelays.length; tap++) sum += line.readCubic(tapDelays[tap][i]);
      line.write(flushDenormal(input[i] + sum * (from + step * (i + 1))));
      wet[i] = sum * level;
    }
  }
}

/** The longest `time` and `depth` together. */
const CHORUS_SECONDS = 0.05;

/** Thickens a sound with copies of it that drift in time and pitch, differently on each channel. */
export const chorus = /* @__PURE__ */ effectFactory({
  name: "chorus",
  params: {
    /** How often each copy drifts to and fro. Default 0.8 Hz. */
    rate: { default: 0.8, min: 0.02, max: 8, unit: "Hz" },
    /** How many seconds later than `time` a copy gets. Default 0.004. */
    depth: { default: 0.004, min: 0, max: 0.01, unit: "s" },
    /** The shortest delay of a copy, in seconds. Default 0.015. */
    time: { default: 0.015, min: 0.005, max: 0.04, unit: "s" },
    /** The share of copies. At 1, with one copy, this is a vibrato. Default 0.5. */
    mix: { default: 0.5, min: 0, max: 1 },
  },
  data: {
    /** On each channel. Default 2. */
    copies: { default: 2, min: 1, max: 4 },
    /** Whether to make stereo of a mono voice. Default false. */
    stereo: { default: false },
  },
  create({ sampleRate, channels: inputChannels, maxFrames, data }) {
    const channels = data.stereo ? Math.max(2, inputChannels) : inputChannels;
    const swept = new SweptDelay({
      sampleRate,
      channels,
      maxFrames,
      taps: Math.round(data.copies),
      maxSeconds: CHORUS_SECONDS,
    });
    return {
      outputChannels: channels,
      memoryBytes: swept.memoryBytes,
      tailFrames: Math.ceil((CHORUS_SECONDS + 2 / sampleRate) * sampleRate) | 0,
      process(block, frames, params): void {
        swept.rate = params.rate;
        swept.depth = params.depth;
        swept.time = params.time;
        swept.mix = params.mix;
        swept.process(block, frames);
      },
      reset: (): void => swept.reset(),
    };
  },
});

/** The longest `time` and `depth` together. */
const FLANGER_SECONDS = 0.02;

/** A comb filter that sweeps up and down, like a passing jet. The right channel is a quarter of a cycle ahead. */
export const flanger = /* @__PURE__ */ effectFactory({
  name: "flanger",
  params: {
    /** Sweeps a second. Default 0.25 Hz. */
    rate: { default: 0.25, min: 0.02, max: 8, unit: "Hz" },
    /** How many seconds longer than `time` the delay gets. Default 0.003. */
    depth: { default: 0.003, min: 0, max: 0.01, unit: "s" },
    /** The shortest delay, in seconds. Default 0.001. */
    time: { default: 0.001, min: 0.0001, max: 0.01, unit: "s" },
    /** Sharpens the comb's teeth. Below 0 it sounds hollow. Default 0.5. */
    feedback: { default: 0.5, min: -0.95, max: 0.95 },
    /** The share of delayed sound. Default 0.5. */
    mix: { default: 0.5, min: 0, max: 1 },
  },
  create({ sampleRate, channels, maxFrames }) {
    const swept = new SweptDelay({ sampleRate, channels, maxFrames, taps: 1, maxSeconds: FLANGER_SECONDS });
    return {
      memoryBytes: swept.memoryBytes,
      tailFrames: 0,
      process(block, frames, params): void {
        swept.rate = params.rate;
        swept.depth = params.depth;
        swept.time = params.time;
        swept.feedback = params.feedback;
        swept.mix = params.mix;
        swept.process(block, frames);
        const trips = 1 - TAIL_NEPERS / Math.log(Math.abs(swept.feedback));
        this.tailFrames =
          Math.ceil((FLANGER_SECONDS + trips * (swept.time + swept.depth + 2 / sampleRate)) * sampleRate) | 0;
      },
      reset: (): void => swept.reset(),
    };
  },
});

/** Multiplies a sound by a sine, for robots and bells. A few hertz at a `mix` of 0.5 or less is a tremolo. */
export const ringModulator = /* @__PURE__ */ effectFactory({
  name: "ringModulator",
  params: {
    /** Each partial becomes two, this far above and below it. Default 30 Hz. */
    frequency: { default: 30, min: 0.1, max: 8000, unit: "Hz" },
  },
  create({ sampleRate, maxFrames }) {
    // It starts at its top, so that a sound keeps its attack.
    const oscillator = new SineOscillator(sampleRate, 0.25);
    const carrier = new Float32Array(maxFrames);
    return {
      process(block, frames, params): void {
        oscillator.frequency = Math.min(params.frequency, sampleRate / 2);
        oscillator.process(carrier, frames);
        applyGains(block, carrier, frames);
      },
      reset: (): void => oscillator.reset(),
    };
  },
});
