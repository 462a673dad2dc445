import { checkServerIdentity, type PeerCertificate } from "node:tls";
import type { ConnectionOptions, NatsConnection } from "@nats-io/transport-node";
import { messageOf } from "../../../platform/addon.ts";
import { importPackage } from "../../../platform/node/addon.ts";
import { type ClusterConfig, natsUrlOf } from "../options.ts";

/** Times are in milliseconds. A server that has died is left at once, and one that hangs after about 1.5 s. */
const CONNECTION: ConnectionOptions = {
  name: "tutti-relay",
  noEcho: true,
  noRandomize: true,
  ignoreClusterUpdates: true,
  ignoreAuthErrorAbort: true,
  maxReconnectAttempts: -1,
  reconnectTimeWait: 100,
  reconnectJitter: 50,
  reconnectJitterTLS: 50,
  timeout: 2000,
  pingInterval: 500,
  maxPingOut: 2,
};

/** How long the last messages get to leave, in milliseconds. */
const CLOSE_TIMEOUT = 500;

/** NATS's own default. */
const USUAL_MAX_PAYLOAD = 1 << 20;

/** The client would hold a server that is given by its IP address to the name "localhost". Any listed one will do here. */
function tlsOf({ servers, tls }: ClusterConfig): ConnectionOptions["tls"] {
  const hosts = servers.map((server) => new URL(natsUrlOf(server)).hostname.replace(/^\[|\]$/g, ""));
  const check = (_name: string, certificate: PeerCertificate): Error | undefined => {
    const errors = hosts.map((host) => checkServerIdentity(host, certificate));
    return errors.includes(undefined) ? undefined : errors[0];
  };
  return tls && Object.assign({ checkServerIdentity: check }, tls);
}

/** Core NATS, which delivers each publisher's messages in order and at most once. */
export class NatsBus {
  readonly counters = { connected: true, reconnects: 0, bytesIn: 0, bytesOut: 0 };
  /** The cluster's, with which its subjects begin. */
  readonly name: string;
  readonly #nats: NatsConnection;
  readonly #warn: (message: string) => void;
  /** So that one that repeats is told once. */
  #lastError = "";

  /** Rejects if the package is missing, or no server lets it in. */
  static async open(options: ClusterConfig, warn: (message: string) => void): Promise<NatsBus> {
    const { servers, token, user, password: pass } = options;
    const { connect } = await importPackage<typeof import("@nats-io/transport-node")>("@nats-io/transport-node");
    try {
      return new NatsBus(
        await connect({ ...CONNECTION, servers: [...servers], token, user, pass, tls: tlsOf(options) }),
        options.name,
        warn,
      );
    } catch (cause) {
      throw new Error(`cannot connect to NATS at ${servers.join(", ")}: ${messageOf(cause)}`, { cause });
    }
  }

  private constructor(nats: NatsConnection, name: string, warn: (message: string) => void) {
    this.#nats = nats;
    this.name = name;
    this.#warn = warn;
    void this.#watch();
  }

  /** In bytes. */
  get maxPayload(): number {
    return this.#nats.info?.max_payload ?? USUAL_MAX_PAYLOAD;
  }

  /** Keeps the bytes until they are written. Without a server it drops them: speech would be stale, and news is asked for again. */
  publish(subject: string, bytes: Uint8Array): void {
    if (!this.counters.connected || this.#nats.isClosed()) return;
    try {
      this.#nats.publish(subject, bytes);
      this.counters.bytesOut += bytes.length;
    } catch (error) {
      this.#complain(error);
    }
  }

  /** It outlasts a change of server. Returns the remover. */
  subscribe(subject: string, receive: (bytes: Uint8Array) => void): () => void {
    if (this.#nats.isClosed()) return () => {};
    const subscription = this.#nats.subscribe(subject, {
      // An error is a refused permission, which comes as a status too.
      callback: (error, message) => {
        if (error) return;
        this.counters.bytesIn += message.data.length;
        receive(message.data);
      },
    });
    return () => subscription.unsubscribe();
  }

  /** Resolves when the server has answered all that was sent so far, or the connection has broken. */
  flush(): Promise<void> {
    return this.#nats.flush().catch(() => {});
  }

  async close(): Promise<void> {
    const timeout = new Promise((resolve) => setTimeout(resolve, CLOSE_TIMEOUT).unref());
    if (this.counters.connected) await Promise.race([this.flush(), timeout]);
    await Promise.race([this.#nats.close(), timeout]);
  }

  async #watch(): Promise<void> {
    for await (const status of this.#nats.status()) {
      if (status.type === "error") this.#complain(status.error);
      else if (status.type === "close") this.counters.connected = false;
      else if (status.type === "disconnect" && this.counters.connected) {
        this.counters.connected = false;
        this.#warn(`lost NATS at ${status.server}, and hears no other relay until it has a server again`);
      } else if (status.type === "reconnect") {
        this.counters.connected = true;
        this.counters.reconnects++;
      }
    }
  }

  #complain(error: unknown): void {
    if (messageOf(error) !== this.#lastError) this.#warn(`NATS: ${messageOf(error)}`);
    this.#lastError = messageOf(error);
  }
}
