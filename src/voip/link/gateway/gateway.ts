import { createSecureContext, type SecureContextOptions } from "node:tls";
import {
  checkArray,
  checkBoolean,
  checkInteger,
  checkName,
  checkNumber,
  checkOptions,
  messageOf,
  wrong,
} from "../../../platform/addon.ts";
import { nodeImporter } from "../../../platform/node/addon.ts";
import { checkShortName } from "../../relay/settings.ts";
import { plainBytes, sameBytes } from "../../wire/bytes.ts";
import { type Close, cutDetail } from "../../wire/chunks.ts";
import { HELLO, KEY_BYTES, looksSealed, MAX_PACKET_BYTES, REQUEST } from "../../wire/packets.ts";
import { formatTicket, isUrl, MAX_URLS, schemeOf } from "../../wire/ticket.ts";
import { noTraffic } from "../connection-types.ts";
import { nodeCrypto } from "../node/crypto.ts";
import { udpRelay } from "../node/udp.ts";
import { webSocketRelay } from "../node/websocket.ts";
import { onTick, tickTime } from "../ticker.ts";
import {
  checkTransportModules,
  loadTransport,
  type Peer,
  type RelayTransport,
  type TransportListener,
  type TransportModule,
} from "../transport.ts";
import { type Admission, type HandshakeHost, HandshakeResponder } from "./handshake.ts";
import { type Endpoint, RelaySession, type SessionHost } from "./session.ts";
import { LONGEST_TICKET_SECONDS, outdates, readRecord, TicketRecords, Tokens } from "./tickets.ts";
import type { Gateway, GatewayCounters, GatewayEvents, GatewayOptions, TicketOptions, TicketRecord } from "./types.ts";

const SHORTEST_SECRET_BYTES = 16;

function isUsable(url: unknown): boolean {
  if (!isUrl(url)) return false;
  const scheme = schemeOf(url);
  if (scheme === "udp") return URL.canParse(url) && Number(new URL(url).port) > 0;
  return (scheme !== "ws" && scheme !== "wss") || URL.canParse(url);
}

export function checkUrls(name: string, urls: readonly string[]): string[] {
  if (checkArray(name, urls).length === 0 || urls.length > MAX_URLS) {
    throw new RangeError(`${name} must have from 1 to ${MAX_URLS} URLs, but has ${urls.length}`);
  }
  return Array.from(urls, (url, index) => {
    if (isUsable(url)) return url;
    throw wrong(`${name}[${index}]`, 'a URL such as "udp://host:port" or "wss://host/path"', url);
  });
}

/** Its errors never quote the secret. */
function checkSecret(secret: string | Uint8Array): Uint8Array {
  if (typeof secret !== "string" && !(secret instanceof Uint8Array)) {
    throw new TypeError(`secret must be a string or bytes, but got ${typeof secret}`);
  }
  const bytes = Buffer.from(secret);
  if (bytes.length >= SHORTEST_SECRET_BYTES) return bytes;
  throw new RangeError(`secret must have at least ${SHORTEST_SECRET_BYTES} bytes, but has ${bytes.length}`);
}

export interface GatewaySettings {
  publicUrls: string[] | undefined;
  secret: Uint8Array;
  maxSessions: number;
}

export function checkGatewayOptions(options: GatewayOptions): GatewaySettings {
  checkOptions("options", options, ["transports", "publicUrls", "secret", "maxSessions"]);
  const { transports, publicUrls, secret = nodeCrypto.random(KEY_BYTES), maxSessions = 10_000 } = options;
  if (checkArray("transports", transports).length === 0) throw new RangeError("A relay needs at least one transport");
  return {
    publicUrls: publicUrls === undefined ? undefined : checkUrls("publicUrls", publicUrls),
    secret: checkSecret(secret),
    maxSessions: checkInteger("maxSessions", maxSessions, 1),
  };
}

export function checkTicketOptions(options: TicketOptions, ownUrls: readonly string[]): Required<TicketOptions> {
  const { urls, expiresIn = 60 } = checkOptions("options", options, ["urls", "expiresIn"]);
  return {
    urls: urls === undefined ? ownUrls : checkUrls("urls", urls),
    expiresIn: checkNumber("expiresIn", expiresIn, 0, LONGEST_TICKET_SECONDS),
  };
}

/** Milliseconds that a reconnect secret lasts, and after which a connected client is given another. */
const SECRET_LIFE = 3_600_000;
const SECRET_RENEWAL = 600_000;

const CHORES_INTERVAL = 1000;

class RelayGateway implements Gateway, HandshakeHost, SessionHost {
  urls: readonly string[] = [];
  readonly sessions = new Map<string, RelaySession>();
  readonly counters: GatewayCounters = {
    ...noTraffic(),
    staleFrames: 0,
    sessionsOpened: 0,
    refusals: 0,
    dropped: { empty: 0, oversized: 0, malformed: 0, forged: 0, replayed: 0, tooFrequent: 0 },
  };
  readonly events: GatewayEvents;
  readonly tokens: Tokens;
  readonly records = new TicketRecords();
  readonly clock = this.records.clock;
  readonly #settings: GatewaySettings;
  readonly #endpoints: Endpoint[] = [];
  readonly #listeners: TransportListener[] = [];
  readonly #stopTicks = onTick(() => this.#tick());
  #choresAt = 0;
  #open = false;
  #closing: Promise<void> | undefined;

  constructor(settings: GatewaySettings, events: GatewayEvents) {
    this.#settings = settings;
    this.events = events;
    this.tokens = new Tokens(settings.secret);
  }

  async listen(transports: readonly RelayTransport[]): Promise<void> {
    for (const transport of transports) {
      const endpoint: Endpoint = {
        scheme: "",
        queues: transport.queues === true,
        handshakes: new HandshakeResponder(this),
        sessions: new Map(),
        departures: new Map(),
      };
      const listener = await transport.listen({
        packet: (peer, packet) => this.#receive(endpoint, peer, packet),
        closed: (peer) => endpoint.sessions.get(peer.address)?.pathClosed(),
        dropped: (why) => this.counters.dropped[why]++,
      });
      this.#endpoints.push(endpoint);
      this.#listeners.push(listener);
      endpoint.scheme = schemeOf(checkUrls("A transport's urls", listener.urls)[0]) ?? "";
    }
    this.urls = this.#settings.publicUrls ?? this.#listeners.flatMap(({ urls }) => urls);
    this.#open = true;
  }

  issueTicket(player: string, options: TicketOptions = {}): string {
    const { urls, expiresIn } = checkTicketOptions(options, this.urls);
    const issuedAt = this.records.stamp(checkShortName("player", player));
    const expiresAt = Math.round(Date.now() + 1000 * expiresIn);
    const credential = this.tokens.issue({ player, issuedAt, expiresAt, holder: "" });
    return formatTicket({ player, urls, expiresAt, credential });
  }

  revoke(player: string, detail?: string): void {
    if (detail !== undefined && typeof detail !== "string") throw wrong("detail", "a string", detail);
    const record: TicketRecord = {
      player,
      issuedAt: this.records.stamp(checkShortName("player", player)),
      holder: null,
      attempt: 0,
    };
    if (detail) record.detail = cutDetail(detail);
    this.#enforce(record);
    this.events.ticketRecord?.({ ...record });
  }

  mergeTicketRecord(value: unknown): boolean {
    const record = readRecord(value);
    if (record) this.#enforce(record);
    return record !== undefined;
  }

  ticketRecordOf(player: string): Readonly<TicketRecord> | undefined {
    return this.records.recordOf(player);
  }

  ticketRecords(): TicketRecord[] {
    return this.records.records();
  }

  close(): Promise<void> {
    this.#open = false;
    this.#stopTicks();
    for (const session of this.sessions.values()) this.endSession(session, { reason: "shutdown" }, true);
    this.#closing ??= Promise.all(this.#listeners.map(async (listener) => listener.close())).then(() => {});
    return this.#closing;
  }

  hasRoomFor(player: string): boolean {
    return this.sessions.size < this.#settings.maxSessions || this.sessions.has(player);
  }

  endSession(session: RelaySession, close: Close, tellClient: boolean, keepPath = false): void {
    this.sessions.delete(session.player);
    session.endpoint.sessions.delete(session.peer.address);
    session.endpoint.departures.set(session.peer.address, tickTime());
    session.end(tellClient ? close : undefined, () => {
      try {
        if (!keepPath) session.peer.close();
      } catch {
        // A game's transport that cannot close one path must not end the others.
      }
    });
    this.events.closed(session, close.reason);
  }

  #receive(endpoint: Endpoint, peer: Peer, packet: Uint8Array): void {
    if (!this.#open) return;
    const { counters } = this;
    counters.packetsIn++;
    counters.bytesIn += packet.length;
    const session = endpoint.sessions.get(peer.address);
    if (looksSealed(packet)) {
      if (session) session.receive(plainBytes(packet));
      else if (!endpoint.departures.has(peer.address)) counters.dropped.forged++;
    } else if (packet.length === 0) counters.dropped.empty++;
    else if (packet.length > MAX_PACKET_BYTES) counters.dropped.oversized++;
    else if (packet[0] !== HELLO && packet[0] !== REQUEST) counters.dropped.malformed++;
    else if (session && !session.handshakePackets.take()) counters.dropped.tooFrequent++;
    // The answer to a repeated request is on its way, and is sent again until it is acked.
    else if (!session || !sameBytes(packet, session.request)) {
      const admission = endpoint.handshakes.receive(peer, packet);
      if (admission) this.#admit(endpoint, peer, admission);
    }
  }

  #admit(endpoint: Endpoint, peer: Peer, admission: Admission): void {
    const { record } = admission;
    const neighbour = endpoint.sessions.get(peer.address);
    if (neighbour) {
      const close = neighbour.player === record.player ? outdates(record, neighbour.record) : undefined;
      this.endSession(neighbour, close ?? { reason: "lost" }, false, true);
    }
    this.#enforce(record);
    this.events.ticketRecord?.({ ...record });
    // A handler may have revoked the ticket, or closed the gateway.
    if (!this.#open || !this.records.isNewest(record)) return;
    const session = new RelaySession(this, endpoint, peer, admission);
    this.sessions.set(session.player, session);
    endpoint.sessions.set(peer.address, session);
    this.counters.sessionsOpened++;
    peer.admitted?.();
    this.#giveSecret(session);
    this.events.opened(session);
    session.flush();
  }

  #enforce(record: TicketRecord): void {
    const session = this.records.merge(record) && this.sessions.get(record.player);
    const close = session && outdates(record, session.record);
    if (close) this.endSession(session, close, true);
  }

  #giveSecret(session: RelaySession): void {
    const { player, issuedAt, holder } = session.record;
    this.records.prolong(player);
    session.sendSecret(
      this.tokens.issue({ player, issuedAt, expiresAt: Date.now() + SECRET_LIFE, holder: holder ?? "" }),
    );
  }

  #tick(): void {
    for (const session of this.sessions.values()) session.tick();
    if (tickTime() < this.#choresAt) return;
    this.#choresAt = tickTime() + CHORES_INTERVAL;
    const now = Date.now();
    for (const session of this.sessions.values()) {
      if (now - session.secretSentAt >= SECRET_RENEWAL) this.#giveSecret(session);
    }
    this.records.forgetOld();
    for (const { handshakes, departures } of this.#endpoints) {
      handshakes.forgetOld();
      for (const [address, at] of departures) if (tickTime() - at >= CHORES_INTERVAL) departures.delete(address);
    }
  }
}

/** Binds the transports. Rejects, with all of them closed again, if one cannot listen. */
export async function openGateway(options: GatewayOptions, events: GatewayEvents): Promise<Gateway> {
  const gateway = new RelayGateway(checkGatewayOptions(options), events);
  try {
    await gateway.listen(options.transports);
  } catch (error) {
    await gateway.close();
    throw error;
  }
  return gateway;
}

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
