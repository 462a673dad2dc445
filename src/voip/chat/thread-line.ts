import { TuttiError, unpackError } from "../../platform/addon.ts";
import type { Microphone } from "../microphone/microphone.ts";
import type { MicrophoneOptions } from "../microphone/types.ts";
import type { News, Order } from "./messages.ts";

export const THREAD_NAME = "Tutti voip";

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
export class ThreadLine {
  onNews: (news: Exclude<News, { type: "reply" }>) => void = () => {};
  onCrash: (error: TuttiError) => void = () => {};
  #worker: VoipWorker | undefined;
  readonly #waiting = new Map<number, (error: TuttiError | undefined) => void>();
  #nextReply = 0;

  async start(platform: VoipPlatform): Promise<void> {
    this.#worker = await platform.startWorker(this.#hear, this.#crash);
  }

  /** Once the thread has stopped, orders are dropped. */
  order(order: Order, transfer: readonly object[] = []): void {
    this.#worker?.post(order, transfer);
  }

  /** Settles when the order has been carried out, or the thread has stopped. */
  ask(order: Order, transfer: readonly object[] = []): Promise<void> {
    return new Promise((resolve, reject) => {
      if (!this.#worker) return resolve();
      const reply = this.#nextReply++;
      this.order({ ...order, reply }, transfer);
      this.#waiting.set(reply, (error) => (error ? reject(error) : resolve()));
    });
  }

  async stop(): Promise<void> {
    const worker = this.#worker;
    this.#worker = undefined;
    for (const settle of this.#waiting.values()) settle(undefined);
    this.#waiting.clear();
    await worker?.stop();
  }

  readonly #hear = (news: News): void => {
    if (!this.#worker) return;
    if (news.type === "reply") {
      this.#waiting.get(news.reply)?.(news.error && unpackError(news.error));
      this.#waiting.delete(news.reply);
    } else {
      this.onNews(news);
    }
  };

  readonly #crash = (reason: string): void => {
    if (!this.#worker) return;
    void this.stop();
    this.onCrash(new TuttiError("voip-failed", `The voip thread has ended: ${reason}`));
  };
}
