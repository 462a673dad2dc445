export const TAP_PROCESSOR = "tutti-microphone";

/** How a track's audio reaches the capture thread: as the browser's own frames, or in chunks from a worklet. */
export type Supply = { stream: ReadableStream<AudioData> } | { port: MessagePort; sampleRate: number };

/** A browser's capture thread. The game thread opens devices, since only it can, and hands their audio there. */
export interface CaptureThread {
  /** Resolves with the first audio, or when it is stopped. */
  read(supply: Supply): Promise<void>;
  stop(): void;
  countOverflow(): void;
  close(): void;
}
