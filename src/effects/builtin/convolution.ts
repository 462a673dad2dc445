import { resetAll } from "../../dsp/blocks.ts";
import { stereoPairs } from "../../dsp/channel-layouts.ts";
import { Ramp } from "../../dsp/smoothing.ts";
import type { SteppedFft } from "../../kernels/convolution.ts";
import { FRAMES } from "../../kernels/layout.ts";
import type { SlicedPcm } from "../../protocol/pcm.ts";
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
function createStage(
  fft: SteppedFft,
  partitions: Partitions,
  { ringFrames, inputs, outputs }: Wiring,
  allot: (words: number) => number,
): { advance(position: number): void; reset(): void } {
  const { memory, kernels } = fft;
  const { size, passes, count } = partitions;
  const mask = ringFrames - 1;
  const scratch = allot(4 * size);
  const sum = scratch + 2 * size * (passes & 1);
  const spectra = allot(2 * size * count * inputs.length);
  const steps: (() => void)[] = [];
  let nextStep = 0;
  // Since the reset, until the response is all prepared.
  let blocks = 0;
  // Where in the rings this round's input ends.
  let end = 0;
  // An input's spectra lie in a ring too. Counting those that are valid saves clearing them.
  let newest = 0;
  let valid = 0;
  const spectrumOf = (input: number, age: number): number =>
    spectra + 2 * size * (input * count + ((newest + count - age) % count));

  inputs.forEach((ring, input) => {
    steps.push(() => {
      const start = ring + ((end - size) & mask);
      memory.floats.copyWithin(scratch, start, start + size).fill(0, scratch + size, scratch + 2 * size);
    });
    for (let pass = 0; pass < passes; pass++) steps.push(() => fft.forward(scratch, size, pass, spectrumOf(input, 0)));
  });
  for (const { ring, paths } of outputs) {
    steps.push(() => memory.floats.fill(0, sum, sum + 2 * size));
    for (const [input, channel] of paths) {
      for (let age = 0; age < count; age++) {
        steps.push(() => {
          if (age >= valid) return;
          kernels.addProduct(spectrumOf(input, age), partitions.spectrum(age, channel), sum, size);
        });
      }
    }
    for (let pass = passes - 1; pass >= 0; pass--) steps.push(() => fft.inverse(scratch, size, pass));
    steps.push(() => {
      kernels.addSamples(scratch, ring + ((end + size) & mask), size);
      kernels.addSamples(scratch + size, ring + ((end + 2 * size) & mask), size);
    });
  }

  return {
    /** Does a block's share of the work. The input is complete up to `position` in the rings. */
    advance(position) {
      if (blocks * FRAMES < count * size) partitions.prepare(++blocks);
      const intoRound = position & (size - 1);
      if (intoRound === 0) {
        end = position;
        newest = (newest + 1) % count;
        valid = Math.min(valid + 1, count);
        nextStep = 0;
      }
      if (valid === 0) return;
      const due = (steps.length * (intoRound + FRAMES)) >> passes;
      while (nextStep < due) steps[nextStep++]();
    },
    reset() {
      blocks = valid = 0;
    },
  };
}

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
function withoutAddedChannels(pcm: SlicedPcm): SlicedPcm {
  const added = ADDED_TO_FOUR[pcm.channels.length];
  if (!added?.every((channel) => pcm.channels[channel].slice().every((sample) => sample === 0))) return pcm;
  return { ...pcm, channels: pcm.channels.filter((_, channel) => !added.includes(channel)) };
}

const prepared = new WeakMap<SlicedPcm, Map<string, PreparedResponse>>();

function prepare(pcm: SlicedPcm, sampleRate: number, simd: boolean): PreparedResponse {
  if (!(pcm?.channels?.[0]?.length > 0 && pcm.sampleRate > 0)) {
    throw new TypeError("response must be audio with at least one frame");
  }
  const bySetup = prepared.get(pcm) ?? new Map<string, PreparedResponse>();
  const setup = `${sampleRate} ${simd}`;
  const response = bySetup.get(setup) ?? new PreparedResponse(withoutAddedChannels(pcm), sampleRate, simd);
  prepared.set(pcm, bySetup.set(setup, response));
  return response;
}

/** Convolves with a recorded room, or any other sound, with no latency. A stereo response makes stereo of a mono voice. */
export const convolution = /* @__PURE__ */ effectFactory({
  name: "convolution",
  params: {
    /** The share of convolved sound. Default 1, as for a send. */
    mix: { default: 1, min: 0, max: 1 },
  },
  data: {
    /** A loaded sound or an `AudioBuffer`, at any rate. Four channels are true stereo: L→L, L→R, R→L and R→R. */
    response: { audio: true },
    /** Scales the response so that noise comes out as loud as it went in. Default `true`. */
    normalize: { default: true },
  },
  create({ sampleRate, channels, data, simd = true }) {
    const response = prepare(data.response, sampleRate, simd);
    const { fft, partitions, head } = response;
    const { memory, kernels } = fft;
    const outputChannels = Math.max(channels, Math.min(2, response.channels));
    const ringFrames = 4 * (partitions.at(-1)?.size ?? FRAMES);
    const energy = data.normalize ? response.energy / (response.channels === TRUE_STEREO ? 2 : response.channels) : 1;
    const gain = energy > TINY ? energy ** -0.5 : 1;
    const mix = new Ramp();

    // It takes one stretch of the response's memory, and shares that out.
    const stageWords = partitions.reduce((sum, { size, count }) => sum + size * (4 + 2 * count * channels), 0);
    const ownWords = FRAMES * (2 * channels + 1) + ringFrames * (channels + outputChannels) + stageWords;
    const address = memory.allot(ownWords);
    let used = 0;
    const allot = (words: number): number => {
      used += words;
      return address + used - words;
    };
    // For each input: the last block, and the one that is being filled.
    const recent = allot(2 * FRAMES * channels);
    const blockOf = (input: number): number => recent + (2 * input + 1) * FRAMES;
    const wet = allot(FRAMES);
    const inputs = Array.from({ length: channels }, () => allot(ringFrames));
    const routes = pathsFor(channels, outputChannels, response.channels);
    const outputs = routes.map((paths) => ({ ring: allot(ringFrames), paths }));
    const stages = partitions.map((ofOneSize) => createStage(fft, ofOneSize, { ringFrames, inputs, outputs }, allot));
    // In the rings, of the block that is being filled.
    let position = 0;
    let filled = 0;

    function take(input: number, samples: Float32Array, start: number, end: number): void {
      const { floats } = memory;
      const offset = blockOf(input) + filled - start;
      for (let i = start; i < end; i++) floats[offset + i] = Math.abs(samples[i]) > TINY ? samples[i] : 0;
    }

    function give(output: number, samples: Float32Array, start: number, end: number): void {
      const { floats } = memory;
      const { ring, paths } = outputs[output];
      const late = ring + ((position + FRAMES) & (ringFrames - 1));
      floats.copyWithin(wet, late, late + FRAMES);
      for (let i = 0; i < paths.length; i++)
        kernels.addFiltered(blockOf(paths[i][0]), head + paths[i][1] * FRAMES, wet);
      const { from, step } = mix;
      const offset = wet + filled - start;
      for (let i = start; i < end; i++) {
        const share = from + step * (i + 1);
        samples[i] = samples[i] * (1 - share) + floats[offset + i] * gain * share;
      }
    }

    function advance(): void {
      const { floats } = memory;
      for (let input = 0; input < channels; input++) {
        const full = blockOf(input);
        floats.copyWithin(inputs[input] + position, full, full + FRAMES);
        floats.copyWithin(full - FRAMES, full, full + FRAMES);
      }
      position = (position + FRAMES) & (ringFrames - 1);
      filled = 0;
      for (let i = 0; i < outputs.length; i++)
        floats.fill(0, outputs[i].ring + position, outputs[i].ring + position + FRAMES);
      for (let i = 0; i < stages.length; i++) stages[i].advance(position);
    }

    function reset(): void {
      memory.floats.fill(0, recent, recent + 2 * FRAMES * channels);
      for (let i = 0; i < outputs.length; i++) memory.floats.fill(0, outputs[i].ring, outputs[i].ring + ringFrames);
      resetAll(stages);
      mix.reset();
      position = filled = 0;
    }

    // The memory may have been an earlier convolver's.
    reset();
    return {
      outputChannels,
      tailFrames: response.frames,
      // WebAssembly memory never shrinks, so all of it counts until the response goes.
      sharedBytes: memory.floats.byteLength,
      process(block, frames, params): void {
        mix.target = params.mix;
        mix.begin(frames);
        for (let start = 0, end = 0; start < frames; start = end) {
          end = Math.min(frames, start + FRAMES - filled);
          for (let input = 0; input < channels; input++) take(input, block[input], start, end);
          for (let output = 0; output < outputChannels; output++) give(output, block[output], start, end);
          filled += end - start;
          if (filled === FRAMES) advance();
        }
      },
      reset,
      dispose: (): void => memory.free(address, ownWords),
    };
  },
});
