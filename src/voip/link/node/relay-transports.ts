import { createSecureContext, type SecureContextOptions } from "node:tls";
import { checkBoolean, checkInteger, checkName, checkOptions, messageOf, wrong } from "../../../platform/addon.ts";
import { nodeImporter } from "../../../platform/node/addon.ts";
import type { RelayTransport, TransportModule } from "../transport.ts";
import { checkTransportModules, loadTransport } from "../transport-modules.ts";
import { udpRelay } from "./udp.ts";
import { webSocketRelay } from "./websocket.ts";

/** In PEM: the contents, not the files' names. */
export interface TlsOptions {
  key: string | Uint8Array;
  /** The whole chain. */
  cert: string | Uint8Array;
  /** Of an encrypted key. */
  passphrase?: string;
}

export interface RelayTransportOptions {
  /** The address or name to bind to. Default: "127.0.0.1", which only this machine reaches. */
  host?: string;
  /** For both UDP and TCP. Default: 0, which takes a free one. */
  port?: number;
  /** Default: true. */
  udp?: boolean;
  /** Default: true. */
  websocket?: boolean;
  /** Serves `wss` instead of `ws`. */
  tls?: TlsOptions;
  /** A game's own. Clients try them before the built-in ones. */
  transports?: readonly TransportModule[];
}

/** A `Buffer` arrives in a worker as a plain array. */
function pemOf(name: string, value: unknown): Buffer {
  if (typeof value === "string" || value instanceof Uint8Array) return Buffer.from(value);
  throw wrong(name, "PEM, as a string or bytes", value);
}

function checkTls(tls: TlsOptions): SecureContextOptions {
  const { key, cert, passphrase } = checkOptions("tls", tls, ["key", "cert", "passphrase"]);
  const options = { key: pemOf("tls.key", key), cert: pemOf("tls.cert", cert), passphrase };
  try {
    createSecureContext(options);
  } catch (cause) {
    const expected = "tls must hold a matching key and certificate in PEM (the contents, not the files' names)";
    throw new TypeError(`${expected}: ${messageOf(cause)}`, { cause });
  }
  return options;
}

/** The transports for `openGateway`, which binds them, in the order for clients to try. */
export async function openRelayTransports(options: RelayTransportOptions = {}): Promise<RelayTransport[]> {
  checkOptions("options", options, ["host", "port", "udp", "websocket", "tls", "transports"]);
  const { host = "127.0.0.1", port = 0, udp = true, websocket = true, tls, transports: modules = [] } = options;
  checkName("host", host);
  checkInteger("port", port, 0, 65535);
  const secure = tls === undefined ? undefined : checkTls(tls);
  if (secure && !websocket) throw new TypeError("tls is for WebSocket, which is turned off");
  const loading = checkTransportModules(modules).map((each) =>
    loadTransport<RelayTransport>(each, "listen", nodeImporter),
  );
  const transports = await Promise.all(loading);

  // A free port is the same for both where it can be, so that a firewall needs one number.
  const tcpPorts = [port];
  if (checkBoolean("udp", udp)) transports.push(udpRelay(host, port, (bound) => port === 0 && tcpPorts.unshift(bound)));
  if (checkBoolean("websocket", websocket)) transports.push(webSocketRelay(host, () => tcpPorts, secure));
  return transports;
}
