import type { HostClock } from "../kernels/cost-meter.ts";
import type { Peer } from "../kernels/workspace.ts";
import { type Batch, BatchWriter } from "../protocol/batch.ts";
import type { RenderConfig } from "../protocol/limits.ts";
import { Pipe, type PipeEnd, type PortPoller } from "../protocol/pipe.ts";
import { Report, Status } from "../protocol/reports.ts";
import { Renderer } from "../render/renderer.ts";

export interface SessionOptions {
  readonly config: RenderConfig;
  /** For finding what an overload is due to. */
  readonly clock: HostClock;
  /** Where the renderer keeps its figures, if the game is to read them in place. */
  readonly status?: Float64Array;
  readonly pollPort?: PortPoller | undefined;
  /** Given on a thread that returns to its event loop. Batches are then applied as they arrive, and this is called after each. */
  readonly onBatch?: () => void;
  /** Takes what is thrown while such a batch is applied, on a thread where nothing else would. */
  readonly onError?: (thrown: unknown) => void;
}

/** A renderer with its pipes to the game, the stream thread and queue writers. Every host runs one on its render thread. */
export class RenderSession {
  readonly renderer: Renderer;
  readonly #options: SessionOptions;
  #game: Pipe | undefined;
  #lines: { pipe: Pipe; outbox: BatchWriter }[] = [];

  constructor(options: SessionOptions) {
    this.#options = options;
    this.renderer = new Renderer(
      options.config,
      (end) => this.#connect(end, new BatchWriter()),
      options.clock,
      options.status,
    );
  }

  /** Without this, the host hands commands to the renderer and takes its reports itself. */
  connectGame(end: PipeEnd): void {
    this.#connect(end, this.renderer.reports);
    this.#game = this.#lines.at(-1)?.pipe;
  }

  /** Blocks until the game has sent a batch, or the time is up. */
  waitForGame(milliseconds: number): void {
    this.#game?.wait(milliseconds);
  }

  /** Applies the batches that have arrived. */
  poll(): void {
    this.renderer.status[Status.Turns]++;
    for (let i = 0; i < this.#lines.length; i++) this.#lines[i].pipe.poll(this.#apply);
  }

  /** Sends what the renderer has to say, and returns whether there was anything. Taps' reports wait until they are due. */
  ship(): boolean {
    let shipped = false;
    for (let i = 0; i < this.#lines.length; i++) {
      const { pipe, outbox } = this.#lines[i];
      if (outbox.length === 0 || (outbox === this.renderer.reports && !this.renderer.reportsAreDue)) continue;
      pipe.send(outbox);
      shipped = true;
    }
    return shipped;
  }

  /** In Node, whether waiting for a batch keeps the process alive. */
  keepAlive(keep: boolean): void {
    for (const { pipe } of this.#lines) pipe.keepAlive(keep);
  }

  close(): void {
    for (const { pipe, outbox } of this.#lines.splice(0)) {
      Report.HangUp.add(outbox);
      pipe.send(outbox);
      pipe.close();
    }
  }

  readonly #apply = (batch: Batch): void => this.renderer.apply(batch);

  #connect(end: PipeEnd, outbox: BatchWriter): Peer {
    const { pollPort, onBatch, onError } = this.#options;
    const pipe = new Pipe(end, pollPort);
    this.#lines.push({ pipe, outbox });
    if (onBatch) {
      pipe.listen((batch) => {
        try {
          this.#apply(batch);
          onBatch();
        } catch (thrown) {
          if (!onError) throw thrown;
          onError(thrown);
        }
      });
    }
    const close = (): void => {
      this.#lines = this.#lines.filter((line) => line.pipe !== pipe);
      pipe.send(outbox);
      pipe.close();
    };
    return { outbox, close };
  }
}
