/** Capture thread. Where the audio for one reader or source goes. */
export interface Outlet {
  /** Whether its other end has gone. */
  readonly closed: boolean;
  /** A new stream begins. The rate is in hertz. */
  start(sampleRate: number): void;
  write(samples: Float32Array, deliveredAt: number): void;
  close(): void;
}
