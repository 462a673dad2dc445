/** One packet from a talker. The jitter buffer copies what it keeps, apart from the tag. */
export interface ReceivedPacket<Tag> {
  /** Counts the packets sent, so that a pause differs from a loss. */
  sequence: number;
  /** Of its first sample, at 48 kHz. It keeps counting through pauses. */
  position: number;
  /** Whether it opens a talk spurt. */
  first: boolean;
  /** Whether it closes one. */
  last: boolean;
  opus: Uint8Array;
  /** Anything at all. It is handed back while the packet plays. */
  tag: Tag;
}

/** Totals since the buffer was made. Frames are samples at 48 kHz. */
export interface JitterCounters {
  /** Every packet pushed. */
  packets: number;
  /** Packets that came after their turn, or twice. */
  latePackets: number;
  /** @internal Packets that were not Opus. */
  invalidPackets: number;
  /** How often the audio ran out because of a packet that was delayed. A loss or a pause is not one. */
  underruns: number;
  /** Decoded from packets that came in time. */
  decodedFrames: number;
  /** Rebuilt from the next packet's FEC data. */
  recoveredFrames: number;
  /**
   * Made up for want of a packet, together with the silence of a stall. A gap is counted when it ends, because only
   * the next packet shows that it was not a pause.
   */
  concealedFrames: number;
  /** Dropped as stale, or for want of room. */
  skippedFrames: number;
  /** Added or removed by time-stretching. */
  stretchedFrames: number;
  /** @internal Read out of what was decoded or recovered, after time-stretching. */
  playedFrames: number;
  /** @internal The time from arrival to being read, summed over `playedFrames`. Divide by those for the mean delay. */
  waitedSeconds: number;
}

export function noCounts(): JitterCounters {
  return {
    packets: 0,
    latePackets: 0,
    invalidPackets: 0,
    underruns: 0,
    decodedFrames: 0,
    recoveredFrames: 0,
    concealedFrames: 0,
    skippedFrames: 0,
    stretchedFrames: 0,
    playedFrames: 0,
    waitedSeconds: 0,
  };
}
