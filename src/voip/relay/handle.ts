import { resolve } from "node:path";
import { callGuarded, checkFunction, checkName, Emitter, messageOf, TuttiError, wrong } from "../../platform/addon.ts";
import type { TicketOptions } from "../link/gateway-types.ts";
import { checkTicketOptions } from "../link/node/gateway/options.ts";
import { checkShortName } from "../link/short-name.ts";
import type { Relay, RelayAudio, RelayListening, RelayRecording, TalkerFilter } from "./contract.ts";
import type { PlayerStatus, RelayEvents, RelayWarningCode } from "./events.ts";
import type { Command, EventReport, Reply, Report } from "./messages.ts";
import { checkFilter } from "./options.ts";
import { Outbox } from "./outbox.ts";
import { Recorder, type Running } from "./recording/recorder.ts";
import type { FeedAddress } from "./recording/sources.ts";
import { Roll } from "./roll.ts";
import { checkSettings, type PlayerSettings } from "./settings.ts";
import { type RelayStats, StallMeter } from "./stats.ts";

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
  readonly roll = new Roll();
  readonly uplink: Uplink;
  readonly #events = new Emitter<RelayEvents>(["joined", "left", "speaking", "warning", "error"], (name, thrown) => {
    if (name === "warning") console.warn(thrown);
    else this.#warn("callback-failed", `a "${name}" listener threw: ${messageOf(thrown)}`);
  });
  readonly #outbox = new Outbox(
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
    if (!this.#closing) this.#outbox.update(checkShortName("player", player), settings);
  }

  flush(): void {
    this.#outbox.flush();
  }

  kick(player: string, reason?: string): void {
    if (reason !== undefined && typeof reason !== "string") throw wrong("reason", "a string", reason);
    if (!this.#closing) this.#outbox.send({ type: "kick", player: checkShortName("player", player), reason });
  }

  remove(player: string): void {
    if (!this.#closing) this.#outbox.send({ type: "remove", player: checkShortName("player", player) });
  }

  isSpeaking(player: string): boolean {
    return this.roll.isSpeaking(player);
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
    this.#outbox.flush();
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
        for (const change of this.roll.changesTo(report)) this.#announce(change);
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
      this.#outbox.send({ ...command, id: this.#lastId });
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
    this.roll.apply(report);
    const { type, ...event } = report;
    if (report.type === "warning") this.#warn(report.code, report.message);
    else this.#events.emit(type, event);
  }

  #startRecorder<Result>(target: Parameters<Recorder["start"]>[1], filter: TalkerFilter): Promise<Running<Result>> {
    const checked = checkFilter(filter);
    if (this.#closing) throw closedError();
    this.#outbox.flush();
    this.#recorder ??= new Recorder((message) => this.#warn("recording-failed", message));
    return this.#recorder.start(this.uplink.feed(checked), target);
  }

  #warn(code: RelayWarningCode, message: string): void {
    if (!this.#events.emit("warning", { code, message })) console.warn(`tutti: ${message}`);
  }
}

const closedError = (): TuttiError => new TuttiError("closed", "the relay is closed");
