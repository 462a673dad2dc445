import { MessageChannel, type MessagePort, type Worker } from "node:worker_threads";
import { messageOf, TuttiError, unpackError } from "../../platform/addon.ts";
import { endOf, startWorker } from "../../platform/node/addon.ts";
import { stopBeforeExit } from "../link/node/exit.ts";
import { RelayHandle } from "./handle.ts";
import type { WorkerAnswer, WorkerOrder } from "./messages.ts";
import { parseRelayOptions, type RelayOptions, type TalkerFilter } from "./options.ts";
import type { Relay } from "./types.ts";

/** How long a transport gets to close, in milliseconds. */
const CLOSE_TIMEOUT = 5000;

/**
 * Each packet leaves a buffer outside the heap. In V8's usual young generation those pile up until they bring on a full
 * collection twice a second, which stops the thread for 10 ms. A small one is swept in 1 ms, and stays in the cache.
 */
const HEAP = { maxYoungGenerationSizeMb: 6 };

/** A relay in a worker of this process. */
export class EmbeddedRelay extends RelayHandle {
  readonly #worker: Worker;
  readonly #stopped: Promise<TuttiError>;

  static async start(options: RelayOptions): Promise<EmbeddedRelay> {
    const entry = "voip/relay/threads/relay.js";
    const relay = new EmbeddedRelay(startWorker(entry, "tutti-relay", parseRelayOptions(options), [], HEAP));
    try {
      await new Promise<void>((resolve, reject) => {
        relay.#worker.on("message", (answer: WorkerAnswer) => {
          if (Array.isArray(answer)) resolve(relay.receive(answer));
          else reject(unpackError(answer));
        });
        relay.#stopped.then(reject);
      });
    } catch (error) {
      await relay.#worker.terminate();
      await relay.close();
      throw error;
    }
    relay.#stopped.then((error) => relay.end(error));
    return relay;
  }

  private constructor(worker: Worker) {
    super();
    this.#worker = worker;
    stopBeforeExit(worker);
    this.#stopped = endOf(worker).then(
      () => new TuttiError("connection-failed", "the relay's thread stopped"),
      (cause) => new TuttiError("connection-failed", `the relay's thread failed: ${messageOf(cause)}`, { cause }),
    );
  }

  feed(filter: TalkerFilter): { port: MessagePort } {
    const { port1, port2 } = new MessageChannel();
    this.send({ type: "feed", port: port1, filter }, [port1]);
    return { port: port2 };
  }

  protected send(order: WorkerOrder, ports: MessagePort[] = []): void {
    this.#worker.postMessage(order, ports);
  }

  protected async disconnect(): Promise<void> {
    this.send({ type: "close" });
    const timer = setTimeout(() => this.#worker.terminate(), CLOSE_TIMEOUT);
    await this.#stopped;
    clearTimeout(timer);
  }
}

/** Starts a relay in a worker of its own, which keeps the process alive until `close`. */
export function createRelay(options: RelayOptions = {}): Promise<Relay> {
  return EmbeddedRelay.start(options);
}
