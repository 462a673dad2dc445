import { VOIP_RATE } from "../../codec/library.ts";
import { type Placed, Timeline } from "../../recording/timeline.ts";
import type { Batch, FedFrame } from "./feed.ts";

export type PlacedFrame = FedFrame & Placed;

/** Where a feed's frames end up. It runs on the recorder's thread, and may block it. */
export interface Sink {
  write(frame: PlacedFrame): void | Promise<void>;
  /** After each batch. `now` is in samples since the feed began. */
  flush(now: number): void;
  /** Gives what the game's `stop` resolves with. */
  finish(): unknown;
}

/** One recording or listening: all talkers of a feed, on one clock. */
export class Recording {
  readonly #sink: Sink;
  readonly #timelines = new Map<string, Timeline<FedFrame>>();
  /** Those that hold a frame, so that a batch costs nothing for players who are quiet or long gone. */
  readonly #waiting = new Set<Timeline<FedFrame>>();
  readonly #placed: PlacedFrame[] = [];
  /** In milliseconds since 1970. */
  #startTime: number | undefined;

  constructor(sink: Sink) {
    this.#sink = sink;
  }

  async add({ time, frames }: Batch): Promise<void> {
    this.#startTime ??= time;
    const now = ((time - this.#startTime) * VOIP_RATE) / 1000;
    for (const fed of frames) {
      const timeline = this.#timelines.get(fed.player) ?? new Timeline<FedFrame>((frame) => this.#placed.push(frame));
      this.#timelines.set(fed.player, timeline);
      this.#waiting.add(timeline);
      timeline.push(fed, now);
    }
    for (const timeline of this.#waiting) if (timeline.advance(now)) this.#waiting.delete(timeline);
    await this.#write();
    this.#sink.flush(now);
  }

  /** The feed has broken or ended. A relay that has restarted gives its talkers' numbers to others. */
  async interrupt(): Promise<void> {
    for (const timeline of this.#timelines.values()) timeline.restart();
    await this.#write();
  }

  async finish(): Promise<unknown> {
    await this.interrupt();
    return this.#sink.finish();
  }

  async #write(): Promise<void> {
    for (const frame of this.#placed.splice(0)) await this.#sink.write(frame);
  }
}
