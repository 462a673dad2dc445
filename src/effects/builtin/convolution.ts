import { resetAll } from "../../dsp/blocks.ts";
import { stereoPairs } from "../../dsp/channel-layouts.ts";
import { Ramp } from "../../dsp/smoothing.ts";
import type { SteppedFft } from "../../kernels/convolution.ts";
import { FRAMES } from "../../kernels/layout.ts";
import type { Pcm } from "../../protocol/pcm.ts";
import type { EffectProcessor, EffectSetup, ParamValues } from "../contract.ts";
import { effectFactory } from "../factory.ts";
import { type Partitions, PreparedResponse, TINY } from "./convolution-response.ts";

/** An input that reaches an output through one channel of the response. */
type Path = readonly [input: number, channel: number];

/** The audio that a convolver's stages share. Each ring is `ringFrames` long, four of the largest partition. */
interface Wiring {
  readonly ringFrames: number;
  /** The ring of each input. */
  readonly inputs: readonly number[];
  /** Each output's ring, where a frame lies one block after its input's place, and the paths that lead to it. */
  readonly outputs: readonly { readonly ring: number; readonly paths: readonly Path[] }[];
}

/** Convolves with the partitions of one size, by overlap-add. A round of steps is spread over the time of a partition. */
class ConvolutionStage {
  readonly #partitions: Partitions;
  readonly #steps: (() => void)[] = [];
  #nextStep = 0;
  /** Since the reset, until the response is all prepared. */
  #blocks = 0;
  /** Where in the rings this round's input ends. */
  #end = 0;
  /** An input's spectra lie in a ring too. Counting those that are valid saves clearing them. */
  #newest = 0;
  #valid = 0;

  constructor(
    fft: SteppedFft,
    partitions: Partitions,
    { ringFrames, inputs, outputs }: Wiring,
    allot: (words: number) => number,
  ) {
    const { memory, kernels } = fft;
    const { size, passes, count } = partitions;
    const mask = ringFrames - 1;
    const steps = this.#steps;
    const scratch = allot(4 * size);
    const sum = scratch + 2 * size * (passes & 1);
    const spectra = allot(2 * size * count * inputs.length);
    const spectrumOf = (input: number, age: number): number =>
      spectra + 2 * size * (input * count + ((this.#newest + count - age) % count));
    this.#partitions = partitions;

    inputs.forEach((ring, input) => {
      steps.push(() => {
        const start = ring + ((this.#end - size) & mask);
        memory.floats.copyWithin(scratch, start, start + size).fill(0, scratch + size, scratch + 2 * size);
      });
      for (let pass = 0; pass < passes; pass++)
        steps.push(() => fft.forward(scratch, size, pass, spectrumOf(input, 0)));
    });
    for (const { ring, paths } of outputs) {
      steps.push(() => memory.floats.fill(0, sum, sum + 2 * size));
      for (const [input, channel] of paths) {
        for (let age = 0; age < count; age++) {
          steps.push(() => {
            if (age >= this.#valid) return;
            kernels.addProduct(spectrumOf(input, age), partitions.spectrum(age, channel), sum, size);
          });
        }
      }
      for (let pass = passes - 1; pass >= 0; pass--) steps.push(() => fft.inverse(scratch, size, pass));
      steps.push(() => {
        kernels.addSamples(scratch, ring + ((this.#end + size) & mask), size);
        kernels.addSamples(scratch + size, ring + ((this.#end + 2 * size) & mask), size);
      });
    }
  }

  /** Does a block's share of the work. The input is complete up to `position` in the rings. */
  advance(position: number): void {
    const { size, count, passes } = this.#partitions;
    if (this.#blocks * FRAMES < count * size) this.#partitions.prepare(++this.#blocks);
    const intoRound = position & (size - 1);
    if (intoRound === 0) {
      this.#end = position;
      this.#newest = (this.#newest + 1) % count;
      this.#valid = Math.min(this.#valid + 1, count);
      this.#nextStep = 0;
    }
    if (this.#valid === 0) return;
    const due = (this.#steps.length * (intoRound + FRAMES)) >> passes;
    while (this.#nextStep < due) this.#steps[this.#nextStep++]();
  }

  reset(): void {
    this.#blocks = this.#valid = 0;
  }
}

const PARAMS = {
  /** The share of convolved sound. Default 1, as for a send. */
  mix: { default: 1, min: 0, max: 1 },
} as const;

const DATA = {
  /** A loaded sound or an `AudioBuffer`, at any rate. Four channels are true stereo: L→L, L→R, R→L and R→R. */
  response: { audio: true },
  /** Scales the response so that noise comes out as loud as it went in. Default `true`. */
  normalize: { default: true },
} as const;

const TRUE_STEREO = 4;

/** For each output. Every pair of speakers is treated as stereo, and a lone speaker takes the first channel. */
function pathsFor(inputs: number, outputs: number, responseChannels: number): Path[][] {
  const pairs = stereoPairs(outputs);
  return Array.from({ length: outputs }, (_, output): Path[] => {
    const pair = pairs.find((members) => members.includes(output));
    const side = pair?.indexOf(output) ?? 0;
    if (pair && responseChannels === TRUE_STEREO) return pair.map((input, from) => [input % inputs, 2 * from + side]);
    return [[output % inputs, responseChannels === outputs ? output : side % responseChannels]];
  });
}

/** The silent channels that decoding adds to a file of four whose speakers are named as 3.1, or as ffmpeg's default 4.0. */
const ADDED_TO_FOUR: Readonly<Record<number, number[]>> = { 6: [4, 5], 7: [3, 5, 6] };

/** A true-stereo response is the file's own four channels, whatever its header calls them. */
function withoutAddedChannels(pcm: Pcm): Pcm {
  const added = ADDED_TO_FOUR[pcm.channels.length];
  if (!added?.every((channel) => pcm.channels[channel].every((sample) => sample === 0))) return pcm;
  return { ...pcm, channels: pcm.channels.filter((_, channel) => !added.includes(channel)) };
}

const prepared = new WeakMap<Pcm, Map<string, PreparedResponse>>();

function prepare(pcm: Pcm, sampleRate: number, simd: boolean): PreparedResponse {
  if (!(pcm?.channels?.[0]?.length > 0 && pcm.sampleRate > 0)) {
    throw new TypeError("response must be audio with at least one frame");
  }
  const bySetup = prepared.get(pcm) ?? new Map<string, PreparedResponse>();
  const setup = `${sampleRate} ${simd}`;
  const response = bySetup.get(setup) ?? new PreparedResponse(withoutAddedChannels(pcm), sampleRate, simd);
  prepared.set(pcm, bySetup.set(setup, response));
  return response;
}

class Convolver implements EffectProcessor<typeof PARAMS> {
  readonly tailFrames: number;
  readonly outputChannels: number;
  readonly #response: PreparedResponse;
  readonly #gain: number;
  readonly #wiring: Wiring;
  readonly #stages: ConvolutionStage[];
  /** For each input: the last block, and the one that is being filled. */
  readonly #recent: number;
  readonly #wet: number;
  /** Its own stretch of the response's memory. */
  readonly #address: number;
  readonly #words: number;
  readonly #mix = new Ramp();
  /** In the rings, of the block that is being filled. */
  #position = 0;
  #filled = 0;

  constructor({ sampleRate, channels, data, simd = true }: EffectSetup<typeof DATA>) {
    const response = prepare(data.response, sampleRate, simd);
    const { fft, partitions } = response;
    const ringFrames = 4 * (partitions.at(-1)?.size ?? FRAMES);
    const energy = data.normalize ? response.energy / (response.channels === TRUE_STEREO ? 2 : response.channels) : 1;
    this.tailFrames = response.frames;
    this.outputChannels = Math.max(channels, Math.min(2, response.channels));
    this.#response = response;
    this.#gain = energy > TINY ? energy ** -0.5 : 1;
    const stageWords = partitions.reduce((sum, { size, count }) => sum + size * (4 + 2 * count * channels), 0);
    this.#words = FRAMES * (2 * channels + 1) + ringFrames * (channels + this.outputChannels) + stageWords;
    this.#address = fft.memory.allot(this.#words);
    let used = 0;
    const allot = (words: number): number => {
      used += words;
      return this.#address + used - words;
    };
    this.#recent = allot(2 * FRAMES * channels);
    this.#wet = allot(FRAMES);
    this.#wiring = {
      ringFrames,
      inputs: Array.from({ length: channels }, () => allot(ringFrames)),
      outputs: pathsFor(channels, this.outputChannels, response.channels).map((paths) => ({
        ring: allot(ringFrames),
        paths,
      })),
    };
    this.#stages = partitions.map((ofOneSize) => new ConvolutionStage(fft, ofOneSize, this.#wiring, allot));
    // The memory may have been an earlier convolver's.
    this.reset();
  }

  /** WebAssembly memory never shrinks, so all of it counts until the response goes. */
  get sharedBytes(): number {
    return this.#response.fft.memory.floats.byteLength;
  }

  dispose(): void {
    this.#response.fft.memory.free(this.#address, this.#words);
  }

  process(block: readonly Float32Array[], frames: number, params: ParamValues<typeof PARAMS>): void {
    this.#mix.target = params.mix;
    this.#mix.begin(frames);
    for (let start = 0; start < frames; ) {
      const end = Math.min(frames, start + FRAMES - this.#filled);
      this.#take(block, start, end);
      for (let output = 0; output < this.outputChannels; output++) this.#give(output, block[output], start, end);
      this.#filled += end - start;
      if (this.#filled === FRAMES) this.#advance();
      start = end;
    }
  }

  reset(): void {
    const { floats } = this.#response.fft.memory;
    const { inputs, outputs, ringFrames } = this.#wiring;
    floats.fill(0, this.#recent, this.#recent + 2 * FRAMES * inputs.length);
    for (let i = 0; i < outputs.length; i++) floats.fill(0, outputs[i].ring, outputs[i].ring + ringFrames);
    resetAll(this.#stages);
    this.#mix.reset();
    this.#position = this.#filled = 0;
  }

  #blockOf(input: number): number {
    return this.#recent + (2 * input + 1) * FRAMES;
  }

  #take(block: readonly Float32Array[], start: number, end: number): void {
    const { floats } = this.#response.fft.memory;
    for (let input = 0; input < this.#wiring.inputs.length; input++) {
      const samples = block[input];
      const offset = this.#blockOf(input) + this.#filled - start;
      for (let i = start; i < end; i++) floats[offset + i] = Math.abs(samples[i]) > TINY ? samples[i] : 0;
    }
  }

  #give(output: number, samples: Float32Array, start: number, end: number): void {
    const { fft, head } = this.#response;
    const { floats } = fft.memory;
    const { ring, paths } = this.#wiring.outputs[output];
    const late = ring + ((this.#position + FRAMES) & (this.#wiring.ringFrames - 1));
    floats.copyWithin(this.#wet, late, late + FRAMES);
    for (let i = 0; i < paths.length; i++) {
      fft.kernels.addFiltered(this.#blockOf(paths[i][0]), head + paths[i][1] * FRAMES, this.#wet);
    }
    const { from, step } = this.#mix;
    const gain = this.#gain;
    const offset = this.#wet + this.#filled - start;
    for (let i = start; i < end; i++) {
      const share = from + step * (i + 1);
      samples[i] = samples[i] * (1 - share) + floats[offset + i] * gain * share;
    }
  }

  #advance(): void {
    const { floats } = this.#response.fft.memory;
    const { inputs, outputs, ringFrames } = this.#wiring;
    for (let input = 0; input < inputs.length; input++) {
      const full = this.#blockOf(input);
      floats.copyWithin(inputs[input] + this.#position, full, full + FRAMES);
      floats.copyWithin(full - FRAMES, full, full + FRAMES);
    }
    const position = (this.#position + FRAMES) & (ringFrames - 1);
    for (let i = 0; i < outputs.length; i++)
      floats.fill(0, outputs[i].ring + position, outputs[i].ring + position + FRAMES);
    for (let i = 0; i < this.#stages.length; i++) this.#stages[i].advance(position);
    this.#position = position;
    this.#filled = 0;
  }
}

/** Convolves with a recorded room, or any other sound, with no latency. A stereo response makes stereo of a mono voice. */
export const convolution = /* @__PURE__ */ effectFactory({
  name: "convolution",
  params: PARAMS,
  data: DATA,
  create: (setup): EffectProcessor<typeof PARAMS> => new Convolver(setup),
});
