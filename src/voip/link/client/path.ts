import { plainBytes } from "../../wire/bytes.ts";
import type { ConnectionCounters } from "../connection-types.ts";
import type { ClientTransport, ClientTransportEvents, PacketSocket } from "../transport.ts";

/** One URL of a ticket, and the transport that reaches it. */
export interface Route {
  url: string;
  transport: ClientTransport;
}

/** A socket that can be used and closed while its transport is still opening it. */
export class Path implements PacketSocket {
  readonly url: string;
  /** First the handshake, and then the session. It hears nothing after `close`, or from within a call. */
  listener: ClientTransportEvents;
  #socket: PacketSocket | undefined;
  #early: Uint8Array | undefined;
  #closed = false;

  constructor({ url, transport }: Route, listener: ClientTransportEvents, counters: ConnectionCounters) {
    this.url = url;
    this.listener = listener;
    const events: ClientTransportEvents = {
      packet: (packet) => {
        if (this.#closed) return;
        counters.packetsIn++;
        counters.bytesIn += packet.length;
        this.listener.packet(plainBytes(packet));
      },
      closed: (error) => this.#fail(error),
    };
    Promise.resolve()
      .then(() => transport.connect(url, events))
      .then((socket) => {
        if (this.#closed) return socket.close();
        this.#socket = socket;
        return this.#early && this.send(this.#early);
      })
      .catch(events.closed);
  }

  get backlog(): number {
    return this.#socket?.backlog ?? 0;
  }

  send(packet: Uint8Array): void {
    if (this.#closed) return;
    try {
      if (this.#socket) this.#socket.send(packet);
      else this.#early = packet;
    } catch (error) {
      this.#fail(error);
    }
  }

  close(): void {
    if (this.#closed) return;
    this.#closed = true;
    try {
      this.#socket?.close();
    } catch {
      // A game's transport that cannot even close has nothing more to give.
    }
  }

  #fail(error: unknown): void {
    queueMicrotask(() => {
      if (this.#closed) return;
      this.close();
      this.listener.closed(error);
    });
  }
}
