/** What both ends of a link count. A frame is one packet of speech. */
export interface TrafficCounters {
  packetsIn: number;
  packetsOut: number;
  bytesIn: number;
  bytesOut: number;
  framesIn: number;
  framesOut: number;
  /** @internal */
  controlResends: number;
}

export function noTraffic(): TrafficCounters {
  return { packetsIn: 0, packetsOut: 0, bytesIn: 0, bytesOut: 0, framesIn: 0, framesOut: 0, controlResends: 0 };
}
