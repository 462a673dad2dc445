import { messageOf } from "../../../platform/addon.ts";
import type { Farewell } from "../../wire/chunks.ts";
import { checkFrame, checkHints, type TalkerFrame } from "../../wire/frames.ts";
import { isFinal } from "../../wire/reasons.ts";
import { parseTicket, type Ticket } from "../../wire/ticket.ts";
import type {
  Connection,
  ConnectionCounters,
  ConnectionEnd,
  ConnectionEvents,
  ConnectionOptions,
} from "../connection-types.ts";
import type { PacketCipher } from "../keys.ts";
import { onTick, tickTime } from "../ticker.ts";
import { noTraffic } from "../traffic.ts";
import { endOf } from "./endings.ts";
import { Identity } from "./identity.ts";
import type { Path, Route } from "./path.ts";
import { type ClientPlatform, checkConnectionOptions, findRoutes } from "./routes.ts";
import { Search, type SearchEvents } from "./search.ts";
import { ClientSession, type ClientSessionEvents } from "./session.ts";

/** Milliseconds of silence before another path is sought. The session is kept meanwhile, in case it is only a stall. */
const SEARCH_AFTER = 1100;

/** Milliseconds of silence before a session is given up, though no other path was found. */
const LOST_AFTER = 3000;

export class ClientConnection implements Connection {
  readonly player: string;
  state: Connection["state"] = "connecting";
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
  #prepared: { routes: Route[]; identity: Identity } | undefined;
  #search: Search | undefined;
  #session: ClientSession | undefined;
  #closing: Promise<void> | undefined;

  constructor(options: ConnectionOptions, events: ConnectionEvents, platform: ClientPlatform) {
    checkConnectionOptions(options);
    const ticket = parseTicket(options.ticket);
    this.player = ticket.player;
    this.#events = events;
    this.#timeout = 1000 * (options.timeoutSeconds ?? 10);
    this.#deadline = tickTime() + this.#timeout;
    this.#stopTicks = onTick(() => this.#tick());
    this.#prepare(ticket, options, platform).catch((error: unknown) => {
      this.#end({ reason: "unreachable", message: messageOf(error) });
    });
  }

  get url(): string | undefined {
    return this.#session?.url;
  }

  get roundTrip(): number {
    return this.#session?.roundTrip ?? 0;
  }

  sendFrame(frame: TalkerFrame): boolean {
    checkFrame(frame);
    checkHints(frame);
    const sent = this.#session?.sendFrame(frame) ?? false;
    this.counters[sent ? "framesOut" : "unsentFrames"]++;
    return sent;
  }

  sendControl(message: unknown): boolean {
    this.#session?.sendControl(message);
    return this.#session !== undefined;
  }

  close(): Promise<void> {
    this.state = "closed";
    this.#stopTicks();
    this.#stopSearch();
    this.#closing ??= this.#session?.close({ reason: "left" }) ?? Promise.resolve();
    this.#session = undefined;
    return this.#closing;
  }

  async #prepare({ urls, credential }: Ticket, options: ConnectionOptions, platform: ClientPlatform): Promise<void> {
    const routes = await findRoutes(urls, options, platform);
    const identity = new Identity(platform.crypto, await platform.crypto.createKeyPair(), credential);
    this.#prepared = { routes, identity };
  }

  #tick(): void {
    this.#session?.tick();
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
    applying: () => this.#abandonSession(),
    found: (path, cipher) => this.#begin(path, cipher),
    refused: (farewell) => this.#end(endOf(farewell)),
  };

  readonly #sessionEvents: ClientSessionEvents = {
    frame: (frame) => this.#events.frame(frame),
    control: (message) => this.#events.control(message),
    secret: (credential) => {
      if (this.#prepared) this.#prepared.identity.credential = credential;
    },
    ended: (farewell) => this.#lose(farewell),
  };

  #begin(path: Path, cipher: PacketCipher): void {
    if (this.state === "reconnecting") this.counters.reconnects++;
    this.state = "connected";
    this.#search = undefined;
    this.#session = new ClientSession(path, cipher, this.#sessionEvents, this.counters);
    this.#events.connected(path.url);
  }

  #abandonSession(): void {
    if (!this.#session) return;
    void this.#session.close();
    this.#lose({ reason: "lost" });
  }

  #lose(farewell: Farewell): void {
    this.#session = undefined;
    if (isFinal(farewell.reason)) this.#end(endOf(farewell));
    else {
      this.state = "reconnecting";
      this.#deadline = undefined;
      this.#events.interrupted(farewell.reason);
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
