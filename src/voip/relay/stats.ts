import type { DropCounters, GatewayCounters } from "../link/connection-types.ts";
import type { RoutingCounters } from "./routing/forwarder.ts";

/** A stall is a time of over 50 ms in which a thread could not run its timers. */
export interface ThreadStats {
  readonly stalls: number;
  /** In seconds. */
  readonly longestStall: number;
}

/** The parts of the relay thread's work that are timed. Receiving and decrypting make up most of the rest. */
export type Stage = "commands" | "route" | "send" | "presence";

/** A relay's dealings with the others. Totals since it started, unless they say otherwise. */
export interface ClusterStats {
  /** Whether it has a NATS server, now. */
  readonly connected: boolean;
  /** Times that it has got one back. */
  readonly reconnects: number;
  /** The other relays that it hears, now. */
  readonly peers: number;
  /** Their players, now. */
  readonly guests: number;
  /** @internal To cells, channels and rooms, now. */
  readonly subscriptions: number;
  readonly framesOut: number;
  readonly framesIn: number;
  /** @internal Of talkers whom it did not yet, or no longer, know to be where the frame said. */
  readonly strayFrames: number;
  /** @internal Messages that it could not read. */
  readonly junk: number;
  /** @internal Times that it has fetched from another relay what it had missed. */
  readonly catchUps: number;
  readonly bytesIn: number;
  readonly bytesOut: number;
}

/** Totals since the relay started, unless they say otherwise. A frame is one packet of speech. */
export interface RelayStats extends Readonly<RoutingCounters>, Readonly<GatewayCounters> {
  /** In seconds. */
  readonly uptime: number;
  /** Packets that were dropped on arrival, by reason. */
  readonly dropped: Readonly<DropCounters>;
  /** Those that the game has named and not removed, now. */
  readonly players: number;
  /** Now. */
  readonly connected: number;
  /** Now. */
  readonly speaking: number;
  /** Those with somebody in them, now. */
  readonly rooms: number;
  /** `deliveries` over `framesRelayed`. */
  readonly recipientsPerFrame: number;
  /** @internal The longest that a frame now waits for its bundle. It is 0 while the relay is idle. */
  readonly bundleSeconds: number;
  /** Spent by the relay's thread on anything but waiting. */
  readonly busySeconds: number;
  /** The share of their `maxTalkers` that listeners get, now: 1, or down to 0.25 while the relay is overloaded. */
  readonly talkerShare: number;
  /** @internal */
  readonly stageSeconds: Record<Stage, number>;
  /** The relay thread's JavaScript heap in use, now. */
  readonly heapBytes: number;
  /** Only in a cluster. */
  readonly cluster?: ClusterStats;
  /** "game" is the thread that asks. "recorder" is there once something has been recorded. */
  readonly threads: { readonly relay: ThreadStats; readonly game?: ThreadStats; readonly recorder?: ThreadStats };
}

/** Milliseconds. */
const STALL = 50;

/** How often a thread with no timer of its own is looked at, in milliseconds. */
const WATCH_INTERVAL = 50;

export class StallMeter {
  readonly stats = { stalls: 0, longestStall: 0 };

  /** Takes how many milliseconds late a timer ran. Returns whether that was a stall. */
  record(lateness: number): boolean {
    if (lateness <= STALL) return false;
    this.stats.stalls++;
    this.stats.longestStall = Math.max(this.stats.longestStall, lateness / 1000);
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
