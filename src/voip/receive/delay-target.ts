import { recoverableFrames } from "../codec/packet.ts";
import { MS, type PlacedPacket } from "./packets.ts";

/** The arrivals of a short stretch of time. A burst counts once, however many packets it held up. */
interface Period {
  start: number;
  /** The least and the greatest transit. */
  floor: number;
  peak: number;
  /** The network's own transit at the time: the highest that the base has been with this period in its window. */
  base: number;
  /** Set in a spurt's opening period, where pre-roll makes `peak` meaningless: the most that a packet was late. */
  openingLateness: number | undefined;
}

const PERIOD = 200 * MS;
/** About 15 s of talk, so bursts up to 7 s apart count as recurring. Pauses make it forget nothing. */
const REMEMBERED_PERIODS = 75;
/** The base follows drift and changes of route within this many. */
const BASE_PERIODS = 8;
/** With fewer periods than this, there has been no time for anything to recur. */
const YOUNG_PERIODS = 5;
/** A few packets seldom show the whole spread, so it is widened by this over their count. */
const DOUBT_PACKETS = 8;
/** A short delay that is rare costs less to conceal than to wait for. It must add up to this, or recur this often. */
const WORTH_WAITING = 100 * MS;
const MOST_RECURRENCES = 5;
/** Waiting out a longer stall would spoil a conversation more than the stall does. */
const MOST_JITTER = 500 * MS;

/**
 * Learns how a talker's packets travel. A transit is a packet's arrival less the position of its end: the two clocks
 * are unrelated, so only differences between transits mean anything.
 */
export class JitterEstimator {
  /** The transit of the fastest recent packets. */
  base = 0;
  /** How much later than that packets keep coming. What happened only once is left out. */
  jitter = 0;
  readonly #periods: Period[] = [];
  /** How many of the last periods make up the base. */
  #window = 0;
  #packets = 0;
  #previousTransit = 0;

  /** `opens` says that the packet is the first of a talk spurt to arrive. */
  note(transit: number, arrival: number, opens: boolean): void {
    let period = this.#periods.at(-1);
    if (!period || opens || arrival - period.start >= PERIOD) period = this.#beginPeriod(transit, arrival, opens);
    period.floor = Math.min(period.floor, transit);
    this.base = Math.min(this.base, transit);

    if (period.openingLateness !== undefined) {
      // Pre-roll is old when it is sent. No packet was held up for longer than the spurt has been arriving.
      const lateness = Math.min(transit - this.base, arrival - period.start);
      period.openingLateness = Math.max(period.openingLateness, lateness);
    } else if (transit >= this.#previousTransit) {
      // Behind a packet that was held up come others that are each less late. They are the same event.
      period.peak = Math.max(period.peak, transit);
    }
    this.#previousTransit = transit;
    this.#packets++;
    this.jitter = Math.min(MOST_JITTER, this.#recurringLateness() * (1 + DOUBT_PACKETS / this.#packets));
  }

  #beginPeriod(transit: number, arrival: number, opens: boolean): Period {
    const periods = this.#periods;
    // Over a pause the clocks may have drifted, or the sender's may have stood still.
    const isBaseLost = opens && transit - this.base > this.jitter;
    if (isBaseLost || this.#window === BASE_PERIODS) {
      for (const period of periods.slice(periods.length - this.#window)) period.base = Math.max(period.base, this.base);
    }
    this.#window = isBaseLost ? 1 : Math.min(this.#window + 1, BASE_PERIODS);

    const lowest = Number.NEGATIVE_INFINITY;
    const period = {
      start: arrival,
      floor: transit,
      peak: lowest,
      base: lowest,
      openingLateness: opens ? 0 : undefined,
    };
    if (periods.push(period) > REMEMBERED_PERIODS) periods.shift();
    this.base = Math.min(...periods.slice(-this.#window).map(({ floor }) => floor));
    return period;
  }

  /** The greatest lateness that enough periods have reached. Neighbours don't count, since one event can lie across both. */
  #recurringLateness(): number {
    const periods = this.#periods;
    const latenesses = periods.map((period, index) => {
      const base = index < periods.length - this.#window ? period.base : Math.max(period.base, this.base);
      const lateness = period.openingLateness ?? period.peak - base;
      return lateness > MOST_JITTER ? 0 : Math.max(0, lateness);
    });
    if (periods.length < YOUNG_PERIODS) return Math.max(...latenesses);
    const mostNeeded = Math.min(MOST_RECURRENCES, Math.floor(periods.length / YOUNG_PERIODS));
    for (let count = 1; ; count++) {
      const worst = Math.max(...latenesses);
      if (count >= 2 && (count >= mostNeeded || count * worst >= WORTH_WAITING)) return worst;
      const index = latenesses.indexOf(worst);
      latenesses.fill(0, Math.max(0, index - 1), index + 2);
    }
  }
}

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
  /** Added to the wait, against lateness that is expected and has not been seen. */
  margin = 0;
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
    const forFec = this.#isFecWorthWaitingFor() ? this.#fecFrames : 0;
    return Math.max(this.#leastWait, forJitter + forDoubt + forFec + this.margin);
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
