import {
  BatchWriter,
  Pipe,
  type PipeEnd,
  QueueWriter,
  type QueueWriterHandle,
  records,
  StreamResampler,
} from "../../platform/addon.ts";
import { ReaderRecord } from "./reader.ts";

/** Capture thread. Where the audio for one reader or source goes. */
export interface Outlet {
  /** Whether its other end has gone. */
  readonly closed: boolean;
  /** A new stream begins. The rate is in hertz. */
  start(sampleRate: number): void;
  write(samples: Float32Array, deliveredAt: number): void;
  close(): void;
}

export interface DropCounts {
  queueOverflows: number;
  droppedFrames: number;
}

/** Capture thread. It bounds a reader's queue by sending no more than the reader has made room for. */
export class ReaderOutlet implements Outlet {
  closed = false;
  readonly #pipe: Pipe;
  readonly #batch = new BatchWriter();
  readonly #maxSeconds: number;
  readonly #counts: DropCounts;
  #maxFrames = 0;
  #framesSent = 0;
  #framesTaken = 0;
  #lostFrames = 0;

  constructor(end: PipeEnd, maxSeconds: number, counts: DropCounts) {
    this.#maxSeconds = maxSeconds;
    this.#counts = counts;
    this.#pipe = new Pipe(end);
    this.#pipe.listen(this.#receive);
    // Node closes the ports of a thread that ends.
    (end.port as unknown as EventTarget).addEventListener("close", () => this.close());
  }

  start(sampleRate: number): void {
    this.#maxFrames = Math.round(this.#maxSeconds * sampleRate);
    this.#framesTaken = this.#framesSent;
    this.#lostFrames = 0;
    ReaderRecord.Start.write(this.#batch, { sampleRate });
    this.#pipe.send(this.#batch);
  }

  write(samples: Float32Array, deliveredAt: number): void {
    // After a stall, a backlog arrives with no turn of the event loop in between.
    this.#pipe.poll(this.#receive);
    if (this.closed) return;
    if (this.#framesSent + samples.length - this.#framesTaken > this.#maxFrames) {
      if (this.#lostFrames === 0) this.#counts.queueOverflows++;
      this.#counts.droppedFrames += samples.length;
      this.#lostFrames += samples.length;
      return;
    }
    ReaderRecord.Samples.write(this.#batch, { deliveredAt, lostFrames: this.#lostFrames, samples: [samples] });
    this.#pipe.send(this.#batch);
    this.#framesSent += samples.length;
    this.#lostFrames = 0;
  }

  close(): void {
    if (this.closed) return;
    this.closed = true;
    ReaderRecord.Close.add(this.#batch);
    this.#pipe.send(this.#batch);
    this.#pipe.close();
  }

  readonly #receive = new records.RecordReader(ReaderRecord, {
    Taken: ({ frames }) => {
      this.#framesTaken = Math.max(this.#framesTaken, frames);
    },
    Close: () => this.close(),
  }).read;
}

/** Capture thread. Feeds a mixer's live queue, whose rate stays the same when the device changes. */
export class SourceOutlet implements Outlet {
  readonly #writer: QueueWriter;
  #resampler: StreamResampler | undefined;

  constructor(handle: QueueWriterHandle) {
    this.#writer = new QueueWriter(handle, (end) => new Pipe(end));
  }

  get closed(): boolean {
    return this.#writer.closed;
  }

  start(sampleRate: number): void {
    this.#resampler = new StreamResampler(sampleRate, this.#writer.sampleRate);
  }

  write(samples: Float32Array): void {
    if (this.#resampler) void this.#writer.write([this.#resampler.process(samples)]);
  }

  close(): void {
    this.#writer.end();
  }
}
