import type { Pipe, PipeEnd } from "../../../platform/addon.ts";
import type { Remote, ThreadChannel } from "../../channel.ts";
import type { OpusLibrary } from "../../codec/library.ts";
import type { Connection } from "../../link/client/connection.ts";
import type { ConnectionEvents, ConnectionOptions } from "../../link/connection-types.ts";
import type { SpeechLibraries } from "../../send/libraries.ts";
import type { ChatNews } from "../messages.ts";
import { STALL_MILLISECONDS } from "../stats.ts";

/** Marks the voip thread's stages for a profiler, and counts its stalls and the render thread's. */
export class Profile {
  readonly stalls = { voip: 0, render: 0 };
  readonly #traces: boolean;
  #tickedAt = performance.now();
  /** Milliseconds that this thread has been awake since the mixer last rendered, once it has begun to. */
  #unrendered: number | undefined;

  constructor(traces: boolean) {
    this.#traces = traces;
  }

  /** Pass `performance.now()` from before the stage. */
  endStage(stage: "capture" | "reference" | "receive" | "playout", start: number): void {
    if (this.#traces) performance.measure(`Tutti voip: ${stage}`, { start });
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
  readonly channel: ThreadChannel;
  readonly libraries: SpeechLibraries;
  loadOpus(): Promise<OpusLibrary>;
  openConnection(options: ConnectionOptions, events: ConnectionEvents): Connection;
  openPipe(end: PipeEnd): Pipe;
  /** Calls `run` in a later task, when the calls that the game has made so far have been carried out. */
  afterCalls(run: () => void): void;
}

/** What the parts of a running voip thread share. */
export interface ThreadContext extends Environment {
  readonly opus: OpusLibrary;
  readonly game: Remote<ChatNews>;
  readonly profile: Profile;
  /** Keeps the stall of loading a library from counting as one that may come again. */
  whileLoading(loading: Promise<void>): Promise<void>;
}
