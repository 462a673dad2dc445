import type { Socket } from "node:net";
import { onTick, tickTime } from "../ticker.ts";

/** Milliseconds for a TCP connection to get through TLS, the upgrade and the handshake. */
const PATIENCE = 10_000;

const MOST_WAITING = 1024;

/** The same for a TCP socket and the TLS socket over it. */
const endsOf = (socket: Socket): string => `${socket.remoteAddress} ${socket.remotePort} ${socket.localAddress}`;

/** The connections that have not shown a ticket. They are few and short-lived, so strangers cannot fill the relay. */
export class Lobby {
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
