/** The records in the pipe between the capture thread and a reader. */
export const ReaderRecord = {
  /** To the reader: `[sampleRate]`. A new stream starts, and what is queued is dropped. */
  Start: 0,
  /** To the reader: `[deliveredAt, lostFrames, ...samples]`. */
  Samples: 1,
  /** To the capture thread: `[frames]`, the total that has left the queue. */
  Taken: 2,
  /** Either way. */
  Close: 3,
} as const;

/** Arguments of `Samples` before the samples. */
export const SAMPLES_HEADER = 2;
