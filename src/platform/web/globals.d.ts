// The globals of an AudioWorklet, which TypeScript's DOM library leaves out.
declare const currentFrame: number;
declare const sampleRate: number;
declare class AudioWorkletProcessor {
  readonly port: MessagePort;
}
declare function registerProcessor(
  name: string,
  processor: new (options: AudioWorkletNodeOptions) => AudioWorkletProcessor,
): void;

// The build writes these tables: one row for each file in a folder of threads.
declare module "#threads/*" {
  const assets: Record<string, import("./assets.ts").Asset>;
  export default assets;
}
