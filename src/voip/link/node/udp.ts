import { createSocket, type Socket, type SocketOptions } from "node:dgram";
import { isIPv6 } from "node:net";
import type { ClientTransport, PacketSocket, Peer, RelayTransport } from "../transport.ts";
import { resolveHost, urlsOf } from "./addresses.ts";

/** Holds a crowd's packets through a pause of the relay's thread. The system may grant less. */
const RELAY_BUFFER_BYTES = 4 << 20;

/** Only addresses are ever sent to, and Node's own lookup would put off each packet to a later tick. */
function createSocketFor(address: string): Socket {
  const family = isIPv6(address) ? 6 : 4;
  const lookup: SocketOptions["lookup"] = (name, _options, done) => done(null, name, family);
  return createSocket({ type: `udp${family}`, lookup });
}

/** Closes the socket if `begin` fails. */
function started(socket: Socket, begin: (done: (error?: Error) => void) => void): Promise<void> {
  return new Promise<void>((resolve, reject) => {
    socket.on("error", reject);
    begin((error) => (error ? reject(error) : resolve()));
  }).catch((error: unknown) => {
    socket.close();
    throw error;
  });
}

class ConnectedSocket implements PacketSocket {
  readonly #socket: Socket;

  constructor(socket: Socket) {
    this.#socket = socket;
  }

  get backlog(): number {
    return this.#socket.getSendQueueSize();
  }

  send(packet: Uint8Array): void {
    this.#socket.send(packet);
  }

  close(): void {
    this.#socket.close();
  }
}

export const udpClient: ClientTransport = {
  schemes: ["udp"],
  async connect(url, events) {
    const { hostname, port } = new URL(url);
    const address = await resolveHost(hostname);
    const socket = createSocketFor(address);
    // Connected, it hears no other sender, and learns at once when the relay's port has closed.
    await started(socket, (done) => socket.connect(Number(port), address, done));
    socket.on("message", (packet) => events.packet(packet));
    socket.on("error", (error) => events.closed(error));
    return new ConnectedSocket(socket);
  },
};

/** Bytes that may wait for a network card that cannot keep up. Node's own queue has no limit. */
const MOST_QUEUED_BYTES = 1 << 20;

class UdpPeer implements Peer {
  readonly address: string;
  readonly #socket: Socket;
  readonly #host: string;
  readonly #port: number;

  constructor(socket: Socket, host: string, port: number) {
    this.address = `${host}:${port}`;
    this.#socket = socket;
    this.#host = host;
    this.#port = port;
  }

  send(packet: Uint8Array): void {
    if (this.#socket.getSendQueueSize() < MOST_QUEUED_BYTES) this.#socket.send(packet, this.#port, this.#host);
  }

  close(): void {}
}

/** `bound` is told the port that it got. */
export function udpRelay(host: string, port: number, bound: (port: number) => void): RelayTransport {
  return {
    async listen(events) {
      const address = await resolveHost(host);
      const socket = createSocketFor(address);
      // Its handler of errors stays. A later one concerns a single packet, and must not end the relay.
      await started(socket, (done) => socket.bind({ address, port, exclusive: true }, done));
      try {
        socket.setRecvBufferSize(RELAY_BUFFER_BYTES);
        socket.setSendBufferSize(RELAY_BUFFER_BYTES);
      } catch {
        // Some systems refuse a size above their limit, and the default will do.
      }
      socket.on("message", (packet, from) => {
        // Nothing can be sent to port 0.
        if (from.port === 0) events.dropped("malformed");
        else events.packet(new UdpPeer(socket, from.address, from.port), packet);
      });
      bound(socket.address().port);
      return {
        urls: urlsOf("udp", host, socket.address().port),
        close: () => new Promise((resolve) => socket.close(resolve)),
      };
    },
  };
}
