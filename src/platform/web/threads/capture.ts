import { BatchWriter } from "../../../protocol/batch.ts";
import { Command } from "../../../protocol/commands.ts";
import { Pipe } from "../../../protocol/pipe.ts";
import { RecordReader } from "../../../protocol/records.ts";
import { Report } from "../../../protocol/reports.ts";
import { CAPTURE_PROCESSOR, type CaptureSetup } from "../messages.ts";

/** Writes its input to a live queue, so that any Web Audio node can be one of the mixer's sources. */
class CaptureProcessor extends AudioWorkletProcessor {
  readonly #batch = new BatchWriter();
  #write: ((samples: Float32Array[]) => void) | undefined;
  #closed = false;

  constructor() {
    super();
    this.port.onmessage = ({ data: { end, group, queue } }: MessageEvent<CaptureSetup>) => {
      const pipe = new Pipe(end);
      const HangUp = (): void => {
        this.#closed = true;
        pipe.close();
      };
      pipe.listen(new RecordReader(Report, { HangUp }).read);
      this.#write = (samples) => {
        Command.QueueSamples.write(this.#batch, { group, queue, samples });
        pipe.send(this.#batch);
      };
    };
  }

  process([input]: Float32Array[][]): boolean {
    // An input with nothing playing into it has no channels.
    if (input.length > 0 && !this.#closed) this.#write?.(input);
    return !this.#closed;
  }
}

registerProcessor(CAPTURE_PROCESSOR, CaptureProcessor);
