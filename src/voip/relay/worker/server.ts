import type { Gateway, GatewayEvents, Session, TicketRecord } from "../../link/gateway/types.ts";
import { isClientMessage } from "../../wire/control.ts";
import type { TalkerFrame } from "../../wire/frames.ts";
import { LoadShedder } from "../routing/bundler.ts";
import type { Player, PlayerDefaults } from "../routing/player.ts";
import { Router } from "../routing/router.ts";
import type { PlayerSettings } from "../settings.ts";
import { type Stage, StallMeter } from "../stats.ts";
import { SessionTracker } from "./session-tracker.ts";

/** In milliseconds. */
const LONGEST_NAP = 1;

/** Nothing ever notifies it. */
const sleeper = new Int32Array(new SharedArrayBuffer(4));

/** One timer for work that falls due at uneven times. Times are readings of `performance.now()`. */
export class Scheduler {
  readonly meter = new StallMeter();
  /**
   * Under load a short wait is slept through, and the sockets are read after it. Waking for each packet costs more than
   * the packet does, and its frame would only wait for a bundle.
   */
  naps = false;
  /** In all, which the event loop takes for work. */
  nappedMilliseconds = 0;
  readonly #work: (now: number) => number;
  #timer: NodeJS.Timeout | undefined;
  #immediate: NodeJS.Immediate | undefined;
  #dueAt = Number.POSITIVE_INFINITY;

  /** `work` returns when it is due again. */
  constructor(work: (now: number) => number) {
    this.#work = work;
  }

  /** Brings the next run forward, if it is later than this. */
  wakeBy(time: number, now: number): void {
    if (time >= this.#dueAt || this.#immediate) return;
    clearTimeout(this.#timer);
    this.#dueAt = Math.max(time, now);
    // An immediate still lets the sockets be read first.
    if (time <= now) this.#immediate = setImmediate(this.#run);
    else this.#timer = setTimeout(this.#run, Math.ceil(time - now));
  }

  stop(): void {
    clearTimeout(this.#timer);
    clearImmediate(this.#immediate);
    this.#dueAt = Number.NEGATIVE_INFINITY;
  }

  readonly #run = (): void => {
    const now = performance.now();
    this.meter.record(now - this.#dueAt);
    this.#immediate = undefined;
    this.#dueAt = Number.POSITIVE_INFINITY;
    const dueAt = this.#work(now);
    const done = performance.now();
    if (this.naps && dueAt > done && dueAt - done <= LONGEST_NAP) {
      Atomics.wait(sleeper, 0, 0, dueAt - done);
      this.nappedMilliseconds += performance.now() - done;
      this.wakeBy(dueAt, dueAt);
    } else this.wakeBy(dueAt, done);
  };
}

/** Whatever follows the relay's doings from inside its thread: the game's events, recordings, other relays. */
export interface Observer {
  joined?(player: Player): void;
  left?(player: Player): void;
  speaking?(player: Player): void;
  /** After the settings have been applied. */
  updated?(player: Player, settings: PlayerSettings): void;
  removed?(id: string): void;
  /** Every frame of a present player, heard or not, after it has been routed. */
  frame?(talker: Player, frame: TalkerFrame, now: number): void;
  ticketRecord?(record: TicketRecord): void;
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
  readonly observers = new Set<Observer>();
  readonly scheduler = new Scheduler((now) => this.#work(now));
  readonly shedder = new LoadShedder();
  readonly stageMilliseconds: Record<Stage, number> = { commands: 0, route: 0, send: 0, presence: 0 };
  /** Set by `open`. */
  gateway!: Gateway;
  #tickAt = 0;
  #overloadedAt = Number.NEGATIVE_INFINITY;

  static async open(
    defaults: PlayerDefaults,
    connect: (events: GatewayEvents) => Promise<Gateway>,
  ): Promise<RelayServer> {
    const server = new RelayServer(defaults);
    server.gateway = await connect(server.#gatewayEvents());
    const now = performance.now();
    server.scheduler.wakeBy(now, now);
    return server;
  }

  private constructor(defaults: PlayerDefaults) {
    const tell = (name: "joined" | "left" | "speaking") => (player: Player) => {
      for (const observer of this.observers) observer[name]?.(player);
    };
    this.router = new Router(defaults, { joined: tell("joined"), left: tell("left"), speaking: tell("speaking") });
    this.tracker = new SessionTracker(this.router);
  }

  /** Takes settings that have been checked. */
  update(id: string, settings: PlayerSettings): void {
    const known = this.router.players.get(id);
    const player = known ?? this.router.ensure(id);
    this.router.update(player, settings);
    for (const observer of this.observers) observer.updated?.(player, settings);
    if (!known) this.tracker.enrolled(player);
  }

  kick(id: string, reason?: string): void {
    this.gateway.revoke(id, reason);
    this.tracker.dismiss(id);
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
    this.router.routeFrame(talker, frame, now);
    for (const observer of this.observers) observer.frame?.(talker, frame, now);
    this.scheduler.wakeBy(this.router.bundler.dueAt, now);
    this.stageMilliseconds.route += performance.now() - now;
  }

  async close(): Promise<void> {
    this.scheduler.stop();
    await this.gateway.close();
    for (const id of this.router.players.keys()) this.tracker.dismiss(id);
  }

  #gatewayEvents(): GatewayEvents {
    return {
      opened: (session) => {
        this.tracker.opened(session);
        const now = performance.now();
        this.#tickAt = Math.min(this.#tickAt, now + TICK);
        this.scheduler.wakeBy(this.#tickAt, now);
      },
      closed: (session, reason) => this.tracker.closed(session, reason, performance.now()),
      frame: (session: Session, frame: TalkerFrame) => {
        const talker = this.router.players.get(session.player);
        if (talker?.room) this.routeStage(talker, frame);
      },
      control: (session, message) => {
        if (isClientMessage(message)) this.tracker.speaking(session.player, message.speaking, performance.now());
      },
      ticketRecord: (record) => {
        this.tracker.ticketUsed(record);
        for (const observer of this.observers) observer.ticketRecord?.(record);
      },
    };
  }

  #work(now: number): number {
    this.#sendStage(now);
    // A timer may run up to a millisecond early.
    if (now + 1 >= this.#tickAt) this.#presenceStage(performance.now());
    return Math.min(this.#tickAt, this.router.bundler.dueAt);
  }

  #sendStage(now: number): void {
    this.router.sendBundles(now);
    this.scheduler.naps = this.router.bundler.period > TICK;
    this.stageMilliseconds.send += performance.now() - now;
  }

  #shedLoad(now: number): void {
    const { period, lastWait } = this.router.bundler;
    if (!this.shedder.judge(period > TICK ? lastWait : 0, now)) return;
    this.router.shareTalkers(this.shedder.share, now);
    if (this.shedder.share === 1) return;
    if (now - this.#overloadedAt > LULL) for (const observer of this.observers) observer.overloaded?.();
    this.#overloadedAt = now;
  }

  #presenceStage(now: number): void {
    this.tracker.tick(now);
    this.#shedLoad(now);
    this.router.sendPresence(now);
    for (const observer of this.observers) observer.tick?.(now);
    this.#tickAt = now + (this.router.rooms.size > 0 ? TICK : EMPTY_TICK);
    this.stageMilliseconds.presence += performance.now() - now;
  }
}
