/** What the renderer knows of one voice that has started. */
export interface VoiceSnapshot {
  readonly slot: number;
  readonly virtual: boolean;
  /** Its volume times its class's and its attenuation. */
  readonly volume: number;
  readonly position: { x: number; y: number; z: number } | undefined;
}

/** How far the renderer has backed off to meet its deadline. */
export interface Overload {
  /** Whether any voice is rendered worse than it asked for, or is virtual for want of time. */
  readonly overloaded: boolean;
  /** The best resampler that voices get. */
  readonly resampler: "linear" | "cubic" | "sinc";
  /** How many voices can be real. */
  readonly maxVoices: number;
  /** `mixer.stats.load` at the time. */
  readonly load: number;
}
