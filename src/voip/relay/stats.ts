import type { GatewayCounters } from "../link/gateway-types.ts";
import type { RoutingCounters } from "./core/router.ts";

/** A stall is a time of over 50 ms in which a thread could not run its timers. */
export interface ThreadStats {
  stalls: number;
  longestStallSeconds: number;
}

/** The parts of the relay thread's work that are timed. Receiving and decrypting make up most of the rest. */
export type Stage = "commands" | "route" | "send" | "presence";

/** A relay's dealings with the others. Totals since it started, unless they say otherwise. */
export interface ClusterStats {
  /** Whether it has a NATS server, now. */
  connected: boolean;
  /** Times that it has got one back. */
  reconnects: number;
  /** The other relays that it hears, now. */
  peers: number;
  /** Their players, now. */
  guests: number;
  /** To cells, channels and rooms, now. */
  subscriptions: number;
  framesOut: number;
  framesIn: number;
  /** Of talkers whom it did not yet, or no longer, know to be where the frame said. */
  strayFrames: number;
  /** Messages that it could not read. */
  junk: number;
  /** Times that it has fetched from another relay what it had missed. */
  catchUps: number;
  bytesIn: number;
  bytesOut: number;
}

/** Totals since the relay started, unless they say otherwise. */
export interface RelayStats extends RoutingCounters, GatewayCounters {
  uptimeSeconds: number;
  /** Those that the game has named and not removed, now. */
  players: number;
  /** Now. */
  connected: number;
  /** Now. */
  speaking: number;
  /** Those with somebody in them, now. */
  rooms: number;
  /** `deliveries` over `framesRelayed`. */
  recipientsPerFrame: number;
  /** The longest that a frame now waits for its bundle. It is 0 while the relay is idle. */
  bundleSeconds: number;
  /** Spent by the relay's thread on anything but waiting. */
  busySeconds: number;
  stageSeconds: Record<Stage, number>;
  /** The relay thread's JavaScript heap in use, now. */
  heapBytes: number;
  /** Only in a cluster. */
  cluster?: ClusterStats;
  /** "game" is the thread that asks. "recorder" is there once something has been recorded. */
  threads: { relay: ThreadStats; game?: ThreadStats; recorder?: ThreadStats };
}

/** Milliseconds. */
const STALL = 50;

/** How often a thread with no timer of its own is looked at, in milliseconds. */
const WATCH_INTERVAL = 50;

export class StallMeter {
  readonly stats: ThreadStats = { stalls: 0, longestStallSeconds: 0 };

  /** Takes how many milliseconds late a timer ran. Returns whether that was a stall. */
  record(lateness: number): boolean {
    if (lateness <= STALL) return false;
    this.stats.stalls++;
    this.stats.longestStallSeconds = Math.max(this.stats.longestStallSeconds, lateness / 1000);
    return true;
  }

  /** Watches the calling thread, without keeping it alive. `check` counts a stall that has only just ended. */
  watch(onStall?: () => void): { check(): void; stop(): void } {
    let last = performance.now();
    const check = (): void => {
      const now = performance.now();
      if (this.record(now - last - WATCH_INTERVAL)) onStall?.();
      last = now;
    };
    const timer = setInterval(check, WATCH_INTERVAL).unref();
    return { check, stop: () => clearInterval(timer) };
  }
}
