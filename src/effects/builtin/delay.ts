import { createBlock, resetAll } from "../../dsp/blocks.ts";
import { stereoPairs } from "../../dsp/channel-layouts.ts";
import { FADE_SECONDS, FadingDelay } from "../../dsp/delay-line.ts";
import { NEGLIGIBLE, TAIL_NEPERS } from "../../dsp/levels.ts";
import { Ramp } from "../../dsp/smoothing.ts";
import { effectFactory } from "../factory.ts";

const DULLEST_HERTZ = 500;

/** Repeating echoes, in place or bouncing between left and right. */
export const delay = /* @__PURE__ */ effectFactory({
  name: "delay",
  params: {
    /** Seconds between echoes, to the nearest frame. A change crossfades. Default 0.25. */
    time: { default: 0.25, min: 0.001, max: 10, unit: "s" },
    /** The volume of each echo relative to the one before. Default 0.35. */
    feedback: { default: 0.35, min: 0, max: 0.98 },
    /** How much duller each echo is than the one before: at 1, a one-pole low-pass at 500 Hz. Default 0. */
    damping: { default: 0, min: 0, max: 1 },
    /** The share of echoes. Default 0.35. */
    mix: { default: 0.35, min: 0, max: 1 },
  },
  data: {
    /** Whether echoes take turns on the left and right. This makes stereo of a mono voice. Default false. */
    pingPong: { default: false },
    /**
     * The longest `time` that memory is set aside for, in seconds. A longer one takes more when it is set, and begins with
     * as much of the past as there was room for. Default 2.
     */
    maxTime: { default: 2, min: 0.001, max: 10 },
  },
  create({ sampleRate, channels: inputChannels, maxFrames, data }) {
    const channels = data.pingPong ? Math.max(2, inputChannels) : inputChannels;
    const lines = Array.from({ length: channels }, () => new FadingDelay(sampleRate, data.maxTime * sampleRate));
    // The channels that bounce, as pairs and as a flag a channel.
    const pairs = data.pingPong ? stereoPairs(channels) : [];
    const bounces = lines.map((_, channel) => pairs.flat().includes(channel));
    const echoes = createBlock(channels, maxFrames);
    // What goes back into each line: its echo through a one-pole low-pass, whose last output is in `lowpassed`.
    const feeds = createBlock(channels, maxFrames);
    const lowpassed = new Float64Array(channels);
    const ramps = [new Ramp(), new Ramp(), new Ramp()];
    const [loopGain, loopPole, mix] = ramps;

    function feedBack(channel: number, start: number, end: number): void {
      const echo = echoes[channel];
      const feed = feeds[channel];
      const gainStep = loopGain.step;
      const poleStep = loopPole.step;
      let gain = loopGain.from + gainStep * start;
      let pole = loopPole.from + poleStep * start;
      let last = lowpassed[channel];
      for (let i = start; i < end; i++) {
        gain += gainStep;
        pole += poleStep;
        last = gain * echo[i] + pole * last;
        if (Math.abs(last) < NEGLIGIBLE) last = 0;
        feed[i] = last;
      }
      lowpassed[channel] = last;
    }

    function circulate(block: readonly Float32Array[], start: number, end: number): void {
      for (let channel = 0; channel < block.length; channel++) {
        const feed = feeds[channel];
        const input = block[channel];
        lines[channel].read(echoes[channel], start, end);
        feedBack(channel, start, end);
        if (!bounces[channel]) for (let i = start; i < end; i++) feed[i] += input[i];
      }
      // A pair's input starts on the left, and each echo then changes sides.
      for (let pair = 0; pair < pairs.length; pair++) {
        const left = pairs[pair][0];
        const right = pairs[pair][1];
        for (let i = start; i < end; i++) {
          const fromLeft = feeds[left][i];
          feeds[left][i] = feeds[right][i] + 0.5 * (block[left][i] + block[right][i]);
          feeds[right][i] = fromLeft;
        }
      }
      for (let channel = 0; channel < block.length; channel++) lines[channel].write(feeds[channel], start, end);
    }

    return {
      outputChannels: channels,
      tailFrames: 0,
      memoryBytes: channels * lines[0].memoryBytes,
      process(block, frames, params): void {
        const { time, feedback, damping } = params;
        const lagSeconds = (damping * damping) / (2 * Math.PI * DULLEST_HERTZ);
        const lagFrames = lagSeconds * sampleRate;
        loopPole.target = lagFrames / (1 + lagFrames);
        loopGain.target = feedback * (1 - loopPole.target);
        mix.target = params.mix;
        for (let i = 0; i < ramps.length; i++) ramps[i].begin(frames);
        for (let i = 0; i < lines.length; i++) lines[i].delayFrames = Math.round(time * sampleRate) | 0;
        for (let start = 0, end = 0; start < frames; start = end) {
          end = Math.min(frames, start + lines[0].longestSpan);
          circulate(block, start, end);
        }
        for (let channel = 0; channel < block.length; channel++) mix.blend(block[channel], echoes[channel], frames);

        // Echoes that line up can pile up to 1 / (1 - feedback) times the input.
        const repeats = (Math.log(1 - feedback) - TAIL_NEPERS) / Math.log(feedback);
        this.tailFrames = Math.ceil(((1 + repeats) * (time + lagSeconds) + FADE_SECONDS) * sampleRate) | 0;
        this.memoryBytes = channels * lines[0].memoryBytes;
      },
      reset(): void {
        resetAll(lines);
        resetAll(ramps);
        lowpassed.fill(0);
      },
    };
  },
});
