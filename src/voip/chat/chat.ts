import {
  callGuarded,
  createQueueGroup,
  defineParam,
  isMixer,
  type Mixer,
  type Param,
  schema as s,
  TuttiError,
} from "../../platform/addon.ts";
import type { Remote } from "../channel.ts";
import { VOIP_RATE } from "../codec/library.ts";
import { WarningEmitter } from "../events.ts";
import { filesOf, type HistorySnapshot, type VoipHistory } from "../recording/history.ts";
import {
  LocalPlayer,
  type LocalPlayerEvents,
  type PlayerHost,
  type VoipEnd,
  type VoipPlatform,
} from "./local-player.ts";
import type { ChatNews, ThreadSetup } from "./messages.ts";
import { type LocalPlayerOptions, localPlayerOptions, MAX_LEAD, type VoipOptions, voipOptions } from "./options.ts";
import { RouteVoices } from "./route-voices.ts";
import { type ChatStats, STALL_MILLISECONDS, type VoipThreadStats } from "./stats.ts";
import { type PlayerControls, type RoomEvents, Talker, Talkers, type VoipRule } from "./talkers.ts";
import type { Listening } from "./thread/listening.ts";
import type { Loader } from "./thread/voip-thread.ts";

/** What `chat.on` can listen for. */
export interface ChatEvents extends LocalPlayerEvents, RoomEvents {}

/** In seconds. The lead grows by itself only this far beyond the mixer's own buffers. */
const LEARNT_LEAD = 0.1;

function requireOpen(mixer: Mixer): void {
  if (mixer.state === "closed") throw new TuttiError("closed", "The mixer closed before the player had joined");
}

/** A voice chat: its first local player, and everyone whom the local players hear. No audio passes the game thread. */
export class Chat extends LocalPlayer {
  /** The other players in the room, by id. It is kept up to date. */
  readonly talkers: ReadonlyMap<string, Talker>;
  /** Of every talker's every route. Linear. */
  declare readonly volume: Param;
  /** Resolves when the chat is over and its thread has ended. It never rejects. */
  declare readonly ended: Promise<VoipEnd>;
  readonly #host: PlayerHost;
  readonly #voices: RouteVoices;
  readonly #talkers: Talkers;
  readonly #listening: Remote<Listening>;
  readonly #players = new Set<LocalPlayer>();
  readonly #keepsHistory: boolean;
  /** As it was when the chat ended, since a report is often made after a match. */
  #lastHistory: HistorySnapshot | undefined;
  #lastKey = 0;
  #threadStats!: VoipThreadStats;
  #gameStalls = 0;
  /** Those of the render thread's stalls that fell while the mixer was running. */
  #renderStalls = 0;
  #wasLate = false;
  #audioListeners = 0;

  /** @internal */
  static async join(platform: VoipPlatform, mixer: Mixer, options: VoipOptions): Promise<Chat> {
    if (!isMixer(mixer)) throw s.wrong("mixer", "a mixer", mixer);
    requireOpen(mixer);
    const parsed = s.parse("joinVoip", voipOptions, options);
    const events = new WarningEmitter<RoomEvents>("chat", ["talker", "talkerLeft", "speaking", "audio", "warning"]);
    const worker = await platform.startWorker();
    let chat: Chat | undefined;
    try {
      requireOpen(mixer);
      chat = new Chat({ mixer, platform, worker, events }, parsed);
      await chat.#startThread(parsed);
      for (const id of parsed.blocked) chat.player(id).blocked = true;
      await chat.#connect(chat);
      return chat;
    } catch (thrown) {
      await (chat ? chat.leave() : worker.stop());
      throw thrown;
    }
  }

  private constructor(host: PlayerHost, options: s.Parsed<typeof voipOptions>) {
    super(host, 0, options);
    const { mixer, worker, events } = host;
    const soundClass = mixer.createSoundClass({ parent: options.class, volume: options.volume });
    const group = createQueueGroup(mixer, {
      sampleRate: VOIP_RATE,
      maxSeconds: 1.5 * MAX_LEAD,
      monitor: mixer.master,
    });
    this.#host = host;
    this.#keepsHistory = options.historySeconds !== undefined;
    this.#listening = worker.channel.remote("listening");
    this.#voices = new RouteVoices(mixer, group, soundClass, options.routes);
    this.#talkers = new Talkers(this.#listening, this.#voices, events);
    this.#talkers.rule = options.rule;
    this.talkers = this.#talkers.byId;
    worker.channel.serve("talkers", this.#talkers);
    worker.channel.serve("chat", this.#threadNews);
    void worker.ended.then((reason) => {
      worker.channel.close();
      if (this.state !== "closed") this.crash(new TuttiError("voip-failed", `The voip thread has ended: ${reason}`));
    });
    defineParam(this, "volume", () => soundClass.volume);
    const stopWatching = mixer.on("state", (state) => {
      if (state === "closed") void this.disconnect({ reason: "closed" });
    });
    this.ended = this.ended.then((end) => this.#close(end).finally(stopWatching));
  }

  /** The players at this machine, starting with the chat itself. */
  get localPlayers(): LocalPlayer[] {
    return [...this.#players].filter(({ state }) => state !== "closed");
  }

  /** The ids of those who are blocked, to store and give to the next `joinVoip`. */
  get blocked(): string[] {
    return [...this.#talkers.blocked];
  }

  override get stats(): ChatStats {
    const microphones = new Set(this.localPlayers.map(({ microphone }) => microphone));
    const capture = [...microphones].reduce((sum, microphone) => sum + (microphone?.stats.stalls ?? 0), 0);
    const stalls = { ...this.#threadStats.stalls, game: this.#gameStalls, render: this.#renderStalls, capture };
    return { ...super.stats, ...this.#threadStats, received: this.#talkers.received, stalls };
  }

  /** Returns a function that removes the listener. */
  override on<Name extends keyof ChatEvents>(event: Name, listener: (event: ChatEvents[Name]) => void): () => void {
    const { events } = this.#host;
    const call = listener as (event: unknown) => void;
    if (event === "state" || event === "serverMute" || event === "error") return super.on(event, call);
    const remove = events.on(event as keyof RoomEvents, call);
    if (event === "audio") return this.#tapUntil(remove);
    const report = (thrown: unknown): void => events.reportListener(event, thrown);
    for (const present of this.#presentFor(event)) callGuarded(() => call(present), report);
    return remove;
  }

  /** A player's volume, mute and block here. They can be set before the player joins, and last until the chat ends. */
  player(id: string): PlayerControls {
    return this.#talkers.controlsOf(id);
  }

  /**
   * The speech that was heard in the last `historySeconds`, as a file for each talker. Once the chat is over, it gives the
   * seconds before its end.
   */
  async history(): Promise<VoipHistory> {
    if (!this.#keepsHistory) throw new TypeError("No speech is kept: give joinVoip the option historySeconds");
    const snapshot = (await this.#listening.ask.snapshotHistory()) ?? this.#lastHistory;
    if (!snapshot) throw new TuttiError("voip-failed", "The voip thread has failed, and its history is lost");
    return filesOf(snapshot);
  }

  /** Replaces the rule, or with `undefined` removes it, and applies it to everyone. */
  setRule(rule: VoipRule | undefined): void {
    this.#talkers.rule = s.check("rule", voipOptions.entries.rule, rule);
    this.applyRule();
  }

  /** Asks the rule again, about one talker or all. Only routes whose answer has changed are touched. */
  applyRule(talker?: Talker): void {
    if (talker !== undefined && !(talker instanceof Talker)) throw s.wrong("talker", "one of chat.talkers", talker);
    this.#talkers.applyRule(talker);
  }

  /**
   * Joins with another player at this machine, as on a split screen. Whoever any local player can hear is played once,
   * and local players are not played to each other.
   */
  async addPlayer(options: LocalPlayerOptions): Promise<LocalPlayer> {
    const player = new LocalPlayer(this.#host, ++this.#lastKey, s.parse("addPlayer", localPlayerOptions, options));
    if (this.state === "closed") throw new TuttiError("closed", "The chat has ended");
    // The relay would end the earlier one, and with the first the whole chat.
    if (this.localPlayers.some(({ id }) => id === player.id))
      throw new TuttiError("ticket-refused", `The ticket is for "${player.id}", who is already a player of this chat`);
    await this.#connect(player);
    return player;
  }

  /** Takes every local player out, and frees the voices and the thread. */
  override async leave(): Promise<void> {
    await super.leave();
    await this.ended;
  }

  async #startThread(options: s.Parsed<typeof voipOptions>): Promise<void> {
    const { routes, lead, minBufferDepth, historySeconds, trace } = options;
    const { mixer, worker } = this.#host;
    const setup: ThreadSetup = {
      mixerRate: mixer.sampleRate,
      pools: this.#voices.makeSpares(),
      channels: Object.keys(routes.channels ?? {}),
      leastLead: lead,
      mostLead: Math.min(MAX_LEAD, LEARNT_LEAD + mixer.stats.latency),
      minBufferDepth,
      historySeconds,
      trace,
    };
    // The answer shows that the renderer has the spares, before the voip thread writes to them.
    if (mixer.output.name !== "offline") await mixer.inspect();
    requireOpen(mixer);
    await worker.channel.remote<Loader>("loader").ask.start(this.#voices.group.transferWriter(), setup);
  }

  /** Connects a player, or ends them and rejects. */
  async #connect(player: LocalPlayer): Promise<void> {
    this.#players.add(player);
    void player.ended.then(() => this.#players.delete(player));
    try {
      await player.connect();
      if (player.state !== "closed" && this.state !== "closed") return;
      const { reason, detail } = await (player.state === "closed" ? player : this).ended;
      const code = reason === "failed" ? "voip-failed" : "closed";
      throw new TuttiError(code, `The chat ended while the player was joining: ${detail ?? reason}`);
    } catch (thrown) {
      await player.leave();
      throw thrown;
    }
  }

  readonly #threadNews: ChatNews = {
    report: (sentAt, stats, talkers) => {
      // The reports of one stall come together, each less late than the one before.
      const isLate = Date.now() - sentAt >= STALL_MILLISECONDS;
      if (isLate && !this.#wasLate) this.#gameStalls++;
      this.#wasLate = isLate;
      if (this.#host.mixer.state === "running")
        this.#renderStalls += stats.stalls.render - (this.#threadStats?.stalls.render ?? 0);
      this.#threadStats = stats;
      this.#talkers.takeReports(talkers);
    },
    released: (key) => this.#voices.release(key),
    warn: (code, message) => this.#host.events.warn(code, message),
  };

  /** What a new listener is told at once. Nobody can listen before the join, and speech may have begun by then. */
  #presentFor(event: keyof ChatEvents): ChatEvents["talker" | "speaking"][] {
    if (event === "talker") return [...this.talkers.values()];
    const players = event === "speaking" ? [...this.localPlayers, ...this.talkers.values()] : [];
    return players
      .filter(({ speaking }) => speaking)
      .map(({ id }) => ({ player: id, speaking: true, talker: this.talkers.get(id) }));
  }

  /** Decoded audio is posted to this thread only while somebody listens. */
  #tapUntil(remove: () => void): () => void {
    let isListening = true;
    if (++this.#audioListeners === 1) this.#listening.setTapped(true);
    return () => {
      remove();
      if (isListening && --this.#audioListeners === 0) this.#listening.setTapped(false);
      isListening = false;
    };
  }

  async #close(end: VoipEnd): Promise<VoipEnd> {
    const reason = end.reason === "closed" || end.reason === "failed" ? end.reason : "left";
    await Promise.all(this.localPlayers.map((player) => player.disconnect({ reason })));
    if (this.#keepsHistory) this.#lastHistory = await this.#listening.ask.snapshotHistory();
    this.#host.worker.channel.close();
    this.#talkers.clear();
    this.#voices.close();
    await this.#host.worker.stop();
    return end;
  }
}
