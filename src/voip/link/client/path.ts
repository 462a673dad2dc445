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
  readonly route: Route;
  /** First the handshake, and then the session. It hears nothing after `close`, or from within a call. */
  listener: ClientTransportEvents;
  #socket: PacketSocket | undefined;
  #early: Uint8Array | undefined;
  #closed = false;

  constructor(route: Route, listener: ClientTransportEvents, counters: ConnectionCounters) {
    this.route = route;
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
      .then(() => route.transport.connect(route.url, events))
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

/** What a browser's WebSocket and that of `ws` have in common. */
export interface StandardWebSocket {
  binaryType: string;
  readonly readyState: number;
  readonly bufferedAmount: number;
  send(data: Uint8Array<ArrayBuffer>): void;
  close(): void;
  addEventListener(type: "open" | "message" | "error" | "close", listener: (event: object) => void): void;
}

const OPEN = 1;

/** Of a message's data. Text gives an empty packet, which is dropped and counted. */
export const packetOf = (data: unknown): Uint8Array =>
  data instanceof ArrayBuffer ? new Uint8Array(data) : new Uint8Array();

/** Each packet is one binary message. */
export function webSocketClient(open: (url: string) => StandardWebSocket): ClientTransport {
  return {
    schemes: ["ws", "wss"],
    connect(url, events) {
      const socket = open(url);
      let early: Uint8Array | undefined;
      const send = (packet: Uint8Array): void => {
        if (socket.readyState === OPEN) socket.send(packet as Uint8Array<ArrayBuffer>);
        else early = packet;
      };
      socket.binaryType = "arraybuffer";
      socket.addEventListener("open", () => early && send(early));
      socket.addEventListener("message", ({ data }: { data?: unknown }) => events.packet(packetOf(data)));
      // A browser does not say what went wrong.
      socket.addEventListener("error", ({ message }: { message?: string }) => events.closed(message ?? "failed"));
      socket.addEventListener("close", () => events.closed());
      return {
        send,
        close: () => socket.close(),
        get backlog() {
          return socket.bufferedAmount;
        },
      };
    },
  };
}
