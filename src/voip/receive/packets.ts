import { VOIP_RATE } from "../codec/library.ts";

/** One millisecond. Inside the jitter buffer every time and length is in frames, the clock's included. */
export const MS = VOIP_RATE / 1000;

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

/** A packet whose sequence and position agree with those of all the others. */
export interface PlacedPacket<Tag> extends ReceivedPacket<Tag> {
  frames: number;
  arrival: number;
  /** Whether it came ahead of all before it, rather than out of order. */
  newest: boolean;
  /** Whether it is the earliest sign of a new talk spurt. */
  opens: boolean;
}

/** Opus has no shorter packet. */
const SHORTEST_PACKET = 2.5 * MS;
/** How far positions may run ahead of the clock from one packet to another. A pause within a stall's burst does so. */
const MOST_LEAD = 2000 * MS;
/** No network holds one packet back while this many others pass it. */
const MOST_REORDERED = 64;
/** When nothing new has come for this long, old numbers are more likely a new start than stragglers. */
const RESTART_QUIET = 250 * MS;

/**
 * Gives a talker's packets numbers that can be trusted. Each is placed by its distance from the newest. Where that
 * makes no sense (the sender began again, or its numbers are wild), the packet is simply taken as the next one.
 */
export class Timeline<Tag> {
  #newest: PlacedPacket<Tag> | undefined;
  // The newest packet's numbers as they were sent.
  #sentSequence = 0;
  #sentPosition = 0;
  /** As sent, of the packet before, if that was an old one. */
  #straySequence = Number.NaN;

  place(packet: ReceivedPacket<Tag>, frames: number, arrival: number): PlacedPacket<Tag> {
    const { first, last, tag } = packet;
    // Not `slice`, which on a Node Buffer makes no copy.
    const opus = new Uint8Array(packet.opus);
    const placed = { sequence: 0, position: 0, first, last, opus, tag, frames, arrival, newest: true, opens: true };
    if (this.#newest) this.#relate(placed, packet, this.#newest);
    this.#straySequence = placed.newest ? Number.NaN : packet.sequence;
    if (placed.newest) {
      this.#newest = placed;
      this.#sentSequence = packet.sequence;
      this.#sentPosition = packet.position;
    }
    return placed;
  }

  #relate(placed: PlacedPacket<Tag>, sent: ReceivedPacket<Tag>, newest: PlacedPacket<Tag>): void {
    const steps = sent.sequence - this.#sentSequence;
    const advance = sent.position - this.#sentPosition;
    const elapsed = placed.arrival - newest.arrival;
    const restarts = this.#isRestart(sent, steps, elapsed);
    const fits =
      steps > 0
        ? isRoomFor(steps, advance, newest.frames) && advance <= elapsed + MOST_LEAD
        : (steps === 0 && advance === 0) || isRoomFor(-steps, -advance, placed.frames);

    if (fits && !restarts) {
      placed.sequence = newest.sequence + steps;
      placed.position = newest.position + advance;
      placed.newest = steps > 0;
      placed.opens = placed.newest && (sent.first || newest.last);
      return;
    }
    placed.opens = restarts || sent.first || newest.last || elapsed > RESTART_QUIET;
    placed.sequence = newest.sequence + 1;
    placed.position = newest.position + Math.max(newest.frames, placed.opens ? Math.round(elapsed) : 0);
  }

  #isRestart(sent: ReceivedPacket<Tag>, steps: number, elapsed: number): boolean {
    if (steps > 0 || (steps >= -MOST_REORDERED && elapsed < RESTART_QUIET)) return false;
    return sent.first || sent.sequence === this.#straySequence + 1;
  }
}

/** Whether `count` packets, of which the first has `firstFrames`, fit into `frames`. */
function isRoomFor(count: number, frames: number, firstFrames: number): boolean {
  return count > 0 && frames >= firstFrames + (count - 1) * SHORTEST_PACKET;
}

/** The packets that wait for their turn, in the order in which they were sent. */
export class PacketQueue<Tag> {
  /** How much audio they hold. */
  frames = 0;
  readonly #packets: PlacedPacket<Tag>[] = [];

  get head(): PlacedPacket<Tag> | undefined {
    return this.#packets[0];
  }

  /** Returns false for one that is here already. */
  insert(packet: PlacedPacket<Tag>): boolean {
    const packets = this.#packets;
    let index = packets.length;
    while (index > 0 && packets[index - 1].sequence > packet.sequence) index--;
    if (index > 0 && packets[index - 1].sequence === packet.sequence) return false;
    packets.splice(index, 0, packet);
    this.frames += packet.frames;
    return true;
  }

  removeHead(): void {
    this.frames -= this.#packets.shift()?.frames ?? 0;
  }
}
