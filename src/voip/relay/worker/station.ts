import type { Gateway, GatewayEvents, Session, TicketRecord } from "../../link/gateway-types.ts";
import { isClientMessage } from "../../wire/control.ts";
import type { TalkerFrame } from "../../wire/frames.ts";
import type { Player, PlayerDefaults } from "../core/player.ts";
import { Switchboard } from "../core/switchboard.ts";
import type { PlayerSettings } from "../settings.ts";
import type { Stage } from "../stats.ts";
import { Attendance } from "./attendance.ts";
import { Pacer } from "./pacer.ts";
import { Shedder } from "./shedder.ts";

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

/** Joins the switchboard to the gateway and the clock. Each stage is a method, so that a profile shows it by name. */
export class Station {
  readonly board: Switchboard;
  readonly attendance: Attendance;
  readonly observers = new Set<Observer>();
  readonly pacer = new Pacer((now) => this.#work(now));
  readonly shedder = new Shedder();
  readonly stageMilliseconds: Record<Stage, number> = { commands: 0, route: 0, send: 0, presence: 0 };
  /** Set by `open`. */
  gateway!: Gateway;
  #tickAt = 0;
  #overloadedAt = Number.NEGATIVE_INFINITY;

  static async open(defaults: PlayerDefaults, connect: (events: GatewayEvents) => Promise<Gateway>): Promise<Station> {
    const station = new Station(defaults);
    station.gateway = await connect(station.#gatewayEvents());
    const now = performance.now();
    station.pacer.wakeBy(now, now);
    return station;
  }

  private constructor(defaults: PlayerDefaults) {
    const tell = (name: "joined" | "left" | "speaking") => (player: Player) => {
      for (const observer of this.observers) observer[name]?.(player);
    };
    this.board = new Switchboard(defaults, { joined: tell("joined"), left: tell("left"), speaking: tell("speaking") });
    this.attendance = new Attendance(this.board);
  }

  /** Takes settings that have been checked. */
  update(id: string, settings: PlayerSettings): void {
    const known = this.board.players.get(id);
    const player = known ?? this.board.enrol(id);
    this.board.update(player, settings);
    for (const observer of this.observers) observer.updated?.(player, settings);
    if (!known) this.attendance.enrolled(player);
  }

  kick(id: string, reason?: string): void {
    this.gateway.revoke(id, reason);
    this.attendance.dismiss(id);
  }

  remove(id: string): void {
    this.kick(id);
    const player = this.board.players.get(id);
    if (player) this.board.forget(player);
    for (const observer of this.observers) observer.removed?.(id);
  }

  /** The talker need not be connected to this relay. */
  routeStage(talker: Player, frame: TalkerFrame): void {
    const now = performance.now();
    this.board.routeFrame(talker, frame, now);
    for (const observer of this.observers) observer.frame?.(talker, frame, now);
    this.pacer.wakeBy(this.board.bundler.dueAt, now);
    this.stageMilliseconds.route += performance.now() - now;
  }

  async close(): Promise<void> {
    this.pacer.stop();
    await this.gateway.close();
    for (const id of this.board.players.keys()) this.attendance.dismiss(id);
  }

  #gatewayEvents(): GatewayEvents {
    return {
      opened: (session) => {
        this.attendance.opened(session);
        const now = performance.now();
        this.#tickAt = Math.min(this.#tickAt, now + TICK);
        this.pacer.wakeBy(this.#tickAt, now);
      },
      closed: (session, reason) => this.attendance.closed(session, reason, performance.now()),
      frame: (session: Session, frame: TalkerFrame) => {
        const talker = this.board.players.get(session.player);
        if (talker?.room) this.routeStage(talker, frame);
      },
      control: (session, message) => {
        if (isClientMessage(message)) this.attendance.speaking(session.player, message.speaking, performance.now());
      },
      ticketRecord: (record) => {
        this.attendance.ticketUsed(record);
        for (const observer of this.observers) observer.ticketRecord?.(record);
      },
    };
  }

  #work(now: number): number {
    this.#sendStage(now);
    // A timer may run up to a millisecond early.
    if (now + 1 >= this.#tickAt) this.#presenceStage(performance.now());
    return Math.min(this.#tickAt, this.board.bundler.dueAt);
  }

  #sendStage(now: number): void {
    this.board.sendBundles(now);
    this.pacer.naps = this.board.bundler.period > TICK;
    this.stageMilliseconds.send += performance.now() - now;
  }

  #shedLoad(now: number): void {
    const { period, lastWait } = this.board.bundler;
    if (!this.shedder.judge(period > TICK ? lastWait : 0, now)) return;
    this.board.shareTalkers(this.shedder.share, now);
    if (this.shedder.share === 1) return;
    if (now - this.#overloadedAt > LULL) for (const observer of this.observers) observer.overloaded?.();
    this.#overloadedAt = now;
  }

  #presenceStage(now: number): void {
    this.attendance.tick(now);
    this.#shedLoad(now);
    this.board.sendPresence(now);
    for (const observer of this.observers) observer.tick?.(now);
    this.#tickAt = now + (this.board.rooms.size > 0 ? TICK : EMPTY_TICK);
    this.stageMilliseconds.presence += performance.now() - now;
  }
}
