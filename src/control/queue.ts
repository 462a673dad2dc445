import { MAX_FILE_RATE, MIN_FILE_RATE } from "../codecs/limits.ts";
import { Command, type QueueMessage } from "../protocol/commands.ts";
import { TuttiError } from "../protocol/errors.ts";
import { MAX_CHANNELS, MAX_QUEUE_BYTES } from "../protocol/limits.ts";
import { createPipeEnds } from "../protocol/pipe.ts";
import { checkBoolean, checkInteger, checkNumber, checkOptions } from "./check.ts";
import type { Core } from "./core.ts";
import { SourceEntry } from "./entry.ts";
import { QueueWriter, type QueueWriterHandle } from "./queue-writer.ts";

/** For `mixer.createQueue`. */
export interface QueueOptions {
  /** Of what is written, in hertz. Default: the mixer's. */
  sampleRate?: number;
  /** Of what is written. Default 1. */
  channels?: number;
  /** Seconds that it gathers before it plays, at the start and after running dry. Default 0.05. */
  latency?: number;
  /** The most that it holds, in seconds: at least twice `latency`. Default 1, or `4 × latency` if that is more. */
  maxSeconds?: number;
  /**
   * For audio that comes on a clock of its own, such as a microphone's. Writes never wait, the speed is trimmed to keep
   * `latency` queued, and a backlog beyond `maxSeconds` is skipped. Default false.
   */
  live?: boolean;
}

/** For `mixer.createInput`. */
export interface InputOptions {
  /** The input is mixed up or down to this many. Default 2. */
  channels?: number;
  /** Seconds that are kept queued. Default 0.03. */
  latency?: number;
}

const OPTIONS = ["sampleRate", "channels", "latency", "maxSeconds", "live"];
const RING_WORDS = { forth: 2 ** 15, back: 2 ** 8 };

/** A source that plays the audio written to it, through one voice at a time. When it runs dry it fades and waits. */
export class Queue {
  /** In hertz. */
  readonly sampleRate: number;
  readonly channels: number;
  /** @internal */
  readonly entry: SourceEntry;
  readonly #core: Core;
  #handle: QueueWriterHandle | undefined;
  #writer: QueueWriter | undefined;

  /** @internal */
  constructor(core: Core, options: QueueOptions) {
    const { link } = core;
    const {
      sampleRate = link.sampleRate,
      channels = 1,
      latency = 0.05,
      live = false,
    } = checkOptions("createQueue's options", options, OPTIONS);
    const { maxSeconds = Math.max(1, 4 * latency) } = options;
    this.#core = core;
    this.sampleRate = checkNumber("sampleRate", sampleRate, MIN_FILE_RATE, MAX_FILE_RATE);
    this.channels = checkInteger("channels", channels, 1, MAX_CHANNELS);
    const latencyFrames = Math.round(checkNumber("latency", latency, 0, 10) * sampleRate);
    const maxFrames = Math.round(checkNumber("maxSeconds", maxSeconds, Math.max(0.05, 2 * latency), 60) * sampleRate);
    const format = { sampleRate, channels, maxFrames, live: checkBoolean("live", live) };
    // A live queue takes twice its bound.
    const bytes = (live ? 8 : 4) * channels * maxFrames;
    if (link.queueBytes + bytes > MAX_QUEUE_BYTES) {
      throw new TuttiError("limit-exceeded", "A mixer's queues can hold at most 512 MiB together");
    }

    this.entry = new SourceEntry(link, core.nextSourceId(), "queue", sampleRate, "queue");
    link.queueBytes += bytes;
    this.entry.onUnload = () => {
      link.queueBytes -= bytes;
    };
    const [{ port, ...rings }, writer] = createPipeEnds(link.host.sharesMemory ? RING_WORDS : undefined);
    const message: QueueMessage = { ...format, latencyFrames, writer };
    link.send(Command.CreateQueue, link.commands.attach(message, [writer.port]), this.entry.id);
    this.#handle = { port: port as unknown as MessagePort, settings: { ...format, ...rings, id: this.entry.id } };
  }

  /** Its writer, on this thread. */
  get writer(): QueueWriter {
    this.#writer ??= new QueueWriter(this.transferWriter(), this.#core.platform.openPipe);
    return this.#writer;
  }

  /** Gives the writer away, for `openQueueWriter` on another thread. Audio then never passes the game thread. */
  transferWriter(): QueueWriterHandle {
    const handle = this.#handle;
    if (!handle) throw new TypeError("A queue has one writer, and this one's has been opened or transferred already");
    this.#handle = undefined;
    return handle;
  }

  /** Frees it. Its voice fades out and ends as `"unloaded"`, and its writer closes. */
  unload(): void {
    this.entry.unload();
  }
}
