/** What a request can be given besides its message. */
export interface RequestOptions<Context> {
  /** Kept for as long as the request waits, such as the hooks for its progress. */
  context?: Context;
  /** Aborting it rejects the request with what `onAbort` returns. */
  signal?: AbortSignal | undefined;
  /** Can tell the other thread to give up. The default returns the signal's reason. */
  onAbort?(id: number): unknown;
}

interface Waiting<Reply, Context> {
  readonly context: Context | undefined;
  resolve(reply: Reply): void;
  reject(error: unknown): void;
}

/** Requests to another thread or process that wait for their replies. Each settles once, and a late reply is dropped. */
export class Requests<Reply = void, Context = undefined> {
  readonly #waiting = new Map<number, Waiting<Reply, Context>>();
  readonly #onBusy: ((isBusy: boolean) => void) | undefined;
  #lastId = 0;
  #closedBy: Error | undefined;

  /** `onBusy` is told whether any request waits, so that a thread can keep the process alive for just that long. */
  constructor(onBusy?: (isBusy: boolean) => void) {
    this.#onBusy = onBusy;
  }

  /** `send` posts the request with its id, which is above 0. If it throws, the request rejects. */
  async ask(send: (id: number) => void, { context, signal, onAbort }: RequestOptions<Context> = {}): Promise<Reply> {
    if (this.#closedBy) throw this.#closedBy;
    const id = ++this.#lastId;
    const reply = new Promise<Reply>((resolve, reject) => this.#waiting.set(id, { context, resolve, reject }));
    const abort = (): void => {
      if (this.#waiting.has(id)) this.reject(id, onAbort ? onAbort(id) : signal?.reason);
    };
    signal?.addEventListener("abort", abort);
    try {
      if (signal?.aborted) abort();
      else send(id);
    } catch (error) {
      this.reject(id, error);
    }
    this.#onBusy?.(this.#waiting.size > 0);
    return reply.finally(() => signal?.removeEventListener("abort", abort));
  }

  /** That of a request that still waits. */
  contextOf(id: number): Context | undefined {
    return this.#waiting.get(id)?.context;
  }

  resolve(id: number, reply: Reply): void {
    this.#take(id)?.resolve(reply);
  }

  reject(id: number, error: unknown): void {
    this.#take(id)?.reject(error);
  }

  /** For when the other side has failed, and may be started again. */
  rejectAll(error: unknown): void {
    for (const id of [...this.#waiting.keys()]) this.reject(id, error);
  }

  /** Rejects all that wait, and all that are made from now on. */
  close(error: Error): void {
    this.#closedBy ??= error;
    this.rejectAll(error);
  }

  #take(id: number): Waiting<Reply, Context> | undefined {
    const waiting = this.#waiting.get(id);
    if (this.#waiting.delete(id)) this.#onBusy?.(this.#waiting.size > 0);
    return waiting;
  }
}

/** Returns a function that runs each job once the one before it has settled. */
export function takingTurns(): <Result>(job: () => Result | Promise<Result>) => Promise<Result> {
  let last: Promise<unknown> = Promise.resolve();
  return (job) => {
    const done = last.then(job);
    last = done.catch(() => {});
    return done;
  };
}
