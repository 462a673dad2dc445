import { resetAll } from "../../dsp/blocks.ts";
import { DelayLine } from "../../dsp/delay-line.ts";
import { Ramp } from "../../dsp/ramp.ts";
import { flushDenormal } from "../../dsp/silence.ts";
import { SineOscillator } from "../../dsp/sine-oscillator.ts";
import { Slew } from "../../dsp/slew.ts";

/** Moving a tap bends the pitch, so its range moves this slowly. */
const SLEW_SECONDS = 0.06;
/** Cubic interpolation needs a sample on the near side of the tap. */
const SHORTEST_FRAMES = 2;

export interface SweptDelaySetup {
  readonly sampleRate: number;
  readonly channels: number;
  readonly maxFrames: number;
  /** On each channel, spread evenly round the cycle. */
  readonly taps: number;
  /** The most that `time` and `depth` add up to. */
  readonly maxSeconds: number;
}

/** The heart of the chorus and the flanger: delay taps that a sine sweeps to and fro, blended with the dry sound. */
export class SweptDelay {
  /** The shortest delay, in seconds. */
  time = 0;
  /** How many seconds longer the delay gets. */
  depth = 0;
  /** In hertz. */
  rate = 0;
  /** Of the sum of the taps. */
  feedback = 0;
  mix = 0;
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
