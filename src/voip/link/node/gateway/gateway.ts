import { wrong } from "../../../../platform/addon.ts";
import { plainBytes, sameBytes } from "../../../wire/bytes.ts";
import { cutDetail, type Farewell } from "../../../wire/chunks.ts";
import { MAX_PACKET_BYTES } from "../../../wire/limits.ts";
import { HELLO, looksSealed, REQUEST } from "../../../wire/packets.ts";
import { formatTicket, schemeOf } from "../../../wire/ticket.ts";
import type {
  Gateway,
  GatewayCounters,
  GatewayEvents,
  GatewayOptions,
  TicketOptions,
  TicketRecord,
} from "../../gateway-types.ts";
import { checkShortName } from "../../short-name.ts";
import { onTick, tickTime } from "../../ticker.ts";
import { noTraffic } from "../../traffic.ts";
import type { Peer, RelayTransport, TransportListener } from "../../transport.ts";
import { type Admission, Door, type House } from "./door.ts";
import { Ledger, outdates, readRecord } from "./ledger.ts";
import { checkGatewayOptions, checkTicketOptions, checkUrls, type GatewaySettings } from "./options.ts";
import { type Entrance, RelaySession, type SessionHost } from "./session.ts";
import { Tokens } from "./tokens.ts";

/** Milliseconds that a reconnect secret lasts, and after which a connected client is given another. */
const SECRET_LIFE = 3_600_000;
const SECRET_RENEWAL = 600_000;

const CHORES_INTERVAL = 1000;

class RelayGateway implements Gateway, House, SessionHost {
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
  readonly ledger = new Ledger();
  readonly clock = this.ledger.clock;
  readonly #settings: GatewaySettings;
  readonly #entrances: Entrance[] = [];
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
      const entrance: Entrance = {
        scheme: "",
        queues: transport.queues === true,
        door: new Door(this),
        sessions: new Map(),
        departures: new Map(),
      };
      const listener = await transport.listen({
        packet: (peer, packet) => this.#receive(entrance, peer, packet),
        closed: (peer) => entrance.sessions.get(peer.address)?.pathClosed(),
        dropped: (why) => this.counters.dropped[why]++,
      });
      this.#entrances.push(entrance);
      this.#listeners.push(listener);
      entrance.scheme = schemeOf(checkUrls("A transport's urls", listener.urls)[0]) ?? "";
    }
    this.urls = this.#settings.publicUrls ?? this.#listeners.flatMap(({ urls }) => urls);
    this.#open = true;
  }

  issueTicket(player: string, options: TicketOptions = {}): string {
    const { urls, expiresIn } = checkTicketOptions(options, this.urls);
    const issuedAt = this.ledger.stamp(checkShortName("player", player));
    const expiresAt = Math.round(Date.now() + 1000 * expiresIn);
    const credential = this.tokens.issue({ player, issuedAt, expiresAt, holder: "" });
    return formatTicket({ player, urls, expiresAt, credential });
  }

  revoke(player: string, detail?: string): void {
    if (detail !== undefined && typeof detail !== "string") throw wrong("detail", "a string", detail);
    const record: TicketRecord = {
      player,
      issuedAt: this.ledger.stamp(checkShortName("player", player)),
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
    return this.ledger.recordOf(player);
  }

  ticketRecords(): TicketRecord[] {
    return this.ledger.records();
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

  endSession(session: RelaySession, farewell: Farewell, tellClient: boolean, keepPath = false): void {
    this.sessions.delete(session.player);
    session.entrance.sessions.delete(session.peer.address);
    session.entrance.departures.set(session.peer.address, tickTime());
    session.end(tellClient ? farewell : undefined, () => {
      try {
        if (!keepPath) session.peer.close();
      } catch {
        // A game's transport that cannot close one path must not end the others.
      }
    });
    this.events.closed(session, farewell.reason);
  }

  #receive(entrance: Entrance, peer: Peer, packet: Uint8Array): void {
    if (!this.#open) return;
    const { counters } = this;
    counters.packetsIn++;
    counters.bytesIn += packet.length;
    const session = entrance.sessions.get(peer.address);
    if (looksSealed(packet)) {
      if (session) session.receive(plainBytes(packet));
      else if (!entrance.departures.has(peer.address)) counters.dropped.forged++;
    } else if (packet.length === 0) counters.dropped.empty++;
    else if (packet.length > MAX_PACKET_BYTES) counters.dropped.oversized++;
    else if (packet[0] !== HELLO && packet[0] !== REQUEST) counters.dropped.malformed++;
    else if (session && !session.knocks.take()) counters.dropped.tooFrequent++;
    // The answer to a repeated request is on its way, and is sent again until it is acked.
    else if (!session || !sameBytes(packet, session.request)) {
      const admission = entrance.door.knock(peer, packet);
      if (admission) this.#admit(entrance, peer, admission);
    }
  }

  #admit(entrance: Entrance, peer: Peer, admission: Admission): void {
    const { record } = admission;
    const neighbour = entrance.sessions.get(peer.address);
    if (neighbour) {
      const farewell = neighbour.player === record.player ? outdates(record, neighbour.record) : undefined;
      this.endSession(neighbour, farewell ?? { reason: "lost" }, false, true);
    }
    this.#enforce(record);
    this.events.ticketRecord?.({ ...record });
    // A handler may have revoked the ticket, or closed the gateway.
    if (!this.#open || !this.ledger.isNewest(record)) return;
    const session = new RelaySession(this, entrance, peer, admission);
    this.sessions.set(session.player, session);
    entrance.sessions.set(peer.address, session);
    this.counters.sessionsOpened++;
    peer.admitted?.();
    this.#giveSecret(session);
    this.events.opened(session);
    session.flush();
  }

  #enforce(record: TicketRecord): void {
    const session = this.ledger.merge(record) && this.sessions.get(record.player);
    const farewell = session && outdates(record, session.record);
    if (farewell) this.endSession(session, farewell, true);
  }

  #giveSecret(session: RelaySession): void {
    const { player, issuedAt, holder } = session.record;
    this.ledger.prolong(player);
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
    this.ledger.forgetOld();
    for (const { door, departures } of this.#entrances) {
      door.forgetOld();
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
