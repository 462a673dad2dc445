import { messageOf } from "../../../platform/addon.ts";
import { type Close, type EndReason, isFinal } from "../../wire/chunks.ts";
import type { TalkerFrame } from "../../wire/frames.ts";
import { PROTOCOL_VERSION } from "../../wire/packets.ts";
import { parseTicket, schemeOf, type Ticket } from "../../wire/ticket.ts";
import {
  type ConnectionCounters,
  type ConnectionEnd,
  type ConnectionEvents,
  type ConnectionOptions,
  noTraffic,
} from "../connection-types.ts";
import type { ClientCrypto } from "../keys.ts";
import { onTick, tickTime } from "../timing.ts";
import { type ClientTransport, loadTransport } from "../transport.ts";
import { DataChannelKeeper, type Dial } from "./data-channel.ts";
import { Identity, type PreparedRequest } from "./handshake.ts";
import type { Path, Route } from "./path.ts";
import { Search, type SearchEvents } from "./search.ts";
import { ClientSession, type ClientSessionEvents } from "./session.ts";

const MESSAGES: Partial<Record<EndReason, string>> = {
  full: "The relay is full",
  invalid: "The relay does not know this ticket: it is damaged, or was made with another secret or before a restart",
  version: `The relay does not speak version ${PROTOCOL_VERSION} of the protocol: give both ends the same Tutti`,
  expired: "The ticket or its reconnect secret has expired: ask the game's server for a new ticket",
  used: "The ticket has admitted another client: each client needs its own",
  replaced: "The same player has joined with a newer ticket",
  revoked: "The game has removed this player from voice chat",
};

function endOf(close: Close): ConnectionEnd {
  return { ...close, message: MESSAGES[close.reason] ?? `The relay ended the connection: ${close.reason}` };
}

/** What differs between Node and a browser. */
export interface ClientPlatform {
  crypto: ClientCrypto;
  transports: readonly ClientTransport[];
  importer(url: string): Promise<object>;
  /** Where sessions on WebSocket are to move to a data channel. */
  dial?: Dial | undefined;
}

/** The URLs that this client can and may use, in their order. Rejects if there are none. */
async function findRoutes(
  urls: readonly string[],
  { transports: modules = [], schemes }: ConnectionOptions,
  platform: ClientPlatform,
): Promise<Route[]> {
  const own = await Promise.all(
    modules.map((each) => loadTransport<ClientTransport>(each, "connect", platform.importer)),
  );
  for (const { schemes } of own) {
    if (!Array.isArray(schemes)) throw new TypeError("A client transport's schemes must be an array");
  }
  const transports = [...own, ...platform.transports];
  const usable = transports.flatMap((each) => each.schemes).filter((scheme) => schemes?.includes(scheme) ?? true);
  const routes = urls.flatMap((url) => {
    const scheme = schemeOf(url) ?? "";
    const transport = usable.includes(scheme) && transports.find((each) => each.schemes.includes(scheme));
    return transport ? [{ url, transport }] : [];
  });
  if (routes.length > 0) return routes;
  throw new Error(`The ticket names ${urls.join(", ")}, but this client can use ${usable.join(", ") || "no scheme"}`);
}

const hostOf = ({ url }: Route): string => url.split("/")[2].replace(/:\d+$/, "");
const isWebSocket = ({ url }: Route): boolean => /^wss?:/i.test(url);

/**
 * Where a session may move from its route: to any other transport if that has stalled, and else to one that is listed
 * earlier. Only the session's own relay will take it, so URLs of the same host come first.
 */
function otherRoutes(routes: readonly Route[], from: Route, isStalled: boolean): Route[] {
  const rankOf = ({ transport }: Route): number => routes.findIndex((each) => each.transport === transport);
  const isNear = (route: Route): number => Number(hostOf(route) === hostOf(from));
  return routes
    .filter((route) => (isStalled ? route.transport !== from.transport : rankOf(route) < rankOf(from)))
    .sort((a, b) => isNear(b) - isNear(a));
}

/** Milliseconds between the steps of a search for a better transport, which may go on for ever. */
const RETURN_INTERVAL = 500;

/** Milliseconds of silence before a new session is sought. The present one is kept meanwhile, in case it is only a stall. */
const SEARCH_AFTER = 1100;

/** Milliseconds of silence before a session is given up, though no other path was found. */
const LOST_AFTER = 3000;

/** A client's link to a relay, which comes back by itself. All of it runs on the voip thread. */
export class Connection {
  /** The id that the ticket was issued to. */
  readonly player: string;
  state: "connecting" | "connected" | "reconnecting" | "closed" = "connecting";
  /** A spread would give each connection's a hidden class of its own, which slows a thread that has many. */
  readonly counters: ConnectionCounters = Object.assign(noTraffic(), {
    unsentFrames: 0,
    droppedPackets: 0,
    reconnects: 0,
  });
  readonly #events: ConnectionEvents;
  /** Milliseconds. */
  readonly #timeout: number;
  readonly #stopTicks: () => void;
  /** By the ticker. A client that was connected has one only after a relay has failed to understand it. */
  #deadline: number | undefined;
  /** By the ticker, until the greeting has come. */
  #greetingDeadline = Number.POSITIVE_INFINITY;
  #prepared: { routes: Route[]; identity: Identity } | undefined;
  #search: Search | undefined;
  #session: ClientSession | undefined;
  readonly #dial: Dial | undefined;
  #dataChannel: DataChannelKeeper | undefined;
  /** Of the present session: the ticket's, and its data channel while that is open. */
  #routes: readonly Route[] = [];
  /** The search for another path for the present session. */
  #move: { search: Search; isStalled: boolean; stepAt: number } | undefined;
  #closing: Promise<void> | undefined;

  constructor(options: ConnectionOptions, events: ConnectionEvents, platform: ClientPlatform) {
    const ticket = parseTicket(options.ticket);
    this.player = ticket.player;
    this.#events = events;
    this.#dial = options.schemes?.includes("webrtc") === false ? undefined : platform.dial;
    this.#timeout = 1000 * (options.timeoutSeconds ?? 10);
    this.#deadline = tickTime() + this.#timeout;
    if (options.needsGreeting) this.#greetingDeadline = this.#deadline;
    this.#stopTicks = onTick(() => this.#tick());
    this.#prepare(ticket, options, platform).catch((error: unknown) => {
      this.#end({ reason: "unreachable", message: messageOf(error) });
    });
  }

  /** Of the path that the present session uses. It changes with no event when the session moves to another. */
  get url(): string | undefined {
    return this.#session?.route.url;
  }

  /** In seconds, smoothed. 0 until it is measured. */
  get roundTrip(): number {
    return this.#session?.roundTrip ?? 0;
  }

  /** Whether the relay may lack a control message of the present session. */
  get awaitsAck(): boolean {
    return this.#session?.awaitsAck ?? false;
  }

  /** Copies the frame and sends it at once. Returns false if it was dropped. */
  sendFrame(frame: TalkerFrame): boolean {
    const sent = this.#session?.sendFrame(frame) ?? false;
    this.counters[sent ? "framesOut" : "unsentFrames"]++;
    return sent;
  }

  /** Sends a JSON value, reliably and in order within the session, if there is one. */
  sendControl(message: unknown): void {
    this.#session?.sendControl(message);
  }

  /** Says goodbye. Resolves when that has been handed to the transport. */
  close(): Promise<void> {
    this.state = "closed";
    this.#stopTicks();
    this.#stopSearch();
    this.#stopMove();
    const dataChannel = this.#dataChannel;
    this.#closing ??= Promise.resolve(this.#session?.close({ reason: "left" })).then(() => dataChannel?.close());
    this.#session = undefined;
    return this.#closing;
  }

  async #prepare({ urls, credential }: Ticket, options: ConnectionOptions, platform: ClientPlatform): Promise<void> {
    const routes = await findRoutes(urls, options, platform);
    const identity = new Identity(platform.crypto, await platform.crypto.createKeyPair(), credential);
    this.#prepared = { routes, identity };
  }

  #tick(): void {
    if (this.state !== "connecting" && tickTime() >= this.#greetingDeadline) {
      const cause = "it has gone, or has not heard of the admission";
      const message = `A relay took the ticket, but put the player in no room in ${this.#timeout / 1000} s: ${cause}`;
      this.#end({ reason: "unreachable", message });
      return;
    }
    this.#session?.tick();
    if (this.url && /^(wss?|webrtc):/i.test(this.url)) this.#dataChannel?.tick(this.url);
    if (this.#session?.canMove) this.#seekPath(this.#session);
    if (this.#session && this.#session.silence < SEARCH_AFTER) {
      this.#stopSearch();
      this.#deadline = undefined;
      return;
    }
    if (this.#session && this.#session.silence >= LOST_AFTER) this.#abandonSession();
    if (this.state === "closed") return;
    if (this.#prepared) {
      this.#search ??= new Search(this.#prepared.routes, this.#prepared.identity, this.#searchEvents, this.counters);
      this.#search.tick();
    }
    this.#giveUpIfHopeless();
  }

  #seekPath(session: ClientSession): void {
    const { isStalled } = session;
    if (this.#move?.isStalled !== isStalled) {
      this.#move?.search.cancel();
      const found = (path: Path): void => {
        this.#move = undefined;
        session.moveTo(path);
      };
      const routes = otherRoutes(this.#routes, session.route, isStalled);
      const search = new Search(routes, session.mover, { found }, this.counters);
      this.#move = { search, isStalled, stepAt: tickTime() + RETURN_INTERVAL };
    }
    if (!isStalled && tickTime() < this.#move.stepAt) return;
    this.#move.stepAt = tickTime() + RETURN_INTERVAL;
    this.#move.search.tick();
  }

  /** A full relay may have room later, which a client that was in waits for. */
  #giveUpIfHopeless(): void {
    const first = this.state === "connecting";
    const refusals = (this.#search?.refusals ?? []).map((reason) => (first || reason !== "full" ? reason : undefined));
    const reason = refusals.find((each) => each !== undefined);
    if (reason) this.#deadline ??= tickTime() + this.#timeout;
    const overdue = this.#deadline !== undefined && tickTime() >= this.#deadline;
    if (reason && (overdue || refusals.every(Boolean))) this.#end(endOf({ reason }));
    else if (first && overdue) {
      const report = this.#search?.report ?? "the transports did not load";
      this.#end({ reason: "unreachable", message: `No relay was reached in ${this.#timeout / 1000} s: ${report}` });
    }
  }

  readonly #searchEvents: SearchEvents = {
    requesting: () => this.#abandonSession(),
    found: (path, request) => this.#begin(path, request),
    refused: (close) => this.#end(endOf(close)),
  };

  readonly #sessionEvents: ClientSessionEvents = {
    frame: (frame) => this.#events.frame(frame),
    control: (message) => {
      this.#greetingDeadline = Number.POSITIVE_INFINITY;
      this.#events.control(message);
    },
    secret: (credential) => {
      if (this.#prepared) this.#prepared.identity.credential = credential;
    },
    answer: (answer) => this.#dataChannel?.takeAnswer(answer),
    ended: (close) => this.#lose(close),
  };

  #begin(path: Path, request: PreparedRequest): void {
    if (this.state === "reconnecting") this.counters.reconnects++;
    this.state = "connected";
    this.#search = undefined;
    this.#session = new ClientSession(path, request, this.#sessionEvents, this.counters);
    this.#setRoutes(undefined);
    if (this.#dial && isWebSocket(path.route)) {
      this.#dataChannel = new DataChannelKeeper(this.#dial, new URL(path.route.url).hostname, {
        offer: (offer) => this.#session?.sendControl({ offer }),
        changed: (route) => this.#setRoutes(route),
      });
    }
    this.#events.connected(path.route.url);
  }

  /** A data channel ranks just ahead of WebSocket. */
  #setRoutes(dataChannel: Route | undefined): void {
    const routes = this.#prepared?.routes ?? [];
    this.#routes = dataChannel ? routes.toSpliced(routes.findIndex(isWebSocket), 0, dataChannel) : routes;
    if (this.#session) this.#session.canMove = otherRoutes(this.#routes, this.#session.route, true).length > 0;
    this.#stopMove();
  }

  #stopMove(): void {
    this.#move?.search.cancel();
    this.#move = undefined;
  }

  #abandonSession(): void {
    if (!this.#session) return;
    void this.#session.close();
    this.#lose({ reason: "lost" });
  }

  #lose(close: Close): void {
    this.#stopMove();
    this.#dataChannel?.close();
    this.#dataChannel = undefined;
    this.#session = undefined;
    if (isFinal(close.reason)) this.#end(endOf(close));
    else {
      this.state = "reconnecting";
      this.#deadline = undefined;
      this.#events.interrupted(close.reason);
    }
  }

  #stopSearch(): void {
    this.#search?.cancel();
    this.#search = undefined;
  }

  #end(end: ConnectionEnd): void {
    if (this.state === "closed") return;
    void this.close();
    this.#events.ended(end);
  }
}
