import { once } from "node:events";
import { createServer, type RequestListener, type Server } from "node:http";
import { createServer as createSecureServer, type Server as SecureServer } from "node:https";
import type { AddressInfo, Socket } from "node:net";
import type { Duplex } from "node:stream";
import type { SecureContextOptions } from "node:tls";
import { type WebSocket, WebSocketServer } from "ws";
import { MAX_PACKET_BYTES } from "../../wire/packets.ts";
import { onTick, tickTime } from "../timing.ts";
import type { Peer, RelayTransport, RelayTransportEvents } from "../transport.ts";
import { resolveHost, urlsOf } from "./addresses.ts";

/** Milliseconds for a TCP connection to get through TLS, the upgrade and the handshake. */
const PATIENCE = 10_000;

const MOST_WAITING = 1024;

/** The same for a TCP socket and the TLS socket over it. */
const endsOf = (socket: Socket): string => `${socket.remoteAddress} ${socket.remotePort} ${socket.localAddress}`;

/** The connections that have not shown a ticket. They are few and short-lived, so strangers cannot fill the relay. */
export class PendingConnections {
  /** Oldest first. */
  readonly #waiting = new Map<string, { socket: Socket; since: number }>();
  readonly #capacity: number;
  readonly #stopTicks: () => void;

  constructor(capacity = MOST_WAITING) {
    this.#capacity = capacity;
    this.#stopTicks = onTick(() => this.#evictWhile((since) => tickTime() - since >= PATIENCE));
  }

  /** The oldest gives way, since a real client is through in a few round trips. */
  enter(socket: Socket): void {
    const ends = endsOf(socket);
    this.#waiting.get(ends)?.socket.destroy();
    this.#waiting.delete(ends);
    this.#waiting.set(ends, { socket, since: tickTime() });
    socket.once("close", () => this.#waiting.get(ends)?.socket === socket && this.#waiting.delete(ends));
    this.#evictWhile(() => this.#waiting.size > this.#capacity);
  }

  leave(socket: Socket): void {
    this.#waiting.delete(endsOf(socket));
  }

  close(): void {
    this.#stopTicks();
    this.#evictWhile(() => true);
  }

  #evictWhile(condition: (since: number) => boolean): void {
    for (const [ends, { socket, since }] of this.#waiting) {
      if (!condition(since)) return;
      this.#waiting.delete(ends);
      socket.destroy();
    }
  }
}

/** Milliseconds that a closing socket gets to deliver its last packets. */
const CLOSE_TIMEOUT = 500;

/** Bytes that may wait for one client. Frames stop long before, so this bounds what a client can ask to be sent. */
const MOST_BACKLOG = 256 << 10;

/** More than the repeats of a whole handshake. */
const MOST_PACKETS_UNADMITTED = 64;

const SERVER_OPTIONS = {
  noServer: true,
  maxPayload: MAX_PACKET_BYTES,
  perMessageDeflate: false,
  closeTimeout: CLOSE_TIMEOUT,
};

/** A whole binary message. `ws` writes a header and its data apart, which makes each send a corked `writev`. */
function messageOf(packet: Uint8Array): Buffer {
  const isLong = packet.length >= 126;
  const message = Buffer.allocUnsafe((isLong ? 4 : 2) + packet.length);
  message[0] = 0x82;
  message[1] = isLong ? 126 : packet.length;
  if (isLong) message.writeUInt16BE(packet.length, 2);
  message.set(packet, message.length - packet.length);
  return message;
}

class WebSocketPeer implements Peer {
  readonly address: string;
  packetsLeft = MOST_PACKETS_UNADMITTED;
  readonly #onAdmitted: () => void;
  readonly #socket: WebSocket;
  readonly #stream: Duplex;

  constructor(socket: WebSocket, stream: Duplex, address: string, onAdmitted: () => void) {
    this.#socket = socket;
    this.#stream = stream;
    this.address = address;
    this.#onAdmitted = onAdmitted;
  }

  get backlog(): number {
    return this.#socket.bufferedAmount;
  }

  admitted(): void {
    this.packetsLeft = Number.POSITIVE_INFINITY;
    this.#onAdmitted();
  }

  send(packet: Uint8Array): void {
    if (this.backlog >= MOST_BACKLOG) this.#socket.terminate();
    else if (this.#socket.readyState === this.#socket.OPEN) this.#stream.write(messageOf(packet));
  }

  close(): void {
    this.#socket.close();
  }
}

function serve(socket: WebSocket, peer: WebSocketPeer, events: RelayTransportEvents): void {
  socket.on("message", (packet: Buffer, isBinary) => {
    if (--peer.packetsLeft < 0) {
      events.dropped("tooFrequent");
      socket.terminate();
    } else if (isBinary) events.packet(peer, packet);
    else events.dropped("malformed");
  });
  // `ws` closes the socket after any of its errors.
  socket.on("error", ({ code }: NodeJS.ErrnoException) => {
    if (code?.startsWith("WS_ERR_")) events.dropped(code.endsWith("_LENGTH") ? "oversized" : "malformed");
  });
  socket.on("close", () => events.closed(peer));
}

const askForUpgrade: RequestListener = (_request, response) => {
  response.writeHead(426, { upgrade: "websocket", connection: "close" }).end();
};

/** Tries the ports in turn, for as long as they are taken. */
async function listenOnAny(server: Server, host: string, [port, ...others]: number[]): Promise<void> {
  try {
    await once(server.listen({ host, port, exclusive: true }), "listening");
  } catch (error) {
    if (others.length === 0 || (error as NodeJS.ErrnoException).code !== "EADDRINUSE") throw error;
    await listenOnAny(server, host, others);
  }
}

/** `ports` is asked when the transport starts to listen. Any path of the URL will do, so a proxy may add one. */
export function webSocketRelay(host: string, ports: () => number[], tls?: SecureContextOptions): RelayTransport {
  return {
    queues: true,
    async listen(events) {
      const server = tls ? createSecureServer(tls, askForUpgrade) : createServer(askForUpgrade);
      const sockets = new WebSocketServer(SERVER_OPTIONS);
      await listenOnAny(server, await resolveHost(host), ports());
      const pending = new PendingConnections();
      let connections = 0;
      server.on("connection", (socket: Socket) => pending.enter(socket));
      server.on("upgrade", (request, stream, head) => {
        sockets.handleUpgrade(request, stream, head, (socket) => {
          serve(
            socket,
            new WebSocketPeer(socket, stream, String(connections++), () => pending.leave(request.socket)),
            events,
          );
        });
      });
      // Such as running out of file descriptors, which must not end the sessions that there are.
      server.on("error", () => {});
      return {
        urls: urlsOf(tls ? "wss" : "ws", host, (server.address() as AddressInfo).port),
        setTls: tls && ((next) => (server as SecureServer).setSecureContext(next)),
        async close() {
          const closed = new Promise((resolve) => server.close(resolve));
          pending.close();
          for (const socket of sockets.clients) socket.close();
          await closed;
        },
      };
    },
  };
}
