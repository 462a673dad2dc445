import type { VoiceDecoder } from "../codec/decoder.ts";
import { VOIP_RATE } from "../codec/library.ts";
import { packetFrames } from "../codec/packet.ts";
import { DelayTarget } from "./delay-target.ts";
import { type JitterCounters, MS, noCounts, PacketQueue, type ReceivedPacket, Timeline } from "./packets.ts";
import { Playout } from "./playout.ts";

const WINDOW = 250 * MS;
/** Reads this close together belong to one burst. */
const INSTANT = 1 * MS;

/**
 * Turns reads that come in bursts into a steady clock. A packet has to be there for the earliest read that may want
 * it, so the clock follows the most eager read of the last one or two windows.
 */
export class ReadPace {
  #framesRead = 0;
  // The least by which the clock was ahead of the frames read, in this window and in the one before.
  #offset = Number.POSITIVE_INFINITY;
  #offsetBefore = Number.POSITIVE_INFINITY;
  #windowStart = Number.NEGATIVE_INFINITY;
  /** Until the first read after a restart. */
  #restartedAt: number | undefined;
  #unknownUntil = Number.NEGATIVE_INFINITY;

  /** Notes a read. Returns the earliest time at which its first frame might have been asked for, if that is known. */
  note(now: number, frames: number): number | undefined {
    // A first read that is shorter than the wait for it is only the start of a burst, whose length is yet to be seen.
    if (frames < now - (this.#restartedAt ?? now)) this.#unknownUntil = now + INSTANT;
    this.#restartedAt = undefined;
    const age = now - this.#windowStart;
    if (age >= WINDOW) {
      this.#offsetBefore = age < 2 * WINDOW ? this.#offset : Number.POSITIVE_INFINITY;
      this.#offset = Number.POSITIVE_INFINITY;
      this.#windowStart = now;
    }
    const start = this.#framesRead;
    this.#framesRead += frames;
    this.#offset = Math.min(this.#offset, now - this.#framesRead);
    return now < this.#unknownUntil ? undefined : start + Math.min(this.#offset, this.#offsetBefore);
  }

  /** For when the reader has been free to stop. */
  restart(now: number): void {
    this.#restartedAt = now;
    this.#windowStart = Number.NEGATIVE_INFINITY;
  }
}

/** A backlog up to this is played, and caught up by stretching. It leaves room for the longest pre-roll, 300 ms. */
const STALE = 350 * MS;
/** The rest of a stall's burst may still be on its way after a drop, so for a while much less is tolerated. */
const STALE_AFTER_DROP = 40 * MS;
const AFTER_DROP = 500 * MS;
/** Bounds the memory of a buffer that nobody reads. */
const CAPACITY = 2000 * MS;

/**
 * Turns one talker's packets into steady mono audio at 48 kHz. It has no timer and never waits: push packets as they
 * arrive, and while it is `active`, read at the pace of the output, in pieces of any size.
 */
export class JitterBuffer<Tag = undefined> {
  /** That of the packet last read from. While a talk spurt waits to start, that of its first packet. */
  tag: Tag | undefined;
  readonly counters: JitterCounters;
  readonly #createDecoder: () => Promise<VoiceDecoder>;
  readonly #clock: () => number;
  readonly #timeline = new Timeline<Tag>();
  readonly #queue = new PacketQueue<Tag>();
  readonly #target: DelayTarget;
  readonly #pace = new ReadPace();
  readonly #playout: Playout<Tag>;
  #decoder: VoiceDecoder | undefined;
  #hasAskedForDecoder = false;
  #droppedAt = Number.NEGATIVE_INFINITY;
  #closed = false;

  /** `clock` gives seconds from any origin, and never goes back. Packets wait `leastDepth` seconds even on a perfect network. */
  constructor(createDecoder: () => Promise<VoiceDecoder>, clock: () => number, leastDepth = 0, counters = noCounts()) {
    this.counters = counters;
    this.#target = new DelayTarget(leastDepth * VOIP_RATE);
    this.#playout = new Playout(this.#queue, this.#target, counters);
    this.#createDecoder = createDecoder;
    this.#clock = clock;
  }

  /** True from a packet's arrival until the audio has faded out. At other times a read gives only silence. */
  get active(): boolean {
    const { sounding, buffer } = this.#playout;
    return !this.#closed && (sounding || buffer.unread > 0 || this.#queue.frames > 0);
  }

  /** The seconds of audio that are waiting. */
  get depth(): number {
    const { source, buffer } = this.#playout;
    return (this.#queue.frames + (source ? buffer.unread : 0)) / VOIP_RATE;
  }

  /** Has packets wait so many frames longer than their own lateness calls for. */
  setMargin(frames: number): void {
    this.#target.margin = frames;
  }

  /** No packet makes it throw. */
  push(packet: ReceivedPacket<Tag>): void {
    if (this.#closed) return;
    this.counters.packets++;
    const frames = packetFrames(packet.opus);
    if (frames === 0 || !Number.isInteger(packet.sequence) || !Number.isInteger(packet.position)) {
      this.counters.invalidPackets++;
      return;
    }
    if (!this.#hasAskedForDecoder) void this.#openDecoder();
    const now = this.#clock() * VOIP_RATE;
    const placed = this.#timeline.place(packet, frames, now);
    const wasActive = this.active;
    this.#target.noteArrival(placed);
    if (this.#playout.hasPassed(placed) || !this.#queue.insert(placed)) {
      this.counters.latePackets++;
      return;
    }
    if (!wasActive) {
      this.#pace.restart(now);
      this.tag = packet.tag;
    }
    while (this.#queue.frames > CAPACITY) this.#playout.skip(now);
  }

  /** Fills all of `output`. */
  read(output: Float32Array): void {
    const playout = this.#playout;
    const now = this.#clock() * VOIP_RATE;
    const time = this.#pace.note(now, output.length);
    let filled = 0;
    while (filled < output.length && time !== undefined && this.#decoder && this.active) {
      if (playout.buffer.unread === 0) {
        this.#dropStale(now, time + filled);
        playout.advance(this.#decoder, time + filled);
      }
      const frames = playout.buffer.read(output, filled);
      filled += frames;
      if (!playout.source) continue;
      this.tag = playout.source.tag;
      this.counters.playedFrames += frames;
      this.counters.waitedSeconds += (frames * (now - playout.source.arrival)) / VOIP_RATE;
    }
    output.fill(0, filled);
  }

  /** Frees the decoder. */
  close(): void {
    this.#closed = true;
    this.#decoder?.free();
    this.#decoder = undefined;
  }

  /** A talker who is never heard costs no decoder. */
  async #openDecoder(): Promise<void> {
    this.#hasAskedForDecoder = true;
    try {
      this.#decoder = await this.#createDecoder();
      if (this.#closed) this.close();
    } catch {
      // Only a lack of memory fails here, and the next packet tries again.
      this.#hasAskedForDecoder = false;
    }
  }

  #dropStale(now: number, time: number): void {
    const { wait } = this.#target;
    const isAfterDrop = now - this.#droppedAt < AFTER_DROP;
    if (this.#backlog(now, time) <= wait + (isAfterDrop ? STALE_AFTER_DROP : STALE)) return;
    if (!isAfterDrop) this.#droppedAt = now;
    while (this.#backlog(now, time) > wait) this.#playout.skip(time);
  }

  /** How long the next packet has waited by `time`, or how long the last one will from `now`, if that is more. */
  #backlog(now: number, time: number): number {
    const { head, frames } = this.#queue;
    return head ? Math.max(time - head.arrival, time + frames - head.frames - now) : 0;
  }
}
