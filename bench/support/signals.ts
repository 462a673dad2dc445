export const RATE = 48000;

/** White noise between ±`amplitude`, the same for a seed in every engine. */
export function whiteNoise(frames: number, amplitude: number, seed: number): Float32Array<ArrayBuffer> {
  let state = Math.imul(seed, 0x9e3779b1) || 1;
  return Float32Array.from({ length: frames }, () => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (amplitude * state) / 2 ** 31;
  });
}

/** What `mixer.load` and `encodeWav` take for an AudioBuffer. */
export function audioOf(channels: readonly Float32Array[], sampleRate = RATE) {
  const { length } = channels[0];
  const getChannelData = (channel: number): Float32Array => channels[channel];
  return { sampleRate, length, duration: length / sampleRate, numberOfChannels: channels.length, getChannelData };
}

export function bufferOf(context: BaseAudioContext, channels: readonly Float32Array<ArrayBuffer>[], sampleRate = RATE) {
  const buffer = context.createBuffer(channels.length, channels[0].length, sampleRate);
  for (const [channel, samples] of channels.entries()) buffer.copyToChannel(samples, channel);
  return buffer;
}

export function channelsOf(audio: { numberOfChannels: number; getChannelData(channel: number): Float32Array }) {
  return Array.from({ length: audio.numberOfChannels }, (_, channel) => audio.getChannelData(channel));
}

export function meanProduct(a: Float32Array, b: Float32Array): number {
  let sum = 0;
  for (let i = 0; i < a.length; i++) sum += a[i] * b[i];
  return sum / a.length;
}

/** Power per hertz at one frequency, averaged over Hann windows that overlap by half. */
export function powerDensity(samples: Float32Array, hertz: number, size = 512): number {
  const window = Float64Array.from({ length: size }, (_, i) => Math.sin((Math.PI * i) / size) ** 2);
  const step = (2 * Math.PI * hertz) / RATE;
  const cosines = window.map((weight, i) => weight * Math.cos(step * i));
  const sines = window.map((weight, i) => weight * Math.sin(step * i));
  let [power, windows] = [0, 0];
  for (let start = 0; start + size <= samples.length; start += size / 2, windows++) {
    let [real, imaginary] = [0, 0];
    for (let i = 0; i < size; i++) {
      real += samples[start + i] * cosines[i];
      imaginary += samples[start + i] * sines[i];
    }
    power += real ** 2 + imaginary ** 2;
  }
  return (2 * power) / (windows * RATE * 0.375 * size);
}
