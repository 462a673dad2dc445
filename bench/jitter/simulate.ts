import * as opus from "libopus-wasm";
import { VoiceDecoder } from "../../src/voip/codec/decoder.ts";
import { VOIP_RATE } from "../../src/voip/codec/library.ts";
import { JitterBuffer } from "../../src/voip/receive/jitter-buffer.ts";
import type { JitterCounters } from "../../src/voip/receive/packets.ts";
import type { Network } from "./network.ts";
import type { SentPacket } from "./speech.ts";

export interface Listening {
  /** How many frames are read at once. The default is the mixer's block. */
  readFrames?: number;
  /** How many reads come at one time, as when a device asks for several blocks. */
  readsAtOnce?: number;
  /** Whether the reader is at work at that time. What it misses, it does not make up for. */
  isReading?: (time: number) => boolean;
  /** An hour of it would take 700 MB. */
  keepAudio?: boolean;
  decoder?: VoiceDecoder;
  /** In seconds. */
  leastDepth?: number;
}

/** The buffer's state, every 50 ms. */
export interface Moment extends JitterCounters {
  time: number;
  depth: number;
  active: boolean;
  tag: number | undefined;
}

export interface Call {
  /** Frame `n` was read at `n / 48000` s, or up to one burst of reads before. */
  audio: Float32Array;
  moments: Moment[];
  counters: JitterCounters;
}

const MOMENT_SECONDS = 0.05;
/** Any buffer has played out by this long after the last packet. */
const RUN_OUT_SECONDS = 1.2;

/** Plays packets through a network into a jitter buffer, in simulated time. */
export async function simulate(sent: readonly SentPacket[], network: Network, how: Listening = {}): Promise<Call> {
  const { readFrames = 128, readsAtOnce = 1, isReading = () => true, keepAudio = true } = how;
  const arrivals = sent
    .map((packet, index) => ({ packet, time: packet.sentAt + (network(packet.sentAt, index) ?? Number.NaN) }))
    .filter(({ time }) => !Number.isNaN(time))
    .sort((a, b) => a.time - b.time);
  const reads = Math.ceil(((arrivals[arrivals.length - 1].time + RUN_OUT_SECONDS) * VOIP_RATE) / readFrames);
  const audio = new Float32Array(keepAudio ? reads * readFrames : 0);
  const piece = new Float32Array(readFrames);
  const moments: Moment[] = [];

  let now = 0;
  const decoder = Promise.resolve(how.decoder ?? VoiceDecoder.create(opus));
  const buffer = new JitterBuffer<number>(
    () => decoder,
    () => now,
    how.leastDepth,
  );
  for (let read = 0, next = 0; read < reads; read++) {
    const time = ((read - (read % readsAtOnce)) * readFrames) / VOIP_RATE;
    for (; next < arrivals.length && arrivals[next].time <= time; next++) {
      now = arrivals[next].time;
      buffer.push(arrivals[next].packet);
      if (buffer.counters.packets - buffer.counters.invalidPackets === 1) await decoder;
    }
    now = time;
    if (buffer.active && isReading(time)) {
      buffer.read(piece);
      if (keepAudio) audio.set(piece, read * readFrames);
    }
    const { depth, active, tag } = buffer;
    if (time >= moments.length * MOMENT_SECONDS) moments.push({ ...buffer.counters, time, depth, active, tag });
  }
  buffer.close();
  return { audio, moments, counters: buffer.counters };
}

/** In seconds: how long the frames that were read between two times had been in the buffer, on average. */
export function meanDelay({ moments }: Call, from = 0, to = Number.POSITIVE_INFINITY): number {
  const within = moments.filter(({ time }) => time >= from && time <= to);
  const [start, end] = [within[0], within[within.length - 1]];
  return (end.waitedSeconds - start.waitedSeconds) / (end.playedFrames - start.playedFrames);
}
