import { VOIP_RATE } from "../codec/library.ts";
import { packetFrames } from "../codec/packet.ts";
import type { SpeechFrame } from "../wire/frames.ts";

export interface NumberedFrame {
  /** The talker's number. With a new one, sequences and sample positions start afresh. */
  number: number;
  frame: SpeechFrame;
}

/** A frame with its place. All counts are in samples at 48 kHz, and multiples of Opus's shortest frame. */
export interface Placed extends NumberedFrame {
  /** Since the recording began. */
  start: number;
  length: number;
  /** How much of the gap before it is packets that never came, and not a pause. */
  lost: number;
}

interface HeldFrame<Fed> {
  fed: Fed;
  arrival: number;
}

const SHORTEST_FRAME = 120;

/** How long a frame waits for those that it overtook. */
const REORDER_WINDOW = 0.2 * VOIP_RATE;

/** A frame further behind than this many is not late: the count has begun again. */
const MOST_LATE = 100;

/** How far the talker's clock may stray from the receiver's before a new spurt is placed by its arrival instead. */
const DRIFT = 0.25 * VOIP_RATE;

/** No gap may put a frame further ahead of its arrival, or one false position could fill a disk with silence. */
const MOST_AHEAD = VOIP_RATE;

/** Puts one talker's frames in order, and places them on the clock of their arrival. Nothing in it depends on a real one. */
export class Timeline<Fed extends NumberedFrame> {
  /** Where the last frame ended. */
  end = 0;
  readonly #emit: (frame: Fed & Placed) => void;
  readonly #held: HeldFrame<Fed>[] = [];
  #number = 0;
  #sequence = -1;
  /** From the talker's sample positions to places. */
  #offset: number | undefined;

  constructor(emit: (frame: Fed & Placed) => void) {
    this.#emit = emit;
  }

  /** `arrival` is in samples since the recording began. */
  push(fed: Fed, arrival: number): void {
    const { sequence, opus } = fed.frame;
    if (fed.number !== this.#number || sequence < this.#sequence - MOST_LATE) {
      this.restart();
      this.#number = fed.number;
    }
    if (sequence <= this.#sequence || packetFrames(opus) === 0) return;
    const before = this.#held.findLastIndex((held) => held.fed.frame.sequence <= sequence);
    if (this.#held[before]?.fed.frame.sequence !== sequence) this.#held.splice(before + 1, 0, { fed, arrival });
  }

  /** Emits the frames that have nothing more to wait for. Returns whether that was all of them. */
  advance(now: number): boolean {
    while (this.#held.length > 0) {
      const { fed, arrival } = this.#held[0];
      const follows = this.#offset !== undefined && fed.frame.sequence === this.#sequence + 1;
      if (!follows && now < arrival + REORDER_WINDOW) return false;
      this.#place(this.#held[0]);
      this.#held.shift();
    }
    return true;
  }

  /** Emits all that is held, and takes the next frame for the first of a new client. */
  restart(): void {
    this.advance(Number.POSITIVE_INFINITY);
    this.#sequence = -1;
    this.#offset = undefined;
  }

  #place({ fed, arrival }: HeldFrame<Fed>): void {
    const { sequence, samplePosition, first, opus } = fed.frame;
    const length = packetFrames(opus);
    const missing = this.#offset === undefined ? 0 : sequence - this.#sequence - 1;
    let wanted = samplePosition + (this.#offset ?? Number.NaN);
    const strays = first && wanted > this.end && Math.abs(wanted + length - arrival) > DRIFT;
    if (!(wanted <= arrival + MOST_AHEAD) || strays || (first && wanted < this.end)) wanted = this.#byArrival();
    const start = Math.max(this.end, SHORTEST_FRAME * Math.round(wanted / SHORTEST_FRAME));
    const lost = first ? 0 : Math.min(start - this.end, missing * length);
    this.#offset = start - samplePosition;
    this.#sequence = sequence;
    this.end = start + length;
    this.#emit({ ...fed, start, length, lost });
  }

  /** Where the oldest held frame begins, going by whichever of them came soonest after it was spoken. */
  #byArrival(): number {
    const origin = this.#held[0].fed.frame.samplePosition;
    let earliest = Number.POSITIVE_INFINITY;
    for (const { fed, arrival } of this.#held) {
      const since = Math.max(0, fed.frame.samplePosition - origin);
      earliest = Math.min(earliest, arrival - packetFrames(fed.frame.opus) - since);
    }
    return earliest;
  }
}
