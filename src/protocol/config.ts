/** What a renderer is built for. Fixed for its life. */
export interface RenderConfig {
  /** In hertz. */
  readonly sampleRate: number;
  readonly channels: number;
  readonly maxVoices: number;
  readonly seed: number;
  /** Whether the output is limited. */
  readonly limiter: boolean;
  /** Whether to try the WebAssembly kernels before their plain twins. */
  readonly simd: boolean;
  /** Whether to give up quality, and then voices, when the load nears 1. */
  readonly shedsLoad: boolean;
}
