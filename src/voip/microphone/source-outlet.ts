import { Pipe, QueueWriter, type QueueWriterHandle, StreamResampler } from "../../platform/addon.ts";
import type { Outlet } from "./outlet.ts";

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
