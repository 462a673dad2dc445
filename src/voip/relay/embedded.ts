import { MessageChannel, type MessagePort } from "node:worker_threads";
import { messageOf, TuttiError, unpackError } from "../../platform/addon.ts";
import { endOf, startWorker } from "../../platform/node/addon.ts";
import { RelayHandle } from "./handle.ts";
import type { WorkerAnswer, WorkerOrder } from "./messages.ts";
import { checkRelayOptions, type RelayOptions } from "./options.ts";
import type { Relay } from "./types.ts";

/** How long a transport gets to close, in milliseconds. */
const CLOSE_TIMEOUT = 5000;

/** Starts a relay in a worker of its own, which keeps the process alive until `close`. */
export function createRelay(options: RelayOptions = {}): Promise<Relay> {
  return startRelay(options);
}

/**
 * Each packet leaves a buffer outside the heap. In V8's usual young generation those pile up until they bring on a full
 * collection twice a second, which stops the thread for 10 ms. A small one is swept in 1 ms, and stays in the cache.
 */
const HEAP = { maxYoungGenerationSizeMb: 6 };

export async function startRelay(options: RelayOptions): Promise<RelayHandle> {
  const worker = startWorker(
    new URL("./threads/relay.js", import.meta.url),
    "tutti-relay",
    checkRelayOptions(options),
    [],
    HEAP,
  );
  const order = (message: WorkerOrder, ...ports: MessagePort[]): void => worker.postMessage(message, ports);
  const ended = endOf(worker).then(
    () => new TuttiError("connection-failed", "the relay's thread stopped"),
    (cause) => new TuttiError("connection-failed", `the relay's thread failed: ${messageOf(cause)}`, { cause }),
  );
  const relay = new RelayHandle({
    send: (commands) => order(commands),
    feed(filter) {
      const { port1, port2 } = new MessageChannel();
      order({ type: "feed", port: port1, filter }, port1);
      return { port: port2 };
    },
    async close() {
      order({ type: "close" });
      const timer = setTimeout(() => worker.terminate(), CLOSE_TIMEOUT);
      await ended;
      clearTimeout(timer);
    },
  });
  try {
    await new Promise<void>((resolve, reject) => {
      worker.on("message", (answer: WorkerAnswer) => {
        if (Array.isArray(answer)) resolve(relay.receive(answer));
        else reject(answer instanceof Error ? answer : unpackError(answer));
      });
      ended.then(reject);
    });
  } catch (error) {
    await worker.terminate();
    await relay.close();
    throw error;
  }
  ended.then((error) => relay.end(error));
  return relay;
}
