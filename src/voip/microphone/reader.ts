import {
  type Batch,
  BatchWriter,
  callGuarded,
  type MessagePort,
  messageOf,
  Pipe,
  type PipeEnd,
  records,
  schema as s,
} from "../../platform/addon.ts";
import type { MicrophoneChunk } from "./types.ts";

/** The records in the pipe between the capture thread and a reader. */
export const ReaderRecord = records.declareRecords({
  /** To the reader. A new stream starts, and what is queued is dropped. */
  Start: { sampleRate: records.float },
  /** To the reader. `deliveredAt` is in milliseconds. */
  Samples: { deliveredAt: records.float, lostFrames: records.float, samples: records.samples },
  /** To the capture thread: the total that has left the queue. */
  Taken: { frames: records.float },
  /** Either way. */
  Close: {},
});

/** A reader on its way to another thread. Post it with `[port]` as the transfer list, and open it there. */
export interface MicrophoneReaderHandle {
  readonly port: MessagePort;
  /** @internal */
  readonly rings: Omit<PipeEnd, "port">;
}

/** The capture thread is told of room in the queue once there is this much more, in seconds. */
const ROOM_STEP = 0.02;

/** A bounded queue of a microphone's audio, which comes straight from the capture thread. */
export class MicrophoneReader {
  /** Resolves when it has been closed, from either end. */
  readonly ended: Promise<void>;
  readonly #pipe: Pipe;
  readonly #batch = new BatchWriter();
  readonly #chunks: MicrophoneChunk[] = [];
  readonly #warn: (message: string) => void;
  #lastWarning = "";
  #delegate: ((chunk: MicrophoneChunk) => void) | undefined;
  #resolveEnded = (): void => {};
  #closed = false;
  #sampleRate = 0;
  #startsStream = true;
  #framesTaken = 0;
  #framesTold = 0;

  /** @internal */
  constructor(handle: MicrophoneReaderHandle, warn = (message: string): void => console.warn(`Tutti: ${message}`)) {
    if (typeof handle?.port?.postMessage !== "function" || !handle.rings) {
      throw s.wrong("handle", "the handle from microphone.createRemoteReader()", handle);
    }
    this.#warn = warn;
    this.ended = new Promise((resolve) => {
      this.#resolveEnded = resolve;
    });
    this.#pipe = new Pipe({ port: handle.port as unknown as PipeEnd["port"], ...handle.rings });
    this.#pipe.listen(this.#receive);
    this.#pipe.keepAlive(true);
    // The capture thread may end without a word, or before its last has been read.
    handle.port.addEventListener("close", () => {
      this.#pipe.poll(this.#receive);
      this.#end();
    });
  }

  get closed(): boolean {
    return this.#closed;
  }

  /** Takes the oldest chunk that has arrived, if there is one. What was queued at the close can still be read. */
  read(): MicrophoneChunk | undefined {
    this.#pipe.poll(this.#receive);
    return this.#take();
  }

  /** Hands over what is queued, and then each chunk as it arrives. A reader has one delegate. Returns its remover. */
  onChunk(delegate: (chunk: MicrophoneChunk) => void): () => void {
    if (typeof delegate !== "function") throw s.wrong("delegate", "a function", delegate);
    if (this.#delegate) throw new TypeError("A reader has one delegate; create another reader for another");
    this.#delegate = delegate;
    queueMicrotask(this.#deliver);
    return () => {
      if (this.#delegate === delegate) this.#delegate = undefined;
    };
  }

  /** The device closes with its last reader. */
  close(): void {
    this.#delegate = undefined;
    if (this.#closed) return;
    ReaderRecord.Close.add(this.#batch);
    this.#pipe.send(this.#batch);
    this.#end();
  }

  readonly #records = new records.RecordReader(ReaderRecord, {
    Start: ({ sampleRate }) => this.#start(sampleRate),
    Samples: (record) => this.#add(record),
    Close: () => this.#end(),
  });

  readonly #receive = (batch: Batch): void => {
    this.#records.read(batch);
    // Only after all that has arrived, since a change of device among it empties the queue.
    if (this.#delegate) queueMicrotask(this.#deliver);
  };

  readonly #deliver = (): void => {
    while (this.#delegate) {
      const chunk = this.#take();
      if (!chunk) return;
      callGuarded(() => this.#delegate?.(chunk), this.#reportDelegate);
    }
  };

  /** One that throws is likely to do so a hundred times a second. */
  readonly #reportDelegate = (thrown: unknown): void => {
    const message = `A microphone reader's delegate threw: ${messageOf(thrown)}`;
    if (message !== this.#lastWarning) this.#warn(message);
    this.#lastWarning = message;
  };

  #start(sampleRate: number): void {
    for (const { samples } of this.#chunks.splice(0)) this.#framesTaken += samples.length;
    this.#sampleRate = sampleRate;
    this.#startsStream = true;
  }

  #add({ deliveredAt, lostFrames, samples }: records.ViewOf<typeof ReaderRecord.Samples>): void {
    this.#chunks.push({
      samples: new Float32Array(records.arrayOf(samples)),
      sampleRate: this.#sampleRate,
      isFirst: this.#startsStream,
      lostFrames,
      deliveredAt: deliveredAt / 1000,
    });
    this.#startsStream = false;
  }

  #take(): MicrophoneChunk | undefined {
    const chunk = this.#chunks.shift();
    if (!chunk || this.#closed) return chunk;
    this.#framesTaken += chunk.samples.length;
    if (this.#framesTaken - this.#framesTold >= ROOM_STEP * this.#sampleRate) {
      this.#framesTold = this.#framesTaken;
      ReaderRecord.Taken.write(this.#batch, { frames: this.#framesTaken });
      this.#pipe.send(this.#batch);
    }
    return chunk;
  }

  #end(): void {
    this.#closed = true;
    this.#pipe.close();
    this.#resolveEnded();
  }
}

/** Opens, on this thread, the reader that `microphone.createRemoteReader()` made. */
export function openMicrophoneReader(handle: MicrophoneReaderHandle): MicrophoneReader {
  return new MicrophoneReader(handle);
}
