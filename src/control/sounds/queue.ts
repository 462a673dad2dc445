import { MAX_FILE_RATE, MIN_FILE_RATE } from "../../codecs/limits.ts";
import { Command, NONE, type QueueFormat } from "../../protocol/commands.ts";
import { TuttiError } from "../../protocol/errors.ts";
import { MAX_CHANNELS, MAX_QUEUE_BYTES } from "../../protocol/limits.ts";
import { createPipeEnds } from "../../protocol/pipe.ts";
import type { Core } from "../core.ts";
import { boolean, check, type Input, integer, number, optional, options, parse } from "../schema.ts";
import { type QueueGroupHandle, QueueWriter, type QueueWriterHandle } from "./queue-writer.ts";
import { SourceEntry } from "./source.ts";

const RING_WORDS = { forth: 2 ** 15, back: 2 ** 8 };
/** Voice chat writes to many queues, and is told of every block. */
const SYNCED_RING_WORDS = { forth: 2 ** 16, back: 2 ** 14 };

/** One queue of a group, for `mixer.play`. */
export class GroupQueue {
  /** What the group's writer calls it. */
  readonly key: number;
  readonly entry: SourceEntry;

  constructor(entry: SourceEntry) {
    this.key = entry.id;
    this.entry = entry;
  }

  /** Frees it. Its voice fades out and ends as `"unloaded"`. */
  unload(): void {
    this.entry.unload();
  }
}

/** Queues that one writer fills, on any thread. Voices can stand by on thousands of synced ones. */
export class QueueGroup {
  readonly #core: Core;
  readonly #id: number;
  readonly #format: QueueFormat;
  readonly #entries = new Set<SourceEntry>();
  #handle: QueueGroupHandle | undefined;
  #unloaded = false;

  /** `monitor` is a submix whose sound the writer is sent in mono, as an echo canceller needs. */
  constructor(core: Core, format: QueueFormat, monitor = NONE) {
    const { link } = core;
    const ringWords = format.pacing === "synced" ? SYNCED_RING_WORDS : RING_WORDS;
    const [{ port, ...rings }, writer] = createPipeEnds(link.host.sharesMemory ? ringWords : undefined);
    this.#core = core;
    this.#id = core.nextSourceId();
    this.#format = format;
    this.#handle = { port: port as unknown as MessagePort, settings: { ...format, ...rings, group: this.#id } };
    link.send(Command.OpenQueueGroup, { group: this.#id, settings: { ...format, writer, monitor } }, [writer.port]);
  }

  /** Adds an empty queue. */
  createQueue(): GroupQueue {
    const { link } = this.#core;
    link.checkOpen();
    if (this.#unloaded) throw new TuttiError("closed", "The queue group has been unloaded");
    const entry = new SourceEntry(link, this.#core.nextSourceId(), "queue", this.#format.sampleRate, "queue");
    entry.outlastsStops = this.#format.pacing === "synced";
    entry.onUnload.push(() => this.#entries.delete(entry));
    this.#entries.add(entry);
    link.send(Command.CreateQueue, { group: this.#id, source: entry.id });
    return new GroupQueue(entry);
  }

  /** Gives the writer away, for a `QueueGroupWriter` on any thread. */
  transferWriter(): QueueGroupHandle {
    const handle = this.#handle;
    if (!handle) throw new TypeError("A queue has one writer, and this one's has been opened or transferred already");
    this.#handle = undefined;
    return handle;
  }

  /** Frees it and all its queues, and closes its writer. */
  unload(): void {
    if (this.#unloaded) return;
    this.#unloaded = true;
    for (const entry of this.#entries) entry.unload();
    this.#core.link.send(Command.CloseQueueGroup, { group: this.#id });
  }
}

const latency = number(0, 10);

const queueOptions = options({
  /** Of what is written, in hertz. Default: the mixer's. */
  sampleRate: optional(number(MIN_FILE_RATE, MAX_FILE_RATE)),
  /** Of what is written. Default 1. */
  channels: optional(integer(1, MAX_CHANNELS), 1),
  /** Seconds that it gathers before it plays, at the start and after running dry. Default 0.05. */
  latency: optional(latency, 0.05),
  /** The most that it holds, in seconds: at least twice `latency`. Default 1, or `4 × latency` if that is more. */
  maxSeconds: optional(number(0.05, 60)),
  /**
   * For audio that comes on a clock of its own, such as a microphone's. Writes never wait, the speed is trimmed to keep
   * `latency` queued, and a backlog beyond `maxSeconds` is skipped. Default false.
   */
  live: optional(boolean, false),
});

/** For `mixer.createQueue`. */
export interface QueueOptions extends Input<typeof queueOptions> {}

/** A source that plays the audio written to it, through one voice at a time. When it runs dry it fades and waits. */
export class Queue {
  /** In hertz. */
  readonly sampleRate: number;
  readonly channels: number;
  /** @internal */
  readonly entry: SourceEntry;
  readonly #core: Core;
  readonly #group: QueueGroup;
  #writer: QueueWriter | undefined;

  /** @internal */
  constructor(core: Core, given: QueueOptions) {
    const settings = parse("createQueue", queueOptions, given);
    const {
      sampleRate = core.link.sampleRate,
      channels,
      latency,
      live,
      maxSeconds = Math.max(1, 4 * latency),
    } = settings;
    const maxFrames = Math.round(check("maxSeconds", number(2 * latency, 60), maxSeconds) * sampleRate);
    // A live queue takes twice its bound.
    const bytes = (live ? 8 : 4) * channels * maxFrames;
    if (core.queueBytes + bytes > MAX_QUEUE_BYTES) {
      throw new TuttiError("limit-exceeded", "A mixer's queues can hold at most 512 MiB together");
    }
    const latencyFrames = Math.round(latency * sampleRate);
    this.sampleRate = sampleRate;
    this.channels = channels;
    this.#core = core;
    this.#group = new QueueGroup(core, {
      sampleRate,
      channels,
      maxFrames,
      latencyFrames,
      pacing: live ? "live" : "buffered",
    });
    this.entry = this.#group.createQueue().entry;
    core.queueBytes += bytes;
    this.entry.onUnload.push(() => {
      core.queueBytes -= bytes;
    });
  }

  /** Its writer, on this thread. */
  get writer(): QueueWriter {
    this.#writer ??= new QueueWriter(this.transferWriter(), this.#core.platform.openPipe, this.#core.openWriters);
    return this.#writer;
  }

  /** Gives the writer away, for `openQueueWriter` on another thread. Audio then never passes the game thread. */
  transferWriter(): QueueWriterHandle {
    return { ...this.#group.transferWriter(), key: this.entry.id };
  }

  /** Frees it. Its voice fades out and ends as `"unloaded"`, and its writer closes. */
  unload(): void {
    this.#group.unload();
  }
}

const inputOptions = options({
  /** The input is mixed up or down to this many. Default 2. */
  channels: optional(integer(1, MAX_CHANNELS), 2),
  /** Seconds that are kept queued. Default 0.03. */
  latency: optional(latency, 0.03),
});

/** For `mixer.createInput`. */
export interface InputOptions extends Input<typeof inputOptions> {}

/** Makes a live queue that a browser's stream, element or node feeds. */
export async function createInput(core: Core, input: unknown, given: InputOptions): Promise<Queue> {
  const { channels, latency } = parse("createInput", inputOptions, given);
  const live = await core.link.host.openInput?.(input);
  if (!live) throw new TypeError("createInput needs a live mixer in a browser. Elsewhere, write to a queue.");
  core.link.checkOpen();
  const maxSeconds = Math.max(0.1, 4 * latency);
  const queue = new Queue(core, { sampleRate: live.sampleRate, channels, latency, maxSeconds, live: true });
  try {
    queue.entry.onUnload.push(await live.feed(queue.transferWriter()));
  } catch (error) {
    queue.unload();
    throw error;
  }
  return queue;
}
