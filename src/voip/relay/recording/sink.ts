import type { PlacedFrame } from "./timeline.ts";

/** Where a feed's frames end up. It runs on the recorder's thread, and may block it. */
export interface Sink {
  write(frame: PlacedFrame): void | Promise<void>;
  /** After each batch. `now` is in samples since the feed began. */
  flush(now: number): void;
  /** Gives what the game's `stop` resolves with. */
  finish(): unknown;
}
