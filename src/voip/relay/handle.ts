import { resolve } from "node:path";
import {
  callGuarded,
  checkFunction,
  checkName,
  Emitter,
  isVector,
  messageOf,
  TuttiError,
  type Vector,
  wrong,
} from "../../platform/addon.ts";
import { checkTicketOptions } from "../link/gateway/gateway.ts";
import type { TicketOptions } from "../link/gateway/types.ts";
import { type Command, type EventReport, PresentPlayers, type Reply, type Report } from "./messages.ts";
import { checkFilter } from "./options.ts";
import type { FeedAddress } from "./recording/feed.ts";
import { Recorder, type Running } from "./recording/recorder.ts";
import { checkSettings, checkShortName, type PlayerSettings } from "./settings.ts";
import { type RelayStats, StallMeter } from "./stats.ts";
import type {
  PlayerStatus,
  Relay,
  RelayAudio,
  RelayEvents,
  RelayListening,
  RelayRecording,
  RelayWarningCode,
  TalkerFilter,
} from "./types.ts";

/** Three numbers that are no place, as physics gives when it goes wrong. Anything else is a mistake, and throws. */
function isGlitch(position: Vector | null | undefined): boolean {
  if (!position || isVector(position)) return false;
  return typeof position.x === "number" && typeof position.y === "number" && typeof position.z === "number";
}

/** Gathers the game's commands. Only moves wait, since a game makes hundreds a tick and each message wakes the relay. */
export class CommandQueue {
  readonly #send: (commands: Command[]) => void;
  readonly #warn: (message: string) => void;
  /** Those who have a position. A first one decides whether they are heard at all, so it is no mere move. */
  readonly #placed = new Set<string>();
  #commands: Command[] = [];
  #warned = false;

  constructor(send: (commands: Command[]) => void, warn: (message: string) => void) {
    this.#send = send;
    this.#warn = warn;
  }

  /** Checks the settings too. */
  update(player: string, settings: PlayerSettings): void {
    const checked = checkSettings(this.#withoutGlitches(player, settings));
    const command: Command = { type: "update", player, settings: checked };
    if (!this.#isMove(player, checked)) this.send(command);
    else if (this.#commands.push(command) === 1) queueMicrotask(() => this.flush());
  }

  /** Leaves at once, behind the moves that came before it. */
  send(command: Command): void {
    const position = command.type === "remove" ? null : "settings" in command ? command.settings?.position : undefined;
    if ("player" in command && position !== undefined) this.#placed[position ? "add" : "delete"](command.player);
    this.#commands.push(command);
    this.flush();
  }

  flush(): void {
    const commands = this.#commands;
    this.#commands = [];
    if (commands.length > 0) this.#send(commands);
  }

  #isMove(player: string, settings: PlayerSettings): boolean {
    for (const name in settings) if (name !== "position" && name !== "loudspeakers") return false;
    return settings.position === undefined || (settings.position !== null && this.#placed.has(player));
  }

  #withoutGlitches(player: string, settings: PlayerSettings): PlayerSettings {
    const lost = isGlitch(settings?.position);
    const strayed = Array.isArray(settings?.loudspeakers) && settings.loudspeakers.some((l) => isGlitch(l?.position));
    if (!lost && !strayed) return settings;
    if (!this.#warned) this.#warn(`a position for ${JSON.stringify(player)} is not finite, so the last one is kept`);
    this.#warned = true;
    return { ...settings, ...(lost && { position: undefined }), ...(strayed && { loudspeakers: undefined }) };
  }
}

/** The way to a relay: a worker's port, or a socket. */
export interface Uplink {
  send(commands: Command[]): void;
  feed(filter: TalkerFilter): FeedAddress;
  close(): Promise<void>;
}

/** The game's side of a relay. It checks every argument, so that a mistake throws where it is made. */
export class RelayHandle implements Relay {
  urls: readonly string[] = [];
  /** Differs after the relay has restarted. */
  instance = "";
  #markEnded!: () => void;
  readonly ended = new Promise<void>((resolve) => {
    this.#markEnded = resolve;
  });
  readonly presence = new PresentPlayers();
  readonly uplink: Uplink;
  readonly #events = new Emitter<RelayEvents>(["joined", "left", "speaking", "warning", "error"], (name, thrown) => {
    if (name === "warning") console.warn(thrown);
    else this.#warn("callback-failed", `a "${name}" listener threw: ${messageOf(thrown)}`);
  });
  readonly #queue = new CommandQueue(
    (commands) => this.uplink.send(commands),
    (message) => this.#warn("bad-value", message),
  );
  readonly #pending = new Map<number, { resolve(result: never): void; reject(error: Error): void }>();
  readonly #meter = new StallMeter();
  readonly #watch = this.#meter.watch();
  #recorder: Recorder | undefined;
  #lastId = 0;
  #closing: Promise<void> | undefined;

  constructor(uplink: Uplink) {
    this.uplink = uplink;
  }

  async admit(player: string, settings: PlayerSettings = {}, ticket: TicketOptions = {}): Promise<string> {
    checkShortName("player", player);
    checkTicketOptions(ticket, this.urls);
    return this.#ask({ type: "admit", player, settings: checkSettings(settings), ticket });
  }

  update(player: string, settings: PlayerSettings): void {
    if (!this.#closing) this.#queue.update(checkShortName("player", player), settings);
  }

  flush(): void {
    this.#queue.flush();
  }

  kick(player: string, reason?: string): void {
    if (reason !== undefined && typeof reason !== "string") throw wrong("reason", "a string", reason);
    if (!this.#closing) this.#queue.send({ type: "kick", player: checkShortName("player", player), reason });
  }

  remove(player: string): void {
    if (!this.#closing) this.#queue.send({ type: "remove", player: checkShortName("player", player) });
  }

  isSpeaking(player: string): boolean {
    return this.presence.isSpeaking(player);
  }

  players(): Promise<PlayerStatus[]> {
    return this.#ask({ type: "players" });
  }

  async stats(): Promise<RelayStats> {
    const stats = await this.#ask<RelayStats>({ type: "stats" });
    this.#watch.check();
    const recorder = this.#recorder && { recorder: { ...this.#recorder.stats } };
    return { ...stats, threads: { relay: stats.threads.relay, game: { ...this.#meter.stats }, ...recorder } };
  }

  /** Resolves when the relay's thread has carried out every call so far. */
  ping(): Promise<void> {
    return this.#ask({ type: "ping" });
  }

  async record(folder: string, filter: TalkerFilter = {}): Promise<RelayRecording> {
    return this.#startRecorder(resolve(checkName("folder", folder)), filter);
  }

  async listen(delegate: (audio: RelayAudio) => void, filter: TalkerFilter = {}): Promise<RelayListening> {
    checkFunction("delegate", delegate);
    const report = (thrown: unknown): void =>
      this.#warn("callback-failed", `the delegate given to listen threw: ${messageOf(thrown)}`);
    return this.#startRecorder((audio) => callGuarded(() => delegate(audio), report), filter);
  }

  on<Name extends keyof RelayEvents>(name: Name, listener: (event: RelayEvents[Name]) => void): () => void {
    return this.#events.on(name, listener);
  }

  close(): Promise<void> {
    return this.end(undefined);
  }

  /** Also for an uplink that has failed for good. */
  end(error: TuttiError | undefined): Promise<void> {
    this.#queue.flush();
    this.#closing ??= this.#windDown(error);
    return this.#closing;
  }

  receive(reports: readonly Report[]): void {
    for (const report of reports) {
      if (report.type === "reply") this.#settle(report);
      else if (report.type !== "hello") this.#announce(report);
      else {
        this.urls = report.urls;
        this.instance = report.instance;
        for (const change of this.presence.changesTo(report)) this.#announce(change);
      }
    }
  }

  async #windDown(error: TuttiError | undefined): Promise<void> {
    this.#watch.stop();
    await this.#recorder?.close();
    await this.uplink.close();
    for (const { reject } of this.#pending.values()) reject(error ?? closedError());
    this.#pending.clear();
    if (error && !this.#events.emit("error", error)) console.error(error);
    this.#markEnded();
  }

  #ask<Result>(command: Command): Promise<Result> {
    return new Promise((resolve, reject) => {
      if (this.#closing) throw closedError();
      this.#pending.set(++this.#lastId, { resolve, reject });
      this.#queue.send({ ...command, id: this.#lastId });
    });
  }

  #settle({ id = 0, result, error }: Reply): void {
    const asker = this.#pending.get(id);
    this.#pending.delete(id);
    if (!error) asker?.resolve(result as never);
    else if (!asker) this.#warn("command-failed", error.message);
    else asker.reject(error.code ? new TuttiError(error.code, error.message) : new Error(error.message));
  }

  #announce(report: EventReport): void {
    this.presence.apply(report);
    const { type, ...event } = report;
    if (report.type === "warning") this.#warn(report.code, report.message);
    else this.#events.emit(type, event);
  }

  #startRecorder<Result>(target: Parameters<Recorder["start"]>[1], filter: TalkerFilter): Promise<Running<Result>> {
    const checked = checkFilter(filter);
    if (this.#closing) throw closedError();
    this.#queue.flush();
    this.#recorder ??= new Recorder((message) => this.#warn("recording-failed", message));
    return this.#recorder.start(this.uplink.feed(checked), target);
  }

  #warn(code: RelayWarningCode, message: string): void {
    if (!this.#events.emit("warning", { code, message })) console.warn(`tutti: ${message}`);
  }
}

const closedError = (): TuttiError => new TuttiError("closed", "the relay is closed");
