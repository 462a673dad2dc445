import { MAX_FILE_RATE, MIN_FILE_RATE } from "../codecs/limits.ts";
import { type BankMessage, Command, NONE } from "../protocol/commands.ts";
import { TuttiError } from "../protocol/errors.ts";
import { createPipeEnds } from "../protocol/pipe.ts";
import type { QueueBankHandle } from "./bank-writer.ts";
import { checkNumber, checkOptions } from "./check.ts";
import type { Core } from "./core.ts";
import { SourceEntry } from "./entry.ts";
import type { Mixer } from "./mixer.ts";
import type { Submix } from "./submix.ts";

/** For `createQueueBank`. */
export interface QueueBankOptions {
  /** Of what is written, in hertz. Default: the mixer's. */
  sampleRate?: number;
  /** The most that each queue holds, in seconds. One that overflows starts afresh. Default 0.25. */
  maxSeconds?: number;
  /** A submix whose sound the writer is sent in mono, as an echo canceller needs. */
  monitor?: Submix | string;
}

const RING_WORDS = { forth: 2 ** 16, back: 2 ** 14 };

/** A mono queue of a bank, for `mixer.play`. While it is empty it has no memory, and its voice is virtual. */
export class BankQueue {
  /** What the bank's writer calls it. */
  readonly key: number;
  /** @internal */
  readonly entry: SourceEntry;

  /** @internal */
  constructor(entry: SourceEntry) {
    this.key = entry.id;
    this.entry = entry;
  }

  /** Frees it. Its voice fades out and ends as `"unloaded"`. */
  unload(): void {
    this.entry.unload();
  }
}

/** No method of the mixer, so that a page without voice chat does not download it. */
export function createQueueBank(mixer: Mixer, options: QueueBankOptions = {}): QueueBank {
  mixer.core.link.checkOpen();
  return new QueueBank(mixer.core, options);
}

/** Many queues that one other thread writes to, in step with the mixer. Voices can stand by on thousands of them. */
export class QueueBank {
  /** In hertz. */
  readonly sampleRate: number;
  readonly #core: Core;
  readonly #id: number;
  readonly #entries = new Set<SourceEntry>();
  #handle: QueueBankHandle | undefined;
  #unloaded = false;

  /** @internal */
  constructor(core: Core, options: QueueBankOptions) {
    const { link, routes } = core;
    checkOptions("createQueueBank's options", options, ["sampleRate", "maxSeconds", "monitor"]);
    const { sampleRate = link.sampleRate, maxSeconds = 0.25 } = options;
    this.sampleRate = checkNumber("sampleRate", sampleRate, MIN_FILE_RATE, MAX_FILE_RATE);
    const maxFrames = Math.round(checkNumber("maxSeconds", maxSeconds, 0.05, 60) * sampleRate);
    const monitor = options.monitor === undefined ? NONE : routes.submix("monitor", options.monitor).row.id;
    this.#core = core;
    this.#id = core.nextSourceId();
    const [{ port, ...rings }, writer] = createPipeEnds(link.host.sharesMemory ? RING_WORDS : undefined);
    const message: BankMessage = { sampleRate, maxFrames, monitor, writer };
    link.send(Command.CreateBank, link.commands.attach(message, [writer.port]), this.#id);
    this.#handle = { port: port as unknown as MessagePort, settings: { ...rings, sampleRate, id: this.#id } };
  }

  /** Adds an empty queue. */
  createQueue(): BankQueue {
    const { link } = this.#core;
    link.checkOpen();
    if (this.#unloaded) throw new TuttiError("closed", "The queue bank has been unloaded");
    const entry = new SourceEntry(link, this.#core.nextSourceId(), "queue", this.sampleRate, "queue");
    this.#entries.add(entry);
    entry.onUnload = () => this.#entries.delete(entry);
    link.send(Command.CreateBankQueue, this.#id, entry.id);
    return new BankQueue(entry);
  }

  /** Gives the writer away, for a `QueueBankWriter` on any thread. */
  transferWriter(): QueueBankHandle {
    const handle = this.#handle;
    if (!handle) throw new TypeError("A queue bank has one writer, and this one's has been transferred already");
    this.#handle = undefined;
    return handle;
  }

  /** Frees it and all its queues, and closes its writer. */
  unload(): void {
    if (this.#unloaded) return;
    this.#unloaded = true;
    for (const entry of this.#entries) entry.unload();
    this.#core.link.send(Command.RemoveBank, this.#id);
  }
}
