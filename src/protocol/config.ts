/** What a renderer is built for. Fixed for its life. */
export interface RenderConfig {
  /** In hertz. */
  readonly sampleRate: number;
  readonly channels: number;
  readonly maxVoices: number;
  readonly seed: number;
  /** Whether to try the WebAssembly kernels before their plain twins. */
  readonly simd: boolean;
}
