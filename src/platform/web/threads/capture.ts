import { addSamples, BatchWriter, forEachRecord } from "../../../protocol/batch.ts";
import { Command } from "../../../protocol/commands.ts";
import { Request } from "../../../protocol/events.ts";
import { Pipe } from "../../../protocol/pipe.ts";
import { CAPTURE_PROCESSOR, type CaptureSetup } from "../messages.ts";

/** Writes its input to a live queue, so that any Web Audio node can be one of the mixer's sources. */
class CaptureProcessor extends AudioWorkletProcessor {
  readonly #batch = new BatchWriter();
  #pipe: Pipe | undefined;
  #feed = 0;
  #closed = false;

  constructor() {
    super();
    this.port.onmessage = ({ data: { queue, feed } }: MessageEvent<CaptureSetup>) => {
      const pipe = new Pipe(queue);
      this.#pipe = pipe;
      this.#feed = feed;
      pipe.listen((batch) =>
        forEachRecord(batch, (code) => {
          if (code === Request.More) return;
          this.#closed = true;
          pipe.close();
        }),
      );
    };
  }

  process([input]: Float32Array[][]): boolean {
    // An input with nothing playing into it has no channels.
    if (this.#pipe && input.length > 0 && !this.#closed) {
      addSamples(this.#batch, Command.FeedSamples, this.#feed, input, 0, input[0].length);
      this.#pipe.send(this.#batch);
    }
    return !this.#closed;
  }
}

registerProcessor(CAPTURE_PROCESSOR, CaptureProcessor);
