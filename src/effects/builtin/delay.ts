import { createBlock, resetAll } from "../../dsp/blocks.ts";
import { stereoPairs } from "../../dsp/channel-layouts.ts";
import { FADE_SECONDS, FadingDelay } from "../../dsp/delay-line.ts";
import { NEGLIGIBLE, TAIL_NEPERS } from "../../dsp/levels.ts";
import { Ramp } from "../../dsp/smoothing.ts";
import type { Scratchpad } from "../../kernels/effects.ts";
import { ECHO_FED, ECHO_GAIN, ECHO_MIX, ECHO_POLE, FRAMES } from "../../kernels/layout.ts";
import type { EffectProcessor, EffectSetup, ParamValues } from "../contract.ts";
import { effectFactory, scratchpadFor } from "../factory.ts";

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

/** Each echo goes back into its line through a one-pole low-pass. While nothing moves or bounces, a kernel does that. */
class Delay implements EffectProcessor<typeof PARAMS> {
  tailFrames = 0;
  readonly #pad: Scratchpad | undefined;
  readonly #lines: FadingDelay[];
  /** `layout.ts` states what they are. Each channel has its own last sample. */
  readonly #loop: Float64Array;
  /** Whether a ramp has a new target. */
  #isMoving = false;
  /** Those of the loop's gain, pole and mix. */
  readonly #ramps = [new Ramp(), new Ramp(), new Ramp()];
  /** The channels that bounce, as pairs and as a flag a channel. */
  readonly #pairs: readonly (readonly number[])[];
  readonly #bounces: boolean[];
  readonly #echoes: Float32Array[];
  readonly #feeds: Float32Array[];
  readonly #sampleRate: number;

  constructor(setup: EffectSetup<typeof DATA>) {
    const { sampleRate, maxFrames, data } = setup;
    const length = data.pingPong ? Math.max(2, setup.channels) : setup.channels;
    this.#pad = data.pingPong ? undefined : scratchpadFor(setup);
    this.#lines = Array.from({ length }, () => new FadingDelay(sampleRate, data.maxTime * sampleRate));
    this.#loop = new Float64Array(ECHO_FED + length);
    this.#pairs = data.pingPong ? stereoPairs(length) : [];
    this.#bounces = this.#lines.map((_, channel) => this.#pairs.flat().includes(channel));
    this.#echoes = createBlock(length, maxFrames);
    this.#feeds = createBlock(length, maxFrames);
    this.#sampleRate = sampleRate;
  }

  get outputChannels(): number {
    return this.#lines.length;
  }

  get memoryBytes(): number {
    return this.#lines.length * this.#lines[0].memoryBytes;
  }

  process(block: readonly Float32Array[], frames: number, params: ParamValues<typeof PARAMS>): void {
    const { time, feedback, damping } = params;
    const rate = this.#sampleRate;
    const loop = this.#loop;
    const lagSeconds = (damping * damping) / (2 * Math.PI * DULLEST_HERTZ);
    loop[ECHO_POLE] = (lagSeconds * rate) / (1 + lagSeconds * rate);
    loop[ECHO_GAIN] = feedback * (1 - loop[ECHO_POLE]);
    loop[ECHO_MIX] = params.mix;
    for (let i = 0; i < this.#ramps.length; i++) this.#ramps[i].target = loop[i];
    for (let i = 0; i < this.#lines.length; i++) this.#lines[i].delayFrames = Math.round(time * rate) | 0;
    // Echoes that line up can pile up to 1 / (1 - feedback) times the input.
    const repeats = (Math.log(1 - feedback) - TAIL_NEPERS) / Math.log(feedback);
    this.tailFrames = Math.ceil(((1 + repeats) * (time + lagSeconds) + FADE_SECONDS) * rate) | 0;
    this.#isMoving = true;
    this.resume(block, frames);
  }

  resume(block: readonly Float32Array[], frames: number): void {
    if (this.#isMoving) this.#beginRamps(frames);
    const lines = this.#lines;
    const { delayFrames } = lines[0];
    if (this.#pad && !this.#isMoving && frames === FRAMES && delayFrames >= FRAMES && lines[0].steadyLine()) {
      for (let channel = 0; channel < block.length; channel++) {
        const line = lines[channel].steadyLine();
        if (line) this.#pad.echo(this.#loop, channel, block[channel], line, delayFrames);
      }
      return;
    }
    for (let start = 0, end = 0; start < frames; start = end) {
      end = Math.min(frames, start + lines[0].longestSpan);
      this.#circulate(block, start, end);
    }
    for (let i = 0; i < block.length; i++) this.#ramps[ECHO_MIX].blend(block[i], this.#echoes[i], frames);
  }

  reset(): void {
    resetAll(this.#lines);
    resetAll(this.#ramps);
    this.#loop.fill(0);
  }

  #beginRamps(frames: number): void {
    this.#isMoving = false;
    for (let i = 0; i < this.#ramps.length; i++) {
      this.#ramps[i].begin(frames);
      if (this.#ramps[i].step !== 0) this.#isMoving = true;
    }
  }

  #circulate(block: readonly Float32Array[], start: number, end: number): void {
    const feeds = this.#feeds;
    for (let channel = 0; channel < block.length; channel++) {
      const feed = feeds[channel];
      const input = block[channel];
      this.#lines[channel].read(this.#echoes[channel], start, end);
      this.#feedBack(channel, start, end);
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

  #feedBack(channel: number, start: number, end: number): void {
    const echo = this.#echoes[channel];
    const feed = this.#feeds[channel];
    const gainStep = this.#ramps[ECHO_GAIN].step;
    const poleStep = this.#ramps[ECHO_POLE].step;
    let gain = this.#ramps[ECHO_GAIN].from + gainStep * start;
    let pole = this.#ramps[ECHO_POLE].from + poleStep * start;
    let last = this.#loop[ECHO_FED + channel];
    for (let i = start; i < end; i++) {
      gain += gainStep;
      pole += poleStep;
      last = gain * echo[i] + pole * last;
      if (Math.abs(last) < NEGLIGIBLE) last = 0;
      feed[i] = last;
    }
    this.#loop[ECHO_FED + channel] = last;
  }
}

/** Repeating echoes, in place or bouncing between left and right. */
export const delay = /* @__PURE__ */ effectFactory({
  name: "delay",
  params: PARAMS,
  data: DATA,
  create: (setup): EffectProcessor<typeof PARAMS> => new Delay(setup),
});
