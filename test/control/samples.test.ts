import { audioBufferFrom, decode, encodeWav } from "tutti-audio";
import { expect, test } from "vitest";
import { channelsOf, testMixer } from "../support/mixing.ts";
import { noise, RATE } from "../support/signals.ts";

test("computed samples are copied, and play as they are", async () => {
  const { mixer, render } = await testMixer();
  const channels = [1, 2].map((seed) => noise(480, { seed }));
  const given = channels.map((channel) => channel.slice());
  const buffer = audioBufferFrom(given, RATE);
  given[0].fill(0);
  mixer.play(await mixer.load(buffer));
  expect(await render(0.01)).toEqual(channels);
  await mixer.close();
});

test("one array is mono, and keeps its rate in a file", async () => {
  const { buffer } = await decode(encodeWav(audioBufferFrom(noise(100), 22050)));
  expect([buffer.sampleRate, channelsOf(buffer)]).toEqual([22050, [noise(100)]]);
});

test.each([
  [[0.1, 0.2], RATE, /samples must be a Float32Array/],
  [new Int16Array(4), RATE, /samples must be a Float32Array/],
  [[], RATE, /number of channels/],
  [[noise(4), noise(5)], RATE, /length must be 4.*got 5/],
  [noise(4), undefined, /sampleRate/],
  [noise(4), 48, /sampleRate/],
])("wrong samples or a wrong rate are named (%#)", (samples, sampleRate, message) => {
  expect(() => audioBufferFrom(samples, sampleRate)).toThrow(message);
});
