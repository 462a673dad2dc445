// What `#audio-buffer` is in a browser, by the `imports` of package.json.
import type { AudioBuffer as Buffer } from "../../control/sounds/audio-buffer.ts";

/** For a Worker, which has no `AudioBuffer`, and for a rate that a browser refuses. */
function plainBuffer({ sampleRate, numberOfChannels, length }: Required<AudioBufferOptions>): Buffer {
  const channels = Array.from({ length: numberOfChannels }, () => new Float32Array(length));
  return {
    sampleRate,
    numberOfChannels,
    length,
    duration: length / sampleRate,
    getChannelData: (channel) => channels[channel],
    copyFromChannel: (to, channel, start = 0) => to.set(channels[channel].subarray(start, start + to.length)),
    copyToChannel: (from, channel, start = 0) => {
      const to = channels[channel].subarray(start);
      to.set(from.subarray(0, to.length));
    },
  };
}

/** It is called with `new`, as the package's class is. */
export default function NativeAudioBuffer(options: Required<AudioBufferOptions>): Buffer {
  try {
    return new AudioBuffer(options);
  } catch {
    return plainBuffer(options);
  }
}
