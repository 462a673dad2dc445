import { TuttiError } from "../protocol/errors.ts";

const CHECK_MILLISECONDS = 100;
/** Checks in a row that may find no sign of life. A module may compile, or fill tables, for much longer than a block. */
const PATIENCE = { rendering: 15, loading: 100 };

/**
 * Game thread. Notices that a user's code keeps the render thread from ever returning. It counts its own checks and not
 * time, so a machine that has slept, or a game that has stalled, costs one check.
 */
export class Watchdog {
  readonly #readPulse: () => number;
  readonly #onStuck: (error: TuttiError) => void;
  #timer: ReturnType<typeof setInterval> | undefined;
  #isStopped = false;
  #pulse = Number.NaN;
  #misses = 0;
  #pulseBeforeLoading: number | undefined;

  /** The pulse must keep changing while the thread is free, whether or not the device asks for sound. */
  constructor(readPulse: () => number, onStuck: (error: TuttiError) => void) {
    this.#readPulse = readPulse;
    this.#onStuck = onStuck;
  }

  /** Loads a user's module, and watches from then on. Before the first there is no such code to suspect. */
  async admit<T>(load: () => Promise<T>): Promise<T> {
    if (!this.#isStopped) this.#timer ??= setInterval(() => this.#check(), CHECK_MILLISECONDS);
    this.#pulseBeforeLoading = this.#readPulse();
    try {
      return await load();
    } finally {
      this.#pulseBeforeLoading = undefined;
    }
  }

  stop(): void {
    this.#isStopped = true;
    clearInterval(this.#timer);
  }

  #check(): void {
    const pulse = this.#readPulse();
    this.#misses = pulse === this.#pulse ? this.#misses + 1 : 0;
    this.#pulse = pulse;
    // A thread that was stuck already has not begun on the module.
    const isLoading = pulse !== (this.#pulseBeforeLoading ?? pulse);
    if (this.#misses < (isLoading ? PATIENCE.loading : PATIENCE.rendering)) return;
    this.stop();
    const culprit = isLoading ? "the module that was being added" : "an effect, source or spatializer of your own";
    this.#onStuck(
      new TuttiError("render-failed", `The render thread is stuck. Look for an endless loop in ${culprit}.`),
    );
  }
}
