// The signals of the convolution race, and Chromium's side of it.
import { bufferOf, RATE, whiteNoise } from "../support/signals.ts";

/** Stereo noise, to be looped. */
export const makeInput = () => [1, 2].map((seed) => whiteNoise(2 * RATE, 0.3, seed));

/** A stereo response of 3 s, whose end is still loud enough for the check to miss it. */
export const makeResponse = () =>
  [3, 4].map((seed) => whiteNoise(3 * RATE, 0.01, seed).map((x, i) => x * Math.exp(-i / (2 * RATE))));

export function prepare(Context: typeof OfflineAudioContext, seconds: number): OfflineAudioContext {
  const context = new Context(2, seconds * RATE, RATE);
  const [input, response] = [makeInput(), makeResponse()].map((channels) => bufferOf(context, channels));
  const source = new AudioBufferSourceNode(context, { buffer: input, loop: true });
  source.connect(new ConvolverNode(context, { buffer: response })).connect(context.destination);
  source.start();
  return context;
}
