// In Node this is the package `audio-buffer`, which ships no types.
declare module "#audio-buffer" {
  const AudioBufferClass: new (options: {
    sampleRate: number;
    numberOfChannels: number;
    length: number;
  }) => import("./audio-buffer.ts").AudioBuffer;
  export default AudioBufferClass;
}
