import type { Writable } from "node:stream";
import { MessageChannel, type MessagePort } from "node:worker_threads";
import { checkBoolean, checkChoice, checkOptions, wrong } from "../../../control/check.ts";
import type { PcmOutput } from "../../../control/output-node.ts";
import type { RenderConfig } from "../../../protocol/config.ts";
import { SAMPLE_BYTES, SAMPLE_FORMATS } from "../../../protocol/sample-format.ts";
import { type PcmOptions, ReaderState } from "../adapters/pcm.ts";
import { pollPort } from "../workers.ts";

/** Seconds that may wait for a slow reader. Beyond them audio is dropped, so that memory stays bounded. */
const BACKLOG_SECONDS = 5;

/** The game thread's end of the PCM output. It only passes bytes on, so a blocked game delays them and loses none. */
export class PcmOutlet {
  /** For the adapter. Its port must be transferred. */
  readonly options: PcmOptions;
  readonly #stream: Writable;
  readonly #port: MessagePort;
  readonly #ends: boolean;
  readonly #backlogBytes: number;
  /** Bytes that the stream has not passed on yet. */
  #waitingBytes = 0;

  constructor(output: PcmOutput, { sampleRate, channels }: RenderConfig) {
    const stream = checkOptions("output", output, ["type", "stream", "format", "end"]).stream as Writable;
    const { format = "float32", end = stream !== process.stdout } = output;
    if (typeof stream?.write !== "function" || typeof stream.on !== "function" || !stream.writable) {
      throw wrong("output.stream", "an open Writable", stream);
    }
    checkChoice("output.format", format, SAMPLE_FORMATS);
    this.#ends = checkBoolean("output.end", end);
    this.#stream = stream;
    this.#backlogBytes = BACKLOG_SECONDS * sampleRate * channels * SAMPLE_BYTES[format];
    const { port1, port2 } = new MessageChannel();
    this.#port = port1;
    this.options = { port: port2, format, reader: new Int32Array(new SharedArrayBuffer(4)) };
    port1.on("message", this.#write);
    // Without a listener, a reader that quits would end the game with EPIPE.
    stream.on("error", this.#onGone);
  }

  close(): void {
    for (let bytes = pollPort(this.#port as never); bytes; bytes = pollPort(this.#port as never)) {
      this.#write(bytes as Uint8Array);
    }
    this.#port.close();
    if (this.#ends) this.#stream.end();
    else if (this.#waitingBytes === 0) this.#stream.off("error", this.#onGone);
  }

  readonly #onGone = (): void => void Atomics.store(this.options.reader, 0, ReaderState.Gone);

  readonly #write = (bytes: Uint8Array): void => {
    const { reader } = this.options;
    if (!this.#stream.writable) {
      this.#onGone();
      return;
    }
    this.#waitingBytes += bytes.length;
    if (this.#waitingBytes > this.#backlogBytes)
      Atomics.compareExchange(reader, 0, ReaderState.Ready, ReaderState.Behind);
    this.#stream.write(bytes, () => {
      this.#waitingBytes -= bytes.length;
      if (this.#waitingBytes === 0) Atomics.compareExchange(reader, 0, ReaderState.Behind, ReaderState.Ready);
    });
  };
}
