import type { Batch, BatchWriter } from "./batch.ts";
import { BatchReceiver, BatchSender, createChannelMemory } from "./batch-channel.ts";

/** What Node's and the web's `MessagePort` share. */
export interface Port {
  onmessage: ((event: { data: unknown }) => void) | null;
  postMessage(message: unknown, transfer?: readonly object[]): void;
  close(): void;
  ref?(): void;
  unref?(): void;
}

/** One end of a pipe, ready to be posted to the thread that opens it. Its `port` must be transferred. */
export interface PipeEnd {
  readonly port: Port;
  readonly outbound?: SharedArrayBuffer | undefined;
  readonly inbound?: SharedArrayBuffer | undefined;
}

/** Takes a message off a port without returning to the event loop. Only Node can. */
export type PortPoller = (port: Port) => unknown;

/** The two ends of a pipe. `ringWords` sizes the shared ring of each direction. Without it, every batch is a message. */
export function createPipeEnds(ringWords?: { forth: number; back: number }): [near: PipeEnd, far: PipeEnd] {
  const { port1, port2 } = new MessageChannel() as unknown as Record<string, Port>;
  const forth = ringWords && createChannelMemory(ringWords.forth);
  const back = ringWords && createChannelMemory(ringWords.back);
  return [
    { port: port1, outbound: forth, inbound: back },
    { port: port2, outbound: back, inbound: forth },
  ];
}

/** Carries batches both ways between two threads, whole and in order, with shared memory or without. */
export class Pipe {
  readonly #port: Port;
  readonly #sender: BatchSender | undefined;
  readonly #receiver: BatchReceiver | undefined;
  readonly #pollPort: PortPoller | undefined;
  readonly #messages: Batch[] = [];
  #open = true;

  constructor({ port, outbound, inbound }: PipeEnd, pollPort?: PortPoller) {
    this.#port = port;
    this.#pollPort = pollPort;
    this.#sender = outbound && new BatchSender(outbound, (batch, transfer) => port.postMessage(batch, transfer));
    this.#receiver = inbound && new BatchReceiver(inbound, () => this.#nextMessage());
  }

  /** Sends a batch, unless it is empty, and clears it. */
  send(batch: BatchWriter): void {
    if (batch.length === 0) return;
    if (this.#sender) this.#sender.send(batch);
    else this.#port.postMessage(batch.snapshot(), batch.transfer);
    batch.clear();
  }

  /** Hands over the batches that have arrived. Each is valid during its call only. */
  poll(take: (batch: Batch) => void): void {
    const receiver = this.#receiver;
    for (let left = receiver ? receiver.waiting : -1; left !== 0 && this.#open; left--) {
      const batch = receiver ? receiver.receive() : this.#nextMessage();
      if (!batch) return;
      take(batch);
    }
  }

  /** With shared memory: blocks until a batch has arrived, or the time is up. */
  wait(milliseconds: number): void {
    this.#receiver?.wait(milliseconds);
  }

  /** Hands over batches as they arrive, from the event loop. In Node this does not keep the process alive. */
  listen(take: (batch: Batch) => void): void {
    this.#port.onmessage = ({ data }) => {
      this.#messages.push(data as Batch);
      this.poll(take);
    };
    this.keepAlive(false);
    if (this.#receiver) void this.#watchRing(this.#receiver, take);
  }

  keepAlive(keep: boolean): void {
    if (keep) this.#port.ref?.();
    else this.#port.unref?.();
  }

  close(): void {
    this.#open = false;
    this.#receiver?.interrupt();
    this.#port.close();
  }

  async #watchRing(receiver: BatchReceiver, take: (batch: Batch) => void): Promise<void> {
    while (this.#open) {
      const seen = receiver.sent;
      this.poll(take);
      if (this.#open) await receiver.arrival(seen);
    }
  }

  #nextMessage(): Batch | undefined {
    return this.#messages.shift() ?? (this.#pollPort?.(this.#port) as Batch | undefined);
  }
}
