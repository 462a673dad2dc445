import { createSocket, type Socket, type SocketOptions } from "node:dgram";
import { isIPv6 } from "node:net";
import { networkInterfaces } from "node:os";
import type { ClientTransport, Peer, RelayTransport, RelayTransportEvents, TransportListener } from "../transport.ts";
import { isWildcard, resolveHost, urlsOf } from "./addresses.ts";

/** Holds a crowd's packets through a pause of the relay's thread. The system may grant less. */
const RELAY_BUFFER_BYTES = 4 << 20;

/** Only addresses are ever sent to, and Node's own lookup would put off each packet to a later tick. */
function createSocketFor(address: string, reuseAddr = false): Socket {
  const family = isIPv6(address) ? 6 : 4;
  const lookup: SocketOptions["lookup"] = (name, _options, done) => done(null, name, family);
  return createSocket({ type: `udp${family}`, lookup, reuseAddr });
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

export const udpClient: ClientTransport = {
  schemes: ["udp"],
  async connect(url, events) {
    const { hostname, port } = new URL(url);
    const address = await resolveHost(hostname);
    const socket = createSocketFor(address);
    // Connected, it hears no other sender, and learns at once when the relay's port has closed.
    await started(socket, (done) => socket.connect(Number(port), address, done));
    socket.on("message", (packet) => events.packet(packet));
    // Linux reports a refusal ahead of the packets that came before it, such as a goodbye. The loop's next turn reads those.
    socket.on("error", (error) => setImmediate(() => setImmediate(() => events.closed(error))));
    return {
      send: (packet) => socket.send(packet),
      close: () => socket.close(),
      get backlog() {
        return socket.getSendQueueSize();
      },
    };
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

const close = (socket: Socket): Promise<void> => new Promise((resolve) => socket.close(resolve));

async function bind(address: string, port: number, isShared: boolean, events: RelayTransportEvents): Promise<Socket> {
  const socket = createSocketFor(address, isShared);
  // Its handler of errors stays. A later one concerns a single packet, and must not end the relay.
  await started(socket, (done) => socket.bind({ address, port, exclusive: true }, done));
  try {
    socket.setRecvBufferSize(RELAY_BUFFER_BYTES);
    socket.setSendBufferSize(RELAY_BUFFER_BYTES);
  } catch {
    // Some systems refuse a size above their limit, and the default will do.
  }
  return socket.on("message", (packet, from) => {
    // Nothing can be sent to port 0.
    if (from.port === 0) events.dropped("malformed");
    else events.packet(new UdpPeer(socket, from.address, from.port), packet);
  });
}

/** The least milliseconds between two looks at the machine's addresses. */
const SCAN_INTERVAL = 1000;

/**
 * A wildcard's replies leave from whichever address the route prefers, and a client or its NAT drops those from one that
 * it did not send to. Node cannot choose a datagram's source, so each local address gets a socket of its own beside the
 * wildcard's. A packet that still reaches the wildcard shows that the machine has gained an address.
 */
async function listenOnAll(wildcard: string, port: number, events: RelayTransportEvents): Promise<UdpListener> {
  const fallback = await bind(wildcard, port, true, events);
  const sockets = new Map([[wildcard, Promise.resolve<Socket | undefined>(fallback)]]);
  let scannedAt = Number.NEGATIVE_INFINITY;
  const add = (address: string): void => {
    if (sockets.has(address)) return;
    // An address may be gone again, or not be ready. The wildcard serves it until the next scan.
    sockets.set(
      address,
      bind(address, port, true, events).catch(() => void sockets.delete(address)),
    );
  };
  const scan = (): void => {
    if (performance.now() - scannedAt < SCAN_INTERVAL) return;
    scannedAt = performance.now();
    for (const { address, family, scopeid } of Object.values(networkInterfaces()).flatMap((each) => each ?? [])) {
      if (family === "IPv4" || (wildcard === "::" && !scopeid)) add(address);
    }
  };
  fallback.on("message", scan);
  scan();
  await Promise.all(sockets.values());
  return {
    // The whole of 127.0.0.0/8 is local, though the system lists one address of it.
    reachedAt(urls) {
      for (const url of urls) for (const address of url.match(/(?<=^udp:\/\/)127[\d.]+(?=:)/i) ?? []) add(address);
    },
    async close() {
      fallback.off("message", scan);
      for (const socket of await Promise.all(sockets.values())) if (socket) await close(socket);
    },
  };
}

type UdpListener = Omit<TransportListener, "urls">;

/** `onBound` is told the port that it got. */
export function udpRelay(host: string, wantedPort: number, onBound: (port: number) => void): RelayTransport {
  return {
    async listen(events) {
      const address = await resolveHost(host);
      // Only a socket that does not share its port finds out whether that is taken.
      const socket = await bind(address, wantedPort, false, events);
      const { port } = socket.address();
      const urls = urlsOf("udp", host, port);
      onBound(port);
      if (!isWildcard(address)) return { urls, close: () => close(socket) };
      await close(socket);
      return { urls, ...(await listenOnAll(address, port, events)) };
    },
  };
}
