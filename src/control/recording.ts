import type { AudioBuffer } from "./audio-buffer.ts";
import { checkNumber, checkOptions } from "./check.ts";
import type { ParamRow } from "./param.ts";
import { PieceQueue } from "./piece-queue.ts";
import type { TapHandle, Taps } from "./taps.ts";

/** For a submix's `record`. */
export interface RecordOptions {
  /** Keeps only this many of the newest seconds, as for a replay. By default everything is kept. */
  lastSeconds?: number;
}

/** A recording in memory. */
export class Recording {
  readonly #taps: Taps;
  readonly #submix: ParamRow;
  readonly #pieces: PieceQueue;
  /** Each stretch between pauses has a tap of its own. This is the latest. */
  #tap: TapHandle;
  #paused = false;
  #result: Promise<AudioBuffer> | undefined;

  /** @internal */
  constructor(taps: Taps, submix: ParamRow, options: RecordOptions) {
    const { lastSeconds } = checkOptions("record's options", options, ["lastSeconds"]);
    const seconds = lastSeconds === undefined ? Infinity : checkNumber("lastSeconds", lastSeconds, 0.001);
    this.#taps = taps;
    this.#submix = submix;
    this.#pieces = new PieceQueue(Math.round(seconds * taps.link.sampleRate));
    this.#tap = this.#open();
  }

  get paused(): boolean {
    return this.#paused;
  }

  /** Leaves out what sounds until `resume`. */
  pause(): void {
    this.#paused = true;
    this.#tap.close();
  }

  /** Goes on after `pause`, with a plain cut. */
  resume(): void {
    if (!this.#paused || this.#result) return;
    this.#paused = false;
    // The tap of a submix that is gone would close at once, ahead of the frames that are still on their way.
    if (this.#submix.owned && !this.#taps.link.closed) this.#tap = this.#open();
  }

  /** Resolves with a copy of what it holds up to this call, and records on. */
  snapshot(): Promise<AudioBuffer> {
    if (this.#result) return this.#result;
    const wasPaused = this.#paused;
    this.pause();
    const copy = this.#joinWhenClosed();
    // Both commands take effect between the same two blocks, so there is no gap.
    if (!wasPaused) this.resume();
    return copy;
  }

  /** Resolves with all that was recorded, also after the mixer has closed. */
  stop(): Promise<AudioBuffer> {
    this.#tap.close();
    this.#result ??= this.#joinWhenClosed().finally(() => this.#pieces.clear());
    return this.#result;
  }

  #open(): TapHandle {
    return this.#taps.openSamples(this.#submix, (piece) => this.#pieces.push(piece));
  }

  #joinWhenClosed(): Promise<AudioBuffer> {
    const { sampleRate, channels } = this.#taps.link.host.config;
    const join = async (): Promise<AudioBuffer> => this.#pieces.join(sampleRate, channels);
    return new Promise((resolve) => this.#tap.whenClosed(() => resolve(join())));
  }
}
