import type { Pipe, PipeEnd } from "../../../platform/addon.ts";
import type { OpusLibrary } from "../../codec/library.ts";
import type { Connection, ConnectionEvents, ConnectionOptions } from "../../link/connection-types.ts";
import type { SpeechLibraries } from "../../send/libraries.ts";
import type { Tell } from "../messages.ts";
import { STAGES, STALL_MILLISECONDS, type Stage } from "../stats.ts";

/** Times the voip thread's stages, and counts its stalls and the render thread's. */
export class Profile {
  readonly stageSeconds = Object.fromEntries(STAGES.map((stage) => [stage, 0])) as Record<Stage, number>;
  readonly stalls = { voip: 0, render: 0 };
  readonly #traces: boolean;
  #tickedAt = performance.now();
  /** Milliseconds that this thread has been awake since the mixer last rendered, once it has begun to. */
  #unrendered: number | undefined;

  constructor(traces: boolean) {
    this.#traces = traces;
  }

  /** Pass `performance.now()` from before the stage. */
  endStage(stage: Stage, start: number): void {
    const end = performance.now();
    this.stageSeconds[stage] += (end - start) / 1000;
    if (this.#traces) performance.measure(`Tutti voip: ${stage}`, { start, end });
  }

  noteRender(): void {
    this.#unrendered = 0;
  }

  /** From a timer that is due every `interval` milliseconds. */
  tick(interval: number): void {
    const now = performance.now();
    if (now - this.#tickedAt >= interval + STALL_MILLISECONDS) this.stalls.voip++;
    this.#tickedAt = now;
    // A profiler has seen the measures by now, and they would pile up.
    if (this.#traces) performance.clearMeasures();
    if (this.#unrendered === undefined) return;
    if (this.#unrendered >= STALL_MILLISECONDS) {
      this.stalls.render++;
      this.#unrendered = undefined;
    } else {
      this.#unrendered += interval;
    }
  }

  /** The thread has been held up on purpose. */
  forgive(): void {
    this.#tickedAt = performance.now();
  }
}

/** What the thread's entry supplies, for Node or a browser. */
export interface Environment {
  readonly opus: OpusLibrary;
  readonly libraries: SpeechLibraries;
  readonly tell: Tell;
  openConnection(options: ConnectionOptions, events: ConnectionEvents): Connection;
  openPipe(end: PipeEnd): Pipe;
  /** Calls `run` once the orders that the game has given so far have been read. Calls keep their order. */
  afterOrders(run: () => void): void;
}

/** What the parts of a running voip thread share. */
export interface ThreadContext extends Environment {
  readonly profile: Profile;
  /** Keeps the stall of loading a library from counting as one that may come again. */
  whileLoading(loading: Promise<void>): Promise<void>;
}

/** Gathers audio for the game thread, so that it goes in one message with each report. */
export class AudioBatch {
  #samples = new Float32Array(4096);
  #length = 0;

  readonly add = (samples: Float32Array): void => {
    const length = this.#length + samples.length;
    if (length > this.#samples.length) {
      const larger = new Float32Array(2 * length);
      larger.set(this.#samples);
      this.#samples = larger;
    }
    this.#samples.set(samples, this.#length);
    this.#length = length;
  };

  /** `undefined` if it is empty. */
  take(): Float32Array | undefined {
    const samples = this.#length > 0 ? this.#samples.slice(0, this.#length) : undefined;
    this.#length = 0;
    return samples;
  }
}
