import { schema as s } from "../../../platform/addon.ts";
import { plainBytes, sameBytes } from "../../wire/bytes.ts";
import { type Close, cutDetail } from "../../wire/chunks.ts";
import { HELLO, looksSealed, MAX_PACKET_BYTES, MOVE, REQUEST } from "../../wire/packets.ts";
import { formatTicket, isUrl, schemeOf, writeCredential } from "../../wire/ticket.ts";
import { readOffer } from "../../wire/webrtc.ts";
import { type GatewayCounters, noTraffic } from "../connection-types.ts";
import { onTick, tickTime } from "../timing.ts";
import type { Peer, RelayTransport, TransportListener } from "../transport.ts";
import { type Admission, type HandshakeHost, HandshakeResponder } from "./handshake.ts";
import { RateLimit, RateLimits } from "./rate-limit.ts";
import { type ClientPath, type Endpoint, type GatewayEvents, RelaySession, type SessionHost } from "./session.ts";
import { outdates, type TicketRecord, TicketRecords, Tokens } from "./tickets.ts";

/** Milliseconds that a reconnect secret lasts, and after which a connected client is given another. */
const SECRET_LIFE = 3_600_000;
const SECRET_RENEWAL = 600_000;

const CHORES_INTERVAL = 1000;

/** Some of a relay's options, which have been checked. */
export interface GatewaySettings {
  publicUrls?: readonly string[];
  secret: Uint8Array;
  maxClients: number;
}

/** The relay's side of every link. All of it runs in the relay's worker. */
export class Gateway implements HandshakeHost<RelaySession>, SessionHost {
  urls: readonly string[] = [];
  /** When the relay began to keep ticket records, or the first of its cluster did, in milliseconds since 1970. */
  foundedAt = Date.now();
  isOverloaded = false;
  /** By player id. */
  readonly sessions = new Map<string, RelaySession>();
  readonly sessionsById = new Map<string, RelaySession>();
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
  readonly listeners: TransportListener[] = [];
  readonly #settings: GatewaySettings;
  readonly #endpoints: Endpoint[] = [];
  /** A data channel costs a certificate and a DTLS handshake. */
  readonly #offers = new RateLimit(50, 500);
  readonly #offersByPlayer = new RateLimits(0.2, 10);
  readonly #stopTicks = onTick(() => this.#tick());
  #choresAt = 0;
  #open = false;
  #closing: Promise<void> | undefined;

  constructor(settings: GatewaySettings, events: GatewayEvents) {
    this.#settings = settings;
    this.events = events;
    this.tokens = new Tokens(settings.secret);
    this.records.clock.witness(this.foundedAt);
  }

  /** Milliseconds that packets wait, at most, after they have been handed to a transport. */
  get sendWait(): number {
    return this.listeners.reduce((longest, { sendWait = 0 }) => Math.max(longest, sendWait), 0);
  }

  /** Binds the transports, in the order for clients to try. If one cannot listen, it closes all and rejects. */
  async listen(transports: readonly RelayTransport[]): Promise<void> {
    try {
      for (const transport of transports) await this.#bind(transport);
    } catch (error) {
      await this.close();
      throw error;
    }
    this.urls = this.#settings.publicUrls ?? this.listeners.flatMap(({ urls, answer }) => (answer ? [] : urls));
    for (const listener of this.listeners) listener.reachedAt?.(this.urls);
    this.#open = true;
  }

  /** `expiresIn` is in seconds. */
  issueTicket(player: string, { urls = this.urls, expiresIn = 60 } = {}): string {
    const expiresAt = Math.round(Date.now() + 1000 * expiresIn);
    const credential = this.tokens.issue({ player, issuedAt: this.records.stamp(player), expiresAt, holder: "" });
    for (const listener of this.listeners) listener.reachedAt?.(urls);
    return formatTicket({ player, urls, expiresAt, credential });
  }

  /** Ends the player's session, and voids all their tickets and reconnect secrets so far. The client is told `detail`. */
  revoke(player: string, detail?: string): void {
    const record: TicketRecord = { player, issuedAt: this.records.stamp(player), holder: null, attempt: 0 };
    if (detail) record.detail = cutDetail(detail);
    this.enforce(record);
    this.events.ticketRecord({ ...record });
  }

  /** Takes in a record of this relay or another, and ends a session that it outdates. */
  enforce(record: TicketRecord): void {
    const session = this.records.merge(record) && this.sessions.get(record.player);
    const close = session && outdates(record, session.admission.record);
    if (close) this.endSession(session, close, true);
  }

  /** Tells the clients, who move on to their tickets' other relays. */
  close(): Promise<void> {
    this.#open = false;
    this.#stopTicks();
    for (const session of this.sessions.values()) this.endSession(session, { reason: "shutdown" }, true);
    this.#closing ??= Promise.all(this.listeners.map(async (listener) => listener.close())).then(() => {});
    return this.#closing;
  }

  hasRoomFor(player: string): boolean {
    return this.sessions.size < this.#settings.maxClients || this.sessions.has(player);
  }

  offered(session: RelaySession, message: unknown): void {
    const offer = readOffer(message);
    const listener = this.listeners.find(({ answer }) => answer);
    if (!offer) this.counters.dropped.malformed++;
    else if (!listener) session.sendControl({ answer: null });
    else if (!this.#offersByPlayer.take(session.player) || !this.#offers.take()) this.counters.dropped.tooFrequent++;
    else {
      session.dataChannel?.close();
      session.dataChannel = listener.answer?.(offer, (answer) => session.sendControl({ answer }));
    }
  }

  endSession(session: RelaySession, close: Close, tellClient: boolean, keepPath = false): void {
    this.sessions.delete(session.player);
    this.sessionsById.delete(session.admission.id);
    this.#dropSpare(session);
    session.end(tellClient ? close : undefined, () => release(session.path, keepPath));
    session.dataChannel?.close();
    this.events.closed(session, close.reason);
  }

  async #bind(transport: RelayTransport): Promise<void> {
    const endpoint: Endpoint = {
      scheme: "",
      queues: transport.queues === true,
      handshakes: new HandshakeResponder(this),
      sessions: new Map(),
      departures: new Map(),
    };
    const listener = await transport.listen({
      packet: (peer, packet) => this.#receive(endpoint, peer, packet),
      closed: (peer) => this.#userOf({ endpoint, peer })?.pathClosed(),
      dropped: (why) => this.counters.dropped[why]++,
    });
    this.#endpoints.push(endpoint);
    this.listeners.push(listener);
    const { urls } = listener;
    if (!Array.isArray(urls) || !isUrl(urls[0]) || !urls.every(isUrl))
      throw s.wrong("A transport's urls", "URLs", urls);
    endpoint.scheme = schemeOf(urls[0]) ?? "";
  }

  #receive(endpoint: Endpoint, peer: Peer, packet: Uint8Array): void {
    if (!this.#open) return;
    const { counters } = this;
    counters.packetsIn++;
    counters.bytesIn += packet.length;
    const session = endpoint.sessions.get(peer.address);
    if (looksSealed(packet)) {
      if (session) session.receiveFrom(endpoint, peer, plainBytes(packet));
      else if (!endpoint.departures.has(peer.address)) counters.dropped.forged++;
    } else if (packet.length === 0) counters.dropped.empty++;
    else if (packet.length > MAX_PACKET_BYTES) counters.dropped.oversized++;
    else if (packet[0] !== HELLO && packet[0] !== REQUEST && packet[0] !== MOVE) counters.dropped.malformed++;
    else if (session && !session.handshakePackets.take()) counters.dropped.tooFrequent++;
    // The answer to a repeated request is on its way, and is sent again until it is acked.
    else if (!session || !sameBytes(packet, session.admission.request)) {
      const granted = endpoint.handshakes.receive(peer, packet);
      if (granted instanceof RelaySession) this.#addPath(granted, { endpoint, peer });
      else if (granted) this.#admit(granted, { endpoint, peer });
    }
  }

  #admit(admission: Admission, path: ClientPath): void {
    const { record } = admission;
    const earlier = this.#userOf(path, true);
    if (earlier) {
      const close = earlier.player === record.player ? outdates(record, earlier.admission.record) : undefined;
      this.endSession(earlier, close ?? { reason: "lost" }, false, true);
    }
    this.enforce(record);
    this.events.ticketRecord({ ...record });
    // A handler may have revoked the ticket, or closed the gateway.
    if (!this.#open || !this.records.isNewest(record)) return;
    const session = new RelaySession(this, path, admission);
    this.sessions.set(session.player, session);
    this.sessionsById.set(admission.id, session);
    claim(path, session);
    this.counters.sessionsOpened++;
    this.#giveSecret(session);
    this.events.opened(session);
    session.flush();
  }

  #addPath(session: RelaySession, path: ClientPath): void {
    const user = this.#userOf(path, true);
    if (!user) {
      this.#dropSpare(session);
      session.spare = path;
      claim(path, session);
    } else if (user !== session) return;
    session.confirm(path.peer);
  }

  /** The session that sends by a path. One that only has it as a spare lets go of it. */
  #userOf({ endpoint, peer }: ClientPath, keepPath = false): RelaySession | undefined {
    const session = endpoint.sessions.get(peer.address);
    return session?.isSpare(endpoint, peer) ? this.#dropSpare(session, keepPath) : session;
  }

  #dropSpare(session: RelaySession, keepPath = false): undefined {
    const { spare } = session;
    session.spare = undefined;
    if (spare) release(spare, keepPath);
  }

  #giveSecret(session: RelaySession): void {
    const { player, issuedAt, holder } = session.admission.record;
    this.records.prolong(player);
    const credential = this.tokens.issue({
      player,
      issuedAt,
      expiresAt: Date.now() + SECRET_LIFE,
      holder: holder ?? "",
    });
    session.sendControl({ secret: writeCredential(credential) });
    session.secretSentAt = Date.now();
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
    this.#offersByPlayer.forgetFull();
    for (const { handshakes, departures } of this.#endpoints) {
      handshakes.forgetOld();
      for (const [address, at] of departures) if (tickTime() - at >= CHORES_INTERVAL) departures.delete(address);
    }
  }
}

function claim({ endpoint, peer }: ClientPath, session: RelaySession): void {
  endpoint.sessions.set(peer.address, session);
  peer.admitted?.();
}

function release({ endpoint, peer }: ClientPath, keepOpen: boolean): void {
  endpoint.sessions.delete(peer.address);
  endpoint.departures.set(peer.address, tickTime());
  try {
    if (!keepOpen) peer.close();
  } catch {
    // A game's transport that cannot close one path must not end the others.
  }
}
