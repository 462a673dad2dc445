import { applyGains, createBlock, resetAll } from "../../dsp/blocks.ts";
import { DelayLine } from "../../dsp/delay-line.ts";
import { flushDenormal, TAIL_NEPERS } from "../../dsp/levels.ts";
import { SineOscillator } from "../../dsp/sine-oscillator.ts";
import { Ramp, Slew } from "../../dsp/smoothing.ts";
import type { EffectSetup } from "../contract.ts";
import { effectFactory } from "../factory.ts";

/** Moving a tap bends the pitch, so its range moves this slowly. */
const SLEW_SECONDS = 0.06;
/** Cubic interpolation needs a sample on the near side of the tap. */
const SHORTEST_FRAMES = 2;

/** The parameters that the chorus and the flanger share. */
type SweepParams = Readonly<Record<"rate" | "depth" | "time" | "mix", number>>;

/**
 * The heart of the chorus and the flanger: delay taps that a sine sweeps to and fro, blended with the dry sound. Each
 * channel's `taps` are spread evenly round the cycle. `maxSeconds` is the most that `time` and `depth` add up to.
 */
function sweptDelay({ sampleRate, channels, maxFrames }: EffectSetup, taps: number, maxSeconds: number) {
  const lines = Array.from({ length: channels }, () => new DelayLine(maxSeconds * sampleRate + SHORTEST_FRAMES));
  // Each channel's taps fall between those of the others, which is what makes the sound wide.
  const stagger = 1 / (taps * Math.max(channels, taps === 1 ? 4 : 2));
  const lfos = lines.flatMap((_, channel) =>
    Array.from({ length: taps }, (_, tap) => new SineOscillator(sampleRate, tap / taps + channel * stagger)),
  );
  const [time, depth] = [new Slew(sampleRate, SLEW_SECONDS), new Slew(sampleRate, SLEW_SECONDS)];
  const [feedback, mix] = [new Ramp(), new Ramp()];
  const parts = [...lines, ...lfos, time, depth, feedback, mix];
  const [times, depths, wet] = createBlock(3, maxFrames);
  const tapDelays = createBlock(taps, maxFrames);

  function sweep(lfo: SineOscillator, delays: Float32Array, frames: number): void {
    lfo.process(delays, frames);
    for (let i = 0; i < frames; i++) delays[i] = times[i] + depths[i] * 0.5 * (1 + delays[i]);
  }

  function delay(line: DelayLine, input: Float32Array, frames: number): void {
    const { from, step } = feedback;
    // Taps that have drifted apart add up by power.
    const level = 1 / Math.sqrt(taps);
    for (let i = 0; i < frames; i++) {
      let sum = 0;
      for (let tap = 0; tap < tapDelays.length; tap++) sum += line.readCubic(tapDelays[tap][i]);
      line.write(flushDenormal(input[i] + sum * (from + step * (i + 1))));
      wet[i] = sum * level;
    }
  }

  return {
    /** Of the sum of the taps. */
    feedback,
    memoryBytes: channels * lines[0].memoryBytes,
    process(block: readonly Float32Array[], frames: number, params: SweepParams): void {
      time.target = Math.max(SHORTEST_FRAMES, params.time * sampleRate);
      depth.target = params.depth * sampleRate;
      mix.target = params.mix;
      time.process(times, frames);
      depth.process(depths, frames);
      feedback.begin(frames);
      mix.begin(frames);
      for (let i = 0; i < lfos.length; i++) lfos[i].frequency = params.rate;
      for (let channel = 0; channel < block.length; channel++) {
        for (let tap = 0; tap < taps; tap++) sweep(lfos[channel * taps + tap], tapDelays[tap], frames);
        delay(lines[channel], block[channel], frames);
        mix.blend(block[channel], wet, frames);
      }
    },
    reset: (): void => resetAll(parts),
  };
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
  create(setup) {
    const { sampleRate, data } = setup;
    const channels = data.stereo ? Math.max(2, setup.channels) : setup.channels;
    return {
      ...sweptDelay({ ...setup, channels }, Math.round(data.copies), CHORUS_SECONDS),
      outputChannels: channels,
      tailFrames: Math.ceil((CHORUS_SECONDS + 2 / sampleRate) * sampleRate) | 0,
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
  create(setup) {
    const { sampleRate } = setup;
    const swept = sweptDelay(setup, 1, FLANGER_SECONDS);
    return {
      memoryBytes: swept.memoryBytes,
      tailFrames: 0,
      process(block, frames, params): void {
        swept.feedback.target = params.feedback;
        swept.process(block, frames, params);
        const trips = 1 - TAIL_NEPERS / Math.log(Math.abs(params.feedback));
        const tailSeconds = FLANGER_SECONDS + trips * (params.time + params.depth + 2 / sampleRate);
        this.tailFrames = Math.ceil(tailSeconds * sampleRate) | 0;
      },
      reset: swept.reset,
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
