import { Requests, TuttiError, unpackError } from "../../platform/addon.ts";
import type { Microphone } from "../microphone/microphone.ts";
import type { MicrophoneOptions } from "../microphone/options.ts";
import type { News, Order } from "./messages.ts";

export interface VoipWorker {
  post(order: Order, transfer: readonly object[]): void;
  stop(): Promise<unknown> | undefined;
}

/** What a chat needs of Node or a browser. */
export interface VoipPlatform {
  startWorker(onNews: (news: News) => void, onCrash: (reason: string) => void): Promise<VoipWorker>;
  createMicrophone(options?: MicrophoneOptions): Microphone;
  /** Whether opening a microphone can wait for ever on the player's answer. */
  readonly promptsForMicrophone: boolean;
}

/** The game thread's end of a voip thread. Orders leave at once, so that they act even if the game then stalls. */
export class ThreadClient {
  #worker: VoipWorker | undefined;
  readonly #requests = new Requests();
  readonly #stopped = new TuttiError("closed", "The voip thread has stopped");

  async start(
    platform: VoipPlatform,
    onNews: (news: Exclude<News, { type: "reply" }>) => void,
    onCrash: (error: TuttiError) => void,
  ): Promise<void> {
    const take = (news: News): void => {
      if (!this.#worker) return;
      if (news.type !== "reply") onNews(news);
      else if (news.error) this.#requests.reject(news.reply, unpackError(news.error));
      else this.#requests.resolve(news.reply);
    };
    this.#worker = await platform.startWorker(take, (reason) => {
      if (!this.#worker) return;
      void this.stop();
      onCrash(new TuttiError("voip-failed", `The voip thread has ended: ${reason}`));
    });
  }

  /** Once the thread has stopped, orders are dropped. */
  order(order: Order, transfer: readonly object[] = []): void {
    this.#worker?.post(order, transfer);
  }

  /** Resolves when the order has been carried out, or the thread has stopped. */
  async ask(order: Order, transfer?: readonly object[]): Promise<void> {
    try {
      if (this.#worker) await this.#requests.ask((reply) => this.order({ ...order, reply }, transfer));
    } catch (thrown) {
      if (thrown !== this.#stopped) throw thrown;
    }
  }

  async stop(): Promise<void> {
    const worker = this.#worker;
    this.#worker = undefined;
    this.#requests.rejectAll(this.#stopped);
    await worker?.stop();
  }
}
