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
import { VOIP_RATE } from "../codec/library.ts";
import { WarningEmitter } from "../events.ts";
import { LocalPlayer, type LocalPlayerEvents, type PlayerHost, type VoipEnd } from "./local-player.ts";
import type { News, Report, ThreadSetup } from "./messages.ts";
import { type LocalPlayerOptions, localPlayerOptions, MAX_LEAD, type VoipOptions, voipOptions } from "./options.ts";
import { RouteVoices } from "./route-voices.ts";
import { type ChatStats, STALL_MILLISECONDS, type VoipThreadStats } from "./stats.ts";
import { type PlayerControls, type RoomEvents, Talker, Talkers, type VoipRule } from "./talkers.ts";
import { ThreadClient, type VoipPlatform } from "./thread-client.ts";

/** What `chat.on` can listen for. */
export interface ChatEvents extends LocalPlayerEvents, RoomEvents {}

/** In seconds. The lead grows by itself only this far beyond the mixer's own buffers. */
const LEARNT_LEAD = 0.1;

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
  readonly #setup: ThreadSetup;
  /** By key. */
  readonly #players = new Map<number, LocalPlayer>();
  #threadStats!: VoipThreadStats;
  #gameStalls = 0;
  /** Those of the render thread's stalls that fell while the mixer was running. */
  #renderStalls = 0;
  #wasLate = false;
  #audioListeners = 0;

  /** @internal */
  static async join(platform: VoipPlatform, mixer: Mixer, options: VoipOptions): Promise<Chat> {
    if (!isMixer(mixer)) throw s.wrong("mixer", "a mixer", mixer);
    if (mixer.state === "closed") throw new TuttiError("closed", "The mixer is closed");
    const events = new WarningEmitter<RoomEvents>("chat", ["talker", "talkerLeft", "speaking", "audio", "warning"]);
    const thread = new ThreadClient();
    const chat = new Chat({ mixer, platform, thread, events }, s.parse("joinVoip", voipOptions, options));
    try {
      await chat.#startThread();
      await chat.#connect(chat);
      return chat;
    } catch (thrown) {
      await chat.leave();
      // The chat may have ended before its thread began.
      await thread.stop();
      throw thrown;
    }
  }

  private constructor(host: PlayerHost, options: s.Parsed<typeof voipOptions>) {
    super(host, options);
    const { mixer } = host;
    const { routes, lead: leastLead, minBufferDepth, trace } = options;
    this.#host = host;
    const soundClass = mixer.createSoundClass({ parent: options.class, volume: options.volume });
    const group = createQueueGroup(mixer, {
      sampleRate: VOIP_RATE,
      maxSeconds: 1.25 * MAX_LEAD,
      monitor: mixer.master,
    });
    this.#voices = new RouteVoices(mixer, group, soundClass, routes);
    try {
      this.#setup = {
        group: group.transferWriter(),
        mixerRate: mixer.sampleRate,
        pools: this.#voices.makeSpares(),
        channels: Object.keys(routes.channels ?? {}),
        leastLead,
        mostLead: Math.min(MAX_LEAD, LEARNT_LEAD + mixer.stats.latency),
        minBufferDepth,
        trace,
      };
    } catch (thrown) {
      this.#voices.close();
      throw thrown;
    }
    this.#talkers = new Talkers(host.thread, this.#voices, host.events);
    this.#talkers.rule = options.rule;
    this.talkers = this.#talkers.byId;
    defineParam(this, "volume", () => soundClass.volume);
    const stopWatching = mixer.on("state", (state) => {
      if (state === "closed") void this.disconnect({ reason: "closed" });
    });
    this.ended = this.ended.then((end) => this.#close(end).finally(stopWatching));
  }

  /** The players at this machine, starting with the chat itself. */
  get localPlayers(): LocalPlayer[] {
    return [...this.#players.values()].filter(({ state }) => state !== "closed");
  }

  override get stats(): ChatStats {
    const microphones = new Set(this.localPlayers.map(({ microphone }) => microphone));
    const capture = [...microphones].reduce((sum, microphone) => sum + (microphone?.stats.stalls ?? 0), 0);
    const stalls = { ...this.#threadStats.stalls, game: this.#gameStalls, render: this.#renderStalls, capture };
    return { ...super.stats, ...this.#threadStats, stalls };
  }

  /** Returns a function that removes the listener. */
  override on<Name extends keyof ChatEvents>(event: Name, listener: (event: ChatEvents[Name]) => void): () => void {
    const { events } = this.#host;
    const call = listener as (event: unknown) => void;
    if (event === "state" || event === "error") return super.on(event, call);
    const remove = events.on(event as keyof RoomEvents, call);
    if (event === "audio") return this.#tapUntil(remove);
    const report = (thrown: unknown): void => events.reportListener(event, thrown);
    for (const present of this.#presentFor(event)) callGuarded(() => call(present), report);
    return remove;
  }

  /** A player's volume and mute here. They can be set before the player joins, and last until the chat ends. */
  player(id: string): PlayerControls {
    return this.#talkers.controlsOf(id);
  }

  /** Replaces the rule, or with `undefined` removes it, and applies it to everyone. */
  setRule(rule: VoipRule | undefined): void {
    this.#talkers.rule = s.check("rule", voipOptions.entries.rule, rule);
    this.applyRule();
  }

  /** Asks the rule again, about one talker or all. Only routes whose answer has changed are touched. */
  applyRule(talker?: Talker): void {
    if (talker !== undefined && !(talker instanceof Talker)) throw s.wrong("talker", "one of chat.talkers", talker);
    if (this.#host.mixer.state !== "closed") this.#talkers.applyRule(talker);
  }

  /**
   * Joins with another player at this machine, as on a split screen. Whoever any local player can hear is played once,
   * and local players are not played to each other.
   */
  async addPlayer(options: LocalPlayerOptions): Promise<LocalPlayer> {
    const player = new LocalPlayer(this.#host, s.parse("addPlayer", localPlayerOptions, options));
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

  async #startThread(): Promise<void> {
    const { mixer, platform, thread } = this.#host;
    const started = thread.start(platform, this.#takeThreadNews.bind(this), this.crash.bind(this));
    // The answer shows that the renderer has the spares, before the voip thread writes to them.
    const inspected = mixer.output.name !== "offline" && mixer.inspect();
    await Promise.all([started, inspected]).finally(() => started);
    // A mixer takes the group's port with it.
    if (mixer.state === "closed") throw new TuttiError("closed", "The mixer closed while the player was joining");
    await thread.ask({ type: "start", setup: this.#setup }, [this.#setup.group.port]);
  }

  /** Connects a player, or ends them and rejects. */
  async #connect(player: LocalPlayer): Promise<void> {
    this.#players.set(player.key, player);
    void player.ended.then(() => this.#players.delete(player.key));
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

  #takeThreadNews(news: Exclude<News, { type: "reply" }>): void {
    if (news.type === "report") this.#takeThreadReport(news);
    else if (news.type === "released") this.#voices.release(news.key);
    else if (news.type === "warning") this.#host.events.warn(news.warning);
    else if (news.type === "position") this.#takePosition(news);
    else if ("player" in news) this.#players.get(news.player)?.takeNews(news);
    else if (this.#host.mixer.state !== "closed") this.#talkers.takeNews(news);
  }

  /** Until the game places the mixer's listener, that stands where the relay has the chat's first player. */
  #takePosition({ player, position }: Extract<News, { type: "position" }>): void {
    const { mixer, thread } = this.#host;
    if (player === this.key && !mixer.listener.placed) mixer.listener.standIn(position);
    else thread.order({ type: "placed", player });
  }

  #takeThreadReport({ sentAt, talkers, players, stats }: Report): void {
    // The reports of one stall come together, each less late than the one before.
    const isLate = Date.now() - sentAt >= STALL_MILLISECONDS;
    if (isLate && !this.#wasLate) this.#gameStalls++;
    this.#wasLate = isLate;
    if (this.#host.mixer.state === "running")
      this.#renderStalls += stats.stalls.render - (this.#threadStats?.stalls.render ?? 0);
    this.#threadStats = stats;
    for (const report of talkers) this.#talkers.takeReport(report);
    for (const report of players) this.#players.get(report.player)?.takeReport(report);
  }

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
    const { thread } = this.#host;
    let isListening = true;
    if (++this.#audioListeners === 1) thread.order({ type: "tap", on: true });
    return () => {
      remove();
      if (isListening && --this.#audioListeners === 0) thread.order({ type: "tap", on: false });
      isListening = false;
    };
  }

  async #close(end: VoipEnd): Promise<VoipEnd> {
    const reason = end.reason === "closed" || end.reason === "failed" ? end.reason : "left";
    await Promise.all(this.localPlayers.map((player) => player.disconnect({ reason })));
    const stopped = this.#host.thread.stop();
    this.#talkers.clear();
    this.#voices.close();
    await stopped;
    return end;
  }
}
