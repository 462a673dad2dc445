import { resolve } from "node:path";
import { callGuarded, messageOf, Requests, schema as s, TuttiError, type Vector } from "../../platform/addon.ts";
import { WarningEmitter } from "../events.ts";
import { type Command, type EventReport, PLAYER_EVENTS, PresentPlayers, type Reply, type Report } from "./messages.ts";
import {
  isInForce,
  reasonText,
  type Sanction,
  type SanctionKind,
  type SanctionOptions,
  type SanctionRecord,
  Sanctions,
  sanctionOptions,
} from "./moderation/sanctions.ts";
import { type TalkerFilter, type TicketOptions, talkerFilter, ticketOptions } from "./options.ts";
import type { FeedAddress } from "./recording/feed.ts";
import { Recorder, type Running } from "./recording/recorder.ts";
import { type PlayerSettings, parseSettings, shortName } from "./settings.ts";
import { type RelayStats, StallMeter } from "./stats.ts";
import type { PlayerStatus, Relay, RelayAudio, RelayEvents, RelayListening, RelayRecording } from "./types.ts";

/** Three numbers that are no place, as physics gives when it goes wrong. Anything else is a mistake, and throws. */
function isGlitch(position: Vector | null | undefined): boolean {
  if (!position || s.isVector(position)) return false;
  return typeof position.x === "number" && typeof position.y === "number" && typeof position.z === "number";
}

const playerId = (player: string): string => s.check("player", shortName, player);
const closedError = (): TuttiError => new TuttiError("closed", "the relay is closed");

/** The game's side of a relay. It checks every argument, so that a mistake throws where it is made. */
export abstract class RelayHandle implements Relay {
  urls: readonly string[] = [];
  /** Differs after the relay has restarted. */
  instance = "";
  #markEnded!: () => void;
  readonly ended = new Promise<void>((resolve) => {
    this.#markEnded = resolve;
  });
  readonly presence = new PresentPlayers();
  /** The relay's and this handle's, to tell a relay that has missed or forgotten some. */
  readonly knownSanctions = new Sanctions();
  /** Are called with each record that the relay has taken in. */
  readonly sanctionWatchers = new Set<(record: SanctionRecord) => void>();
  protected readonly requests = new Requests<Reply>();
  protected readonly events = new WarningEmitter<RelayEvents>("relay", [...PLAYER_EVENTS, "warning", "error"]);
  readonly #meter = new StallMeter();
  readonly #watch = this.#meter.watch();
  /** Those who have a position. A first one decides whether they are heard at all, so it is no mere move. */
  readonly #placed = new Set<string>();
  /** The updates since the calling code last yielded. An `admit` that follows them takes them for its own. */
  readonly #justUpdated = new Map<string, PlayerSettings>();
  /** Only moves wait here, since a game makes hundreds a tick and each message wakes the relay. */
  #commands: Command[] = [];
  #recorder: Recorder | undefined;
  #closing: Promise<void> | undefined;

  /** How the recorder's thread gets the relay's frames. */
  abstract feed(filter: TalkerFilter): FeedAddress;
  protected abstract send(commands: Command[]): void;
  protected abstract disconnect(): Promise<void>;

  async admit(player: string, settings?: PlayerSettings, ticket?: TicketOptions): Promise<string> {
    return (await this.askToAdmit(player, settings, ticket)).result as string;
  }

  /** Gives the whole reply. */
  async askToAdmit(player: string, given: PlayerSettings = {}, options: TicketOptions = {}): Promise<Reply> {
    const settings = { ...this.#justUpdated.get(playerId(player)), ...parseSettings(given) };
    return this.ask({ type: "admit", player, settings, ticket: s.parse("admit", ticketOptions, options) });
  }

  update(player: string, given: PlayerSettings): void {
    this.passUpdate(player, given, false);
  }

  /** `isOfVisit` is the word of a game at the far end of a socket, which learns of a leave later than this handle. */
  passUpdate(player: string, given: PlayerSettings, isOfVisit: boolean): void {
    if (this.#closing) return;
    const settings = parseSettings(this.#withoutGlitches(playerId(player), given));
    if (this.#justUpdated.size === 0) queueMicrotask(this.#onYield);
    // A socket may deliver together what the game said ticks apart.
    this.#justUpdated.set(player, isOfVisit ? {} : { ...this.#justUpdated.get(player), ...settings });
    const command = {
      type: "update",
      player,
      settings,
      ofVisit: isOfVisit || this.presence.isVisiting(player),
    } as const;
    if (this.#isMove(player, settings)) this.#commands.push(command);
    else this.#sendNow(command);
  }

  flush(): void {
    const commands = this.#commands;
    this.#commands = [];
    if (commands.length > 0) this.send(commands);
  }

  kick(player: string, reason?: string): void {
    this.#sendNow({
      type: "kick",
      player: playerId(player),
      reason: s.check("reason", s.optional(reasonText), reason),
    });
  }

  remove(player: string): void {
    this.#sendNow({ type: "remove", player: playerId(player) });
  }

  mute(player: string, options: SanctionOptions = {}): void {
    this.#sanction("mute", player, options);
  }

  unmute(player: string): void {
    this.#sanction("mute", player, { until: 0 });
  }

  ban(player: string, options: SanctionOptions = {}): void {
    if (isInForce(this.#sanction("ban", player, options))) this.kick(player, options.reason);
  }

  unban(player: string): void {
    this.#sanction("ban", player, { until: 0 });
  }

  async sanctions(): Promise<Sanction[]> {
    return (await this.ask({ type: "sanctions" })).result as Sanction[];
  }

  /** A record keeps the stamp of the handle that made it, so telling it again undoes nothing later. */
  passSanction(record: SanctionRecord): void {
    this.#sendNow({ type: "sanction", record });
  }

  isSpeaking(player: string): boolean {
    return this.presence.isSpeaking(player);
  }

  async players(): Promise<PlayerStatus[]> {
    return (await this.ask({ type: "players" })).result as PlayerStatus[];
  }

  async stats(): Promise<RelayStats> {
    const stats = (await this.ask({ type: "stats" })).result as RelayStats;
    this.#watch.check();
    const recorder = this.#recorder && { recorder: { ...this.#recorder.stats } };
    return { ...stats, threads: { relay: stats.threads.relay, game: { ...this.#meter.stats }, ...recorder } };
  }

  /** The reply comes when the relay's thread has carried out every call so far. */
  async ask(command: Command): Promise<Reply> {
    if (this.#closing) throw closedError();
    return this.requests.ask((id) => this.#sendNow({ ...command, id }));
  }

  async record(folder: string, filter: TalkerFilter = {}): Promise<RelayRecording> {
    return this.#startRecorder(resolve(s.check("folder", s.text(), folder)), filter);
  }

  async listen(delegate: (audio: RelayAudio) => void, filter: TalkerFilter = {}): Promise<RelayListening> {
    s.check("delegate", s.callback(), delegate);
    const report = (thrown: unknown): void =>
      this.events.warn("callback-failed", `the delegate given to listen threw: ${messageOf(thrown)}`);
    return this.#startRecorder((audio) => callGuarded(() => delegate(audio), report), filter);
  }

  on<Name extends keyof RelayEvents>(name: Name, listener: (event: RelayEvents[Name]) => void): () => void {
    return this.events.on(name, listener);
  }

  close(): Promise<void> {
    return this.end(undefined);
  }

  /** Also for a relay that has failed for good. */
  end(error: TuttiError | undefined): Promise<void> {
    this.flush();
    this.#closing ??= this.#windDown(error);
    return this.#closing;
  }

  receive(reports: readonly Report[]): void {
    for (const report of reports) {
      if (report.type === "reply") this.#settle(report);
      else if (report.type === "sanction") {
        this.knownSanctions.merge(report.record);
        for (const watcher of this.sanctionWatchers) watcher(report.record);
      } else if (report.type !== "hello") this.#announce(report);
      else {
        this.urls = report.urls;
        this.instance = report.instance;
        for (const record of report.sanctions) this.knownSanctions.merge(record);
        for (const change of this.presence.changesTo(report)) this.#announce(change);
      }
    }
  }

  #sanction(kind: SanctionKind, player: string, options: SanctionOptions): SanctionRecord {
    const { seconds, until, reason } = s.parse(kind, sanctionOptions, options);
    if (seconds !== undefined && until !== undefined) throw new TypeError(`${kind} takes seconds or until, not both`);
    const end = seconds === undefined ? until : Date.now() / 1000 + seconds;
    const record = this.knownSanctions.write({ player: playerId(player), kind, until: end, reason });
    this.passSanction(record);
    return record;
  }

  async #windDown(error: TuttiError | undefined): Promise<void> {
    this.#watch.stop();
    await this.#recorder?.close();
    await this.disconnect();
    this.requests.close(error ?? closedError());
    if (error && !this.events.emit("error", error)) console.error(error);
    this.#markEnded();
  }

  readonly #onYield = (): void => {
    this.#justUpdated.clear();
    this.flush();
  };

  /** It leaves behind the moves that came before it. */
  #sendNow(command: Command): void {
    if (this.#closing) return;
    if ("player" in command) {
      const position = "settings" in command ? command.settings?.position : undefined;
      if (command.type !== "update") this.#justUpdated.delete(command.player);
      if (command.type === "kick" || command.type === "remove") this.presence.dismiss(command.player);
      if (position) this.#placed.add(command.player);
      else if (position === null || command.type !== "update") this.#placed.delete(command.player);
    }
    this.#commands.push(command);
    this.flush();
  }

  #isMove(player: string, settings: PlayerSettings): boolean {
    for (const name in settings) if (name !== "position" && name !== "loudspeakers") return false;
    return settings.position === undefined || (settings.position !== null && this.#placed.has(player));
  }

  #withoutGlitches(player: string, settings: PlayerSettings): PlayerSettings {
    const lost = isGlitch(settings?.position);
    const strayed = Array.isArray(settings?.loudspeakers) && settings.loudspeakers.some((l) => isGlitch(l?.position));
    if (!lost && !strayed) return settings;
    const message = `a position for ${JSON.stringify(player)} is not finite, so the last one is kept`;
    this.events.warnOnce("bad-value", message, "position");
    return { ...settings, ...(lost && { position: undefined }), ...(strayed && { loudspeakers: undefined }) };
  }

  #settle(reply: Reply): void {
    const { id, error } = reply;
    if (!error) this.requests.resolve(id ?? 0, reply);
    else if (id === undefined) this.events.warn("command-failed", error.message);
    else this.requests.reject(id, error.code ? new TuttiError(error.code, error.message) : new Error(error.message));
  }

  #announce(report: EventReport): void {
    this.presence.apply(report);
    const { type, ...event } = report;
    if (report.type === "warning") this.events.warn(report.code, report.message);
    else if (!this.events.emit(type, event) && report.type === "waiting") {
      const whom = `${JSON.stringify(report.player)} is back after a restart, and is kept out until it is admitted again`;
      const message = `${whom}: call admit with the player's settings on the "waiting" event`;
      this.events.warnOnce("admission-needed", message, "admission");
    }
  }

  #startRecorder<Result>(target: Parameters<Recorder["start"]>[1], filter: TalkerFilter): Promise<Running<Result>> {
    const checked = s.check("filter", talkerFilter, filter);
    if (this.#closing) throw closedError();
    this.flush();
    this.#recorder ??= new Recorder((message) => this.events.warn("recording-failed", message));
    return this.#recorder.start(this.feed(checked), target);
  }
}
