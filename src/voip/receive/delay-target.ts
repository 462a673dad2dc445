import { recoverableFrames } from "../codec/packet.ts";
import { JitterEstimator } from "./jitter-estimator.ts";
import { MS } from "./time.ts";
import type { PlacedPacket } from "./timeline.ts";

/** Kept in hand beyond the jitter that has been seen. */
const MARGIN = 1 * MS;
/** Even on a perfect network, threads wake a little late now and then. */
const LEAST_WAIT = 3 * MS;
/** Added while the first packets show what the network is like. */
const STRANGER_MARGIN = 7 * MS;
const STRANGER_PACKETS = 25;

// How many packets later one loss, and a second one, are still a reason to expect more.
const LONE_LOSS_PACKETS = 100;
const REPEATED_LOSS_PACKETS = 500;
const REMEMBERED_LOSSES = 8;

/** Decides how long audio should wait. A delay here is the time at which a frame is read less its position. */
export class DelayTarget {
  readonly #estimator = new JitterEstimator();
  readonly #leastWait: number;
  #packets = 0;
  // Of the newest packet.
  #sequence = 0;
  #packetFrames = 0;
  #transit = 0;
  /** The sequences that were missing at their turn and have not come since, oldest first. */
  readonly #losses: number[] = [];
  // Of the last packet with FEC data.
  #fecFrames = 0;
  #fecSequence = Number.NEGATIVE_INFINITY;

  constructor(leastWait: number) {
    this.#leastWait = leastWait;
  }

  /** How long the fastest packets should wait before their first frame is read. */
  get wait(): number {
    const forJitter = Math.max(LEAST_WAIT, this.#estimator.jitter + MARGIN);
    const forDoubt = this.#packets < STRANGER_PACKETS ? STRANGER_MARGIN : 0;
    return Math.max(this.#leastWait, forJitter + forDoubt + (this.#isFecWorthWaitingFor() ? this.#fecFrames : 0));
  }

  /** Never too little for the newest packet, which is the first to show that the route has become slower. */
  get delay(): number {
    return this.#packetFrames + Math.max(this.#estimator.base + this.wait, this.#transit + LEAST_WAIT);
  }

  noteArrival(packet: PlacedPacket<unknown>): void {
    const transit = packet.arrival - packet.position - packet.frames;
    this.#estimator.note(transit, packet.arrival, packet.opens);
    this.#packets++;
    if (!packet.newest) {
      const index = this.#losses.indexOf(packet.sequence);
      if (index >= 0) this.#losses.splice(index, 1);
      return;
    }
    this.#sequence = packet.sequence;
    this.#packetFrames = packet.frames;
    this.#transit = transit;
    const fecFrames = recoverableFrames(packet.opus);
    if (fecFrames === 0) return;
    this.#fecFrames = fecFrames;
    this.#fecSequence = packet.sequence;
  }

  noteLoss(sequence: number): void {
    if (!this.#losses.includes(sequence) && this.#losses.push(sequence) > REMEMBERED_LOSSES) this.#losses.shift();
  }

  /** FEC data comes with the packet after the lost one, so using it takes that much more delay. */
  #isFecWorthWaitingFor(): boolean {
    const age = (sequence = Number.NEGATIVE_INFINITY): number => this.#sequence - sequence;
    if (age(this.#fecSequence) > REPEATED_LOSS_PACKETS) return false;
    return age(this.#losses.at(-1)) < LONE_LOSS_PACKETS || age(this.#losses.at(-2)) < REPEATED_LOSS_PACKETS;
  }
}
