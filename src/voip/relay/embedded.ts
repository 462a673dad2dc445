import { MessageChannel, type MessagePort } from "node:worker_threads";
import { TuttiError } from "../../platform/addon.ts";
import type { Remote } from "../channel.ts";
import { type NodeThread, startThread, stopBeforeExit } from "../node-threads.ts";
import { RelayHandle } from "./handle.ts";
import type { Command, Report } from "./messages.ts";
import { checkTls, parseRelayOptions, type RelayOptions, type TalkerFilter, type TlsOptions } from "./options.ts";
import type { RelayThread } from "./threads/relay.ts";
import type { LocalRelay } from "./types.ts";

/** How long a transport gets to close, in milliseconds. */
const CLOSE_TIMEOUT = 5000;

/**
 * Each packet leaves a buffer outside the heap. In V8's usual young generation those pile up until they bring on a full
 * collection twice a second, which stops the thread for 10 ms. A small one is swept in 1 ms, and stays in the cache.
 */
const HEAP = { maxYoungGenerationSizeMb: 6 };

/** A relay in a worker of this process. */
export class EmbeddedRelay extends RelayHandle implements LocalRelay {
  readonly #thread: NodeThread;
  readonly #remote: Remote<RelayThread>;
  readonly #hasTls: boolean;

  static async start(options: RelayOptions): Promise<EmbeddedRelay> {
    const thread = startThread("voip/relay/threads/relay.js", "tutti-relay", parseRelayOptions(options), HEAP);
    const relay = new EmbeddedRelay(thread, options.tls !== undefined);
    const failure = thread.ended.then(
      (cause) => new TuttiError("connection-failed", `the relay's thread ${cause ? `failed: ${cause}` : "stopped"}`),
    );
    void failure.then((error) => thread.channel.close(error));
    try {
      await thread.channel.remote<{ start(): void }>("loader").ask.start();
    } catch (error) {
      await thread.worker.terminate();
      await relay.close();
      throw error;
    }
    void failure.then((error) => relay.end(error));
    return relay;
  }

  private constructor(thread: NodeThread, hasTls: boolean) {
    super();
    this.#hasTls = hasTls;
    this.#thread = thread;
    this.#remote = thread.channel.remote("relay");
    thread.channel.serve("game", { receive: (reports: Report[]) => this.receive(reports) });
    stopBeforeExit(thread.worker);
  }

  feed(filter: TalkerFilter): { port: MessagePort } {
    const { port1, port2 } = new MessageChannel();
    this.#remote.feed({ port: port1 }, filter);
    return { port: port2 };
  }

  async setTls(tls: TlsOptions): Promise<void> {
    if (!this.#hasTls) throw new TypeError("setTls is for a relay that was started with tls");
    this.#remote.setTls(checkTls(tls));
    await this.ask({ type: "ping" });
  }

  protected send(commands: Command[]): void {
    this.#remote.commandsStage(commands);
  }

  protected async disconnect(): Promise<void> {
    this.#remote.close();
    const timer = setTimeout(() => this.#thread.worker.terminate(), CLOSE_TIMEOUT);
    await this.#thread.ended;
    clearTimeout(timer);
  }
}

/** Starts a relay in a worker of its own, which keeps the process alive until `close`. */
export function createRelay(options: RelayOptions = {}): Promise<LocalRelay> {
  return EmbeddedRelay.start(options);
}
