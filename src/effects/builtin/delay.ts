import { createBlock, resetAll } from "../../dsp/blocks.ts";
import { stereoPairs } from "../../dsp/channel-layouts.ts";
import { FADE_SECONDS, FadingDelay } from "../../dsp/delay-line.ts";
import { NEGLIGIBLE, TAIL_NEPERS } from "../../dsp/levels.ts";
import { Ramp } from "../../dsp/smoothing.ts";
import type { EffectProcessor, EffectSetup, ParamValues } from "../contract.ts";
import { effectFactory } from "../factory.ts";

/** What an echo loses on one trip round a feedback loop: a gain and a one-pole low-pass, which flushes denormals. */
class LossFilter {
  /** At 0 Hz. */
  gain = 1;
  /** From 0, which filters nothing, up to but not including 1. */
  pole = 0;
  readonly #feed = new Ramp();
  readonly #pole = new Ramp();
  #last = 0;

  /** Starts a block, over which the filter moves to its settings. */
  begin(frames: number): void {
    this.#feed.target = this.gain * (1 - this.pole);
    this.#pole.target = this.pole;
    this.#feed.begin(frames);
    this.#pole.begin(frames);
  }

  /** Filters the next span of the block in place. */
  process(samples: Float32Array, start: number, end: number): void {
    const feedStep = this.#feed.step;
    const poleStep = this.#pole.step;
    let feed = this.#feed.from + feedStep * start;
    let pole = this.#pole.from + poleStep * start;
    let last = this.#last;
    for (let i = start; i < end; i++) {
      feed += feedStep;
      pole += poleStep;
      last = feed * samples[i] + pole * last;
      if (Math.abs(last) < NEGLIGIBLE) last = 0;
      samples[i] = last;
    }
    this.#last = last;
  }

  reset(): void {
    this.#feed.reset();
    this.#pole.reset();
    this.#last = 0;
  }
}

const PARAMS = {
  /** Seconds between echoes, to the nearest frame. A change crossfades. Default 0.25. */
  time: { default: 0.25, min: 0.001, max: 10, unit: "s" },
  /** The volume of each echo relative to the one before. Default 0.35. */
  feedback: { default: 0.35, min: 0, max: 0.98 },
  /** How much duller each echo is than the one before: at 1, a one-pole low-pass at 500 Hz. Default 0. */
  damping: { default: 0, min: 0, max: 1 },
  /** The share of echoes. Default 0.35. */
  mix: { default: 0.35, min: 0, max: 1 },
} as const;

const DATA = {
  /** Whether echoes take turns on the left and right. This makes stereo of a mono voice. Default false. */
  pingPong: { default: false },
  /**
   * The longest `time` that memory is set aside for, in seconds. A longer one takes more when it is set, and begins with
   * as much of the past as there was room for. Default 2.
   */
  maxTime: { default: 2, min: 0.001, max: 10 },
} as const;

const DULLEST_HERTZ = 500;

class Delay implements EffectProcessor<typeof PARAMS> {
  tailFrames = 0;
  readonly outputChannels: number;
  readonly #sampleRate: number;
  /** The channels that bounce, as pairs and as a flag a channel. */
  readonly #pairs: [left: number, right: number][];
  readonly #bounces: boolean[];
  readonly #lines: FadingDelay[];
  readonly #losses: LossFilter[];
  readonly #echoes: Float32Array[];
  /** What goes back into each line. */
  readonly #feeds: Float32Array[];
  readonly #mix = new Ramp();

  constructor({ sampleRate, channels, maxFrames, data }: EffectSetup<typeof DATA>) {
    this.outputChannels = data.pingPong ? Math.max(2, channels) : channels;
    this.#sampleRate = sampleRate;
    this.#pairs = data.pingPong ? stereoPairs(this.outputChannels) : [];
    this.#echoes = createBlock(this.outputChannels, maxFrames);
    this.#bounces = this.#echoes.map((_, channel) => this.#pairs.flat().includes(channel));
    this.#feeds = createBlock(this.outputChannels, maxFrames);
    this.#lines = this.#echoes.map(() => new FadingDelay(sampleRate, data.maxTime * sampleRate));
    this.#losses = this.#echoes.map(() => new LossFilter());
  }

  get memoryBytes(): number {
    return this.#lines.length * this.#lines[0].memoryBytes;
  }

  process(block: readonly Float32Array[], frames: number, params: ParamValues<typeof PARAMS>): void {
    const { time, feedback, damping } = params;
    const lagSeconds = (damping * damping) / (2 * Math.PI * DULLEST_HERTZ);
    const lagFrames = lagSeconds * this.#sampleRate;
    const lines = this.#lines;
    for (let channel = 0; channel < block.length; channel++) {
      lines[channel].delayFrames = Math.round(time * this.#sampleRate) | 0;
      this.#losses[channel].gain = feedback;
      this.#losses[channel].pole = lagFrames / (1 + lagFrames);
      this.#losses[channel].begin(frames);
    }
    this.#mix.target = params.mix;
    this.#mix.begin(frames);
    // Echoes that line up can pile up to 1 / (1 - feedback) times the input.
    const repeats = (Math.log(1 - feedback) - TAIL_NEPERS) / Math.log(feedback);
    this.tailFrames = Math.ceil(((1 + repeats) * (time + lagSeconds) + FADE_SECONDS) * this.#sampleRate) | 0;

    for (let start = 0, end = 0; start < frames; start = end) {
      end = Math.min(frames, start + lines[0].longestSpan);
      this.#circulate(block, start, end);
    }
    for (let channel = 0; channel < block.length; channel++) {
      this.#mix.blend(block[channel], this.#echoes[channel], frames);
    }
  }

  reset(): void {
    resetAll(this.#lines);
    resetAll(this.#losses);
    this.#mix.reset();
  }

  #circulate(block: readonly Float32Array[], start: number, end: number): void {
    const feeds = this.#feeds;
    for (let channel = 0; channel < block.length; channel++) {
      const echo = this.#echoes[channel];
      const feed = feeds[channel];
      const input = block[channel];
      this.#lines[channel].read(echo, start, end);
      for (let i = start; i < end; i++) feed[i] = echo[i];
      this.#losses[channel].process(feed, start, end);
      if (!this.#bounces[channel]) for (let i = start; i < end; i++) feed[i] += input[i];
    }
    // A pair's input starts on the left, and each echo then changes sides.
    for (let pair = 0; pair < this.#pairs.length; pair++) {
      const left = this.#pairs[pair][0];
      const right = this.#pairs[pair][1];
      for (let i = start; i < end; i++) {
        const fromLeft = feeds[left][i];
        feeds[left][i] = feeds[right][i] + 0.5 * (block[left][i] + block[right][i]);
        feeds[right][i] = fromLeft;
      }
    }
    for (let channel = 0; channel < block.length; channel++) this.#lines[channel].write(feeds[channel], start, end);
  }
}

/** Repeating echoes, in place or bouncing between left and right. */
export const delay = /* @__PURE__ */ effectFactory({
  name: "delay",
  params: PARAMS,
  data: DATA,
  create: (setup): EffectProcessor<typeof PARAMS> => new Delay(setup),
});
