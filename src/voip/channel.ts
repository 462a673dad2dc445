// Calls between threads. Each end serves objects by name, and calls the other's as if they were its own.
import { type PackedError, packError, Requests, type TuttiErrorCode, unpackError } from "../platform/addon.ts";

export type ChannelMessage =
  | { target: string; method: string; args: unknown[]; id?: number }
  | { id: number; result?: unknown; error?: PackedError };

type Answered<T> = {
  [Name in keyof T]: T[Name] extends (...args: infer Args) => infer Result
    ? (...args: Args) => Promise<Awaited<Result>>
    : never;
};

/** An object on another thread. A call through `ask` is answered when it has been carried out, and any other is not. */
export type Remote<T> = {
  [Name in keyof T]: T[Name] extends (...args: infer Args) => unknown ? (...args: Args) => void : never;
} & { ask: Answered<T> };

export type Post = (message: ChannelMessage, transfer: never[]) => void;

/** An argument's `port` or `stream` moves to the other thread, and all else is copied. */
const transfersIn = (args: unknown[]): never[] =>
  args.flatMap((arg) => Object(arg).port ?? Object(arg).stream ?? []) as never[];

const CLOSED = new Error("The channel is closed");

/** Calls leave at once and arrive in order. One for an object that is no longer served does nothing. */
export class ThreadChannel {
  /** Takes what a served method throws when nobody waits for its answer. */
  onError = (thrown: unknown): void => {
    throw thrown;
  };
  readonly #post: Post;
  readonly #failure: TuttiErrorCode;
  readonly #served = new Map<string, object>();
  readonly #requests = new Requests<unknown>();
  #isClosed = false;

  /** `failure` is the code for what a served method throws, unless that has its own. */
  constructor(post: Post, failure: TuttiErrorCode) {
    this.#post = post;
    this.#failure = failure;
  }

  /** Returns a function that ends it. */
  serve<T extends object>(target: string, object: T): () => void {
    this.#served.set(target, object);
    return () => void this.#served.delete(target);
  }

  remote<T>(target: string): Remote<T> {
    const call = (method: string, args: unknown[], id?: number): void => {
      if (!this.#isClosed) this.#post({ target, method, args, id }, transfersIn(args));
    };
    const answer = (method: string, args: unknown[]): Promise<unknown> =>
      this.#requests
        .ask((id) => call(method, args, id))
        .catch((error) => (error === CLOSED ? undefined : Promise.reject(error)));
    const ask = new Proxy(
      {},
      {
        get:
          (_, method: string) =>
          (...args: unknown[]) =>
            answer(method, args),
      },
    );
    const get = (_: object, method: string): unknown =>
      method === "ask" ? ask : (...args: unknown[]) => call(method, args);
    return new Proxy({}, { get }) as Remote<T>;
  }

  /** Takes a message from the other end. */
  readonly receive = async (message: ChannelMessage): Promise<void> => {
    if (this.#isClosed) return;
    if (!("method" in message)) {
      if (message.error) this.#requests.reject(message.id, unpackError(message.error));
      else this.#requests.resolve(message.id, message.result);
      return;
    }
    const { target, method, args, id } = message;
    try {
      const result = await Object(this.#served.get(target))[method]?.(...args);
      if (id !== undefined) this.#post({ id, result }, []);
    } catch (thrown) {
      if (id === undefined) this.onError(thrown);
      else this.#post({ id, error: packError(thrown, this.#failure) }, []);
    }
  };

  /** From now on nothing is sent or served, and whatever is asked rejects with `error`, or with none resolves. */
  close(error: Error = CLOSED): void {
    this.#isClosed = true;
    this.#requests.close(error);
  }
}

/** For the entry of a browser's Worker. Its first message tells the page that its code has loaded. */
export function channelToPage(failure: TuttiErrorCode): ThreadChannel {
  const page = globalThis as unknown as MessagePort;
  const channel = new ThreadChannel((message, transfer) => page.postMessage(message, transfer), failure);
  channel.onError = (thrown) => reportError(thrown);
  page.onmessage = ({ data }) => channel.receive(data);
  page.postMessage("loaded");
  return channel;
}
