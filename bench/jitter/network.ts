import { Random } from "../../src/dsp/random.ts";

/** Gives the seconds that a packet sent at `time` is on its way, or nothing if it is lost. */
export type Network = (time: number, index: number) => number | undefined;

export interface Conditions {
  /** Each packet is delayed by up to this many seconds, uniformly and on its own, so packets overtake each other. */
  jitter?: number;
  /** The chance that a packet is lost. */
  loss?: number;
  /** Whatever is sent during one of these arrives at its end. */
  stalls?: readonly { at: number; seconds: number }[];
}

export function network({ jitter = 0, loss = 0, stalls = [] }: Conditions, seed = 1): Network {
  const random = new Random();
  random.seed(seed);
  return (time) => {
    const [isLost, delay] = [random.next() < loss, random.next() * jitter];
    const stall = stalls.find(({ at, seconds }) => time >= at && time < at + seconds);
    return isLost ? undefined : delay + (stall ? stall.at + stall.seconds - time : 0);
  };
}
