import { nodeImporter } from "../../../platform/node/addon.ts";
import { Gateway } from "../../link/gateway/gateway.ts";
import type { GatewayEvents } from "../../link/gateway/session.ts";
import type { TicketRecord } from "../../link/gateway/tickets.ts";
import { udpRelay } from "../../link/node/udp.ts";
import { addressesToOffer, webRtcRelay } from "../../link/node/webrtc/relay.ts";
import { webSocketRelay } from "../../link/node/websocket.ts";
import { loadTransport, type RelayTransport } from "../../link/transport.ts";
import { type ClientMessage, MAX_BLOCKS, MAX_MUTED_TALKERS } from "../../wire/control.ts";
import type { TalkerFrame } from "../../wire/frames.ts";
import { Moderator } from "../moderation/moderator.ts";
import type { SanctionRecord } from "../moderation/sanctions.ts";
import type { RelayConfig } from "../options.ts";
import { LoadShedder } from "../routing/load-shedder.ts";
import type { Player } from "../routing/player.ts";
import { type OnChange, Router } from "../routing/router.ts";
import { type PlayerSettings, type SettingName, type StoredSettings, visitDefaults } from "../settings.ts";
import type { Stage } from "../stats.ts";
import { Scheduler } from "./scheduler.ts";
import { SessionTracker } from "./session-tracker.ts";

/** A relay's transports, in the order for clients to try. `warn` is told if it cannot have data channels. */
export async function transportsOf(config: RelayConfig, warn: (message: string) => void): Promise<RelayTransport[]> {
  const { host, port, publicUrls, udp, websocket, webrtc, webrtcPort, tls, transports: modules } = config;
  const transports = await Promise.all(
    modules.map((each) => loadTransport<RelayTransport>(each, "listen", nodeImporter)),
  );
  // A free port is the same for both where it can be, so that a firewall needs one number.
  const tcpPorts = [port];
  if (udp) transports.push(udpRelay(host, port, (bound) => port === 0 && tcpPorts.unshift(bound)));
  if (websocket) transports.push(webSocketRelay(host, () => tcpPorts, tls));
  if (webrtc) {
    const setup = { host, port: webrtcPort, addresses: addressesToOffer(host, publicUrls) };
    transports.push(webRtcRelay(setup, config.needsWebrtc, warn));
  }
  return transports;
}

/** Whatever follows the relay from inside its thread: the game's events, recordings, other relays. */
export interface Observer {
  changed?: OnChange;
  /** A client has connected here, or is no longer awaited back. */
  visitChanged?(id: string): void;
  /** A client waits for the game to admit its player. */
  waiting?(id: string): void;
  /** After the settings have been applied. */
  updated?(player: Player, settings: StoredSettings, isOfVisit: boolean): void;
  removed?(id: string): void;
  /** Every frame of a present player, heard or not, after it has been routed. */
  frame?(talker: Player, frame: TalkerFrame): void;
  ticketRecord?(record: TicketRecord): void;
  /** A mute or a ban has been given, changed or lifted, at any relay. */
  sanctioned?(record: SanctionRecord): void;
  /** Listeners have begun to get fewer talkers than they should. */
  overloaded?(): void;
  tick?(now: number): void;
}

/** In milliseconds, with and without anybody present. */
const TICK = 10;
const EMPTY_TICK = 100;

/** A relay at its limit goes in and out of overload. Only after this many milliseconds does one count as new. */
const LULL = 60_000;

/** Joins the router to the gateway and the clock. Each stage is a method, so that a profile shows it by name. */
export class RelayServer {
  readonly router: Router;
  readonly tracker: SessionTracker;
  readonly moderator: Moderator;
  readonly observers = new Set<Observer>();
  readonly scheduler = new Scheduler(
    (now) => this.#work(now),
    () => this.gateway.counters.packetsIn,
  );
  readonly shedder = new LoadShedder();
  readonly stageMilliseconds: Record<Stage, number> = { commands: 0, route: 0, send: 0, presence: 0 };
  readonly gateway: Gateway;
  readonly #visitDefaults: PlayerSettings;
  #tickAt = 0;
  #overloadedAt = Number.NEGATIVE_INFINITY;

  /** It serves clients once its gateway listens. */
  constructor(config: RelayConfig) {
    this.router = new Router(config, (event, player) => this.#tell((observer) => observer.changed?.(event, player)));
    this.tracker = new SessionTracker(this.router, (event, id) => this.#tell((observer) => observer[event]?.(id)));
    this.moderator = new Moderator(this.router, {
      isVisiting: (id) => this.tracker.visits.has(id) || this.router.players.get(id)?.isPresent === true,
      kick: (id, reason) => this.kick(id, reason),
      onRecord: (record) => this.#tell((observer) => observer.sanctioned?.(record)),
    });
    this.gateway = new Gateway(config, this.#gatewayEvents());
    this.#visitDefaults = visitDefaults(config);
    this.scheduler.wakeBy(performance.now(), performance.now());
  }

  /** Begins a visit, which inherits no right from an earlier one. Returns the settings that it has in place of defaults. */
  admit(id: string, given: PlayerSettings): PlayerSettings {
    this.moderator.refuseIfBanned(id);
    const { hasVisited, nextVisit } = this.router.ensure(id);
    const settings = { ...nextVisit, ...given };
    this.update(id, { ...(hasVisited && this.#visitDefaults), ...settings, admitted: true });
    return settings;
  }

  /**
   * Takes settings that have been checked, from the game or from another relay. Those named in `ofVisit` were given during
   * a visit. If that has just ended they still apply, since its client may come back, but the next visit does not get them.
   */
  update(id: string, settings: StoredSettings, ofVisit: readonly SettingName[] = []): void {
    const player = this.router.ensure(id);
    const isOfVisit = player.isPresent || ofVisit.length > 0 || settings.admitted === true;
    player.hasVisited ||= isOfVisit;
    this.router.update(player, settings);
    if (settings.admitted) Object.assign(player, { isAdmitted: true, nextVisit: {} });
    else if (!player.isPresent) {
      Object.assign(player.nextVisit, settings);
      for (const name of ofVisit) delete player.nextVisit[name];
    }
    for (const observer of this.observers) observer.updated?.(player, settings, isOfVisit);
    if (settings.admitted) this.tracker.admitted(player);
  }

  kick(id: string, reason?: string): void {
    this.gateway.revoke(id, reason);
    this.endVisit(id);
  }

  /** After a kick at any relay. */
  endVisit(id: string): void {
    this.tracker.dismiss(id);
    const player = this.router.players.get(id);
    if (player?.isAdmitted) player.nextVisit = {};
  }

  remove(id: string): void {
    this.kick(id);
    const player = this.router.players.get(id);
    if (player) this.router.forget(player);
    for (const observer of this.observers) observer.removed?.(id);
  }

  /** The talker need not be connected to this relay. */
  routeStage(talker: Player, frame: TalkerFrame): void {
    const now = performance.now();
    if (this.shedder.dropsInput(this.scheduler.inputLateness)) this.router.counters.framesUnheard++;
    else this.router.routeFrame(talker, frame, now);
    for (const observer of this.observers) observer.frame?.(talker, frame);
    this.scheduler.wakeBy(this.router.bundler.dueAt, now);
    this.stageMilliseconds.route += performance.now() - now;
  }

  async close(): Promise<void> {
    this.scheduler.stop();
    await this.gateway.close();
    for (const id of this.router.players.keys()) this.tracker.dismiss(id);
  }

  #tell(event: (observer: Observer) => void): void {
    this.observers.forEach(event);
  }

  #gatewayEvents(): GatewayEvents {
    return {
      opened: (session) => {
        const now = performance.now();
        this.tracker.opened(session, now);
        this.#tickAt = Math.min(this.#tickAt, now + TICK);
        this.scheduler.wakeBy(this.#tickAt, now);
      },
      closed: (session, reason) => this.tracker.closed(session, reason, performance.now()),
      frame: (session, frame) => {
        const talker = this.router.players.get(session.player);
        if (talker?.isPresent) this.routeStage(talker, frame);
      },
      control: (session, message) => this.#takeMessage(session.player, message as ClientMessage | null),
      ticketRecord: (record) => {
        // The ticket may be from a relay that has yet to hear of the ban.
        if (record.holder !== null && this.moderator.kickIfBanned(record.player)) return;
        this.#tell((observer) => observer.ticketRecord?.(record));
      },
    };
  }

  /** A client may send any JSON, and what is not as the type says is ignored. */
  #takeMessage(id: string, message: ClientMessage | null): void {
    const player = this.router.players.get(id);
    if (message?.type === "speaking" && typeof message.speaking === "boolean" && Number.isInteger(message.aim)) {
      this.tracker.speaking(id, message.speaking, message.aim, performance.now());
    } else if (player && message?.type === "muted" && Array.isArray(message.talkers)) {
      player.mutedTalkers = new Set(message.talkers.slice(0, MAX_MUTED_TALKERS).filter(Number.isInteger));
    } else if (message?.type === "blocks" && Array.isArray(message.fingerprints)) {
      const clientBlocks = message.fingerprints.slice(0, MAX_BLOCKS).filter(Number.isSafeInteger);
      // Each session restates them, and mostly there are none.
      const isNews = clientBlocks.join() !== [...(player?.clientBlocks ?? [])].join();
      if (isNews) this.update(id, { clientBlocks }, ["clientBlocks"]);
    } else if (player && message?.type === "placed") player.wantsPosition = false;
  }

  #work(now: number): number {
    this.#sendStage(now);
    // A timer may run up to a millisecond early.
    if (now + 1 >= this.#tickAt) this.#presenceStage(performance.now());
    return Math.min(this.#tickAt, this.router.bundler.dueAt);
  }

  #sendStage(now: number): void {
    this.router.bundler.sendDue(now);
    this.scheduler.naps = this.router.bundler.isFullyLoaded;
    this.stageMilliseconds.send += performance.now() - now;
  }

  #shedLoad(now: number): void {
    const { bundler } = this.router;
    const lateness = Math.max(bundler.lateness, this.scheduler.inputLateness, this.gateway.sendWait);
    if (!this.shedder.judge(lateness, this.scheduler.idleMilliseconds, now)) return;
    bundler.leastPeriod = this.shedder.period;
    this.gateway.isOverloaded = this.shedder.share < 1;
    this.router.shareTalkers(this.shedder.share, now);
    if (!this.gateway.isOverloaded) return;
    if (now - this.#overloadedAt > LULL) for (const observer of this.observers) observer.overloaded?.();
    this.#overloadedAt = now;
  }

  #presenceStage(now: number): void {
    this.tracker.tick(now);
    this.moderator.tick();
    this.#shedLoad(now);
    this.router.sendPresence(now);
    for (const observer of this.observers) observer.tick?.(now);
    // On a whole tick, where a bundle is due as well, so that it costs no waking of its own.
    this.#tickAt = TICK * Math.floor((now + 1) / TICK) + (this.router.rooms.size > 0 ? TICK : EMPTY_TICK);
    this.stageMilliseconds.presence += performance.now() - now;
  }
}
