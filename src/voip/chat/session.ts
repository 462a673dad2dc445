import type { Mixer } from "../../platform/addon.ts";
import {
  checkBoolean,
  checkFunction,
  checkInteger,
  checkNumber,
  createQueueBank,
  MAX_VOLUME,
  type QueueBank,
  TuttiError,
} from "../../platform/addon.ts";
import { VOIP_RATE } from "../codec/library.ts";
import { ChatClass } from "./chat-class.ts";
import { ChatEventHub } from "./event-hub.ts";
import type { LocalPlayer } from "./local-player.ts";
import type { News, Report, ThreadSetup } from "./messages.ts";
import type { LocalPlayerOptions, VoipOptions } from "./options.ts";
import { RouteVoices } from "./route-voices.ts";
import { Seat, type SeatHost } from "./seat.ts";
import { Talkers } from "./talkers.ts";
import { ThreadLine, type VoipPlatform } from "./thread-line.ts";
import { STALL_MILLISECONDS, type VoipEnd, type VoipThreadStats } from "./types.ts";

const MAX_SPARES = 64;
/** In seconds. The lead grows by itself only this far beyond the mixer's own buffers. */
const LEARNT_LEAD = 0.1;
const MAX_LEAD = 0.5;
const MAX_BUFFER_DEPTH = 0.5;

/** All that one chat holds on the game thread, from its start to its end. */
export class Session implements SeatHost {
  readonly mixer: Mixer;
  readonly platform: VoipPlatform;
  readonly line = new ThreadLine();
  readonly events = new ChatEventHub();
  readonly chatClass: ChatClass;
  readonly talkers: Talkers;
  /** The chat ends with this one. */
  readonly first: Seat;
  readonly players = new Map<Seat, LocalPlayer>();
  /** Resolves when everything has been freed. */
  readonly ended: Promise<VoipEnd>;
  threadStats!: VoipThreadStats;
  gameStalls = 0;
  /** Those of the render thread's stalls that fell while the mixer was running. */
  renderStalls = 0;
  readonly #bank: QueueBank;
  readonly #voices: RouteVoices;
  readonly #setup: ThreadSetup;
  readonly #seats = new Map<number, Seat>();
  #nextSeat = 0;
  #wasLate = false;

  constructor(mixer: Mixer, platform: VoipPlatform, options: VoipOptions) {
    const { volume = 1, routes = {}, rule, spares = 4, lead = 0, minBufferDepth = 0, trace = false } = options;
    checkNumber("volume", volume, 0, MAX_VOLUME);
    checkInteger("spares", spares, 0, MAX_SPARES);
    checkNumber("lead", lead, 0, MAX_LEAD);
    checkNumber("minBufferDepth", minBufferDepth, 0, MAX_BUFFER_DEPTH);
    checkBoolean("trace", trace);
    if (rule !== undefined) checkFunction("rule", rule);
    this.mixer = mixer;
    this.platform = platform;
    this.first = this.addSeat(options);
    this.chatClass = new ChatClass(mixer, options.class ?? mixer.masterClass, volume);
    this.#bank = createQueueBank(mixer, { sampleRate: VOIP_RATE, maxSeconds: 1.25 * MAX_LEAD, monitor: mixer.master });
    try {
      this.#voices = new RouteVoices(mixer, this.#bank, this.chatClass.soundClass, routes);
      const pools = this.#voices.makeSpares(spares);
      const channels = Object.keys(routes.channels ?? {});
      const leads = { leastLead: lead, mostLead: Math.min(MAX_LEAD, LEARNT_LEAD + mixer.stats.latency) };
      this.#setup = {
        bank: this.#bank.transferWriter(),
        mixerRate: mixer.sampleRate,
        pools,
        channels,
        minBufferDepth,
        trace,
        ...leads,
      };
    } catch (thrown) {
      this.#freeVoices();
      throw thrown;
    }
    this.talkers = new Talkers(this.line, this.#voices, this.events);
    this.talkers.rule = rule;
    this.line.onNews = (news) => this.#hear(news);
    this.line.onCrash = (error) => {
      this.first.end({ reason: "failed", detail: error.message });
      this.first.fail(error);
    };
    const stopWatching = mixer.on("state", (state) => {
      if (state === "closed") void this.first.leave({ reason: "closed" });
    });
    this.ended = this.first.ended.then((end) => this.#close(end).finally(stopWatching));
  }

  addSeat(options: LocalPlayerOptions): Seat {
    const seat = new Seat(this, this.#nextSeat++, options);
    // The relay would end the earlier one, and with the first the whole chat.
    if ([...this.#seats.values()].some(({ id, state }) => id === seat.id && state !== "closed"))
      throw new TuttiError("ticket-refused", `The ticket is for "${seat.id}", who is already a player of this chat`);
    this.#seats.set(seat.number, seat);
    void seat.ended.then(() => this.#seats.delete(seat.number) && this.players.delete(seat));
    return seat;
  }

  /** Starts the voip thread. If that fails, it has ended the chat. */
  async start(): Promise<void> {
    try {
      // A page holds commands back while it fetches a built-in effect. The answer shows that the spares stand by.
      await Promise.all([this.line.start(this.platform), this.mixer.output.name !== "offline" && this.mixer.inspect()]);
      // A mixer takes the bank's port with it.
      if (this.mixer.state === "closed")
        throw new TuttiError("closed", "The mixer closed while the player was joining");
      await this.line.ask({ type: "start", setup: this.#setup }, [this.#setup.bank.port]);
    } catch (thrown) {
      this.first.end({ reason: "failed" });
      throw thrown;
    }
  }

  /** Connects a seat, or ends it and rejects. */
  async admit(seat: Seat, player: LocalPlayer): Promise<void> {
    this.players.set(seat, player);
    seat.onSpeaking = (speaking) => this.events.emit("speaking", { player: seat.id, speaking, talker: undefined });
    try {
      await seat.join();
      if (seat.state !== "closed" && this.first.state !== "closed") return;
      const { reason, detail } = await (seat.state === "closed" ? seat : this.first).ended;
      const code = reason === "failed" ? "voip-failed" : "closed";
      throw new TuttiError(code, `The chat ended while the player was joining: ${detail ?? reason}`);
    } catch (thrown) {
      await seat.leave({ reason: "left" });
      throw thrown;
    }
  }

  #hear(news: Exclude<News, { type: "reply" }>): void {
    if (news.type === "report") this.#note(news);
    else if (news.type === "released") this.#voices.release(news.key);
    else if (news.type === "warning") this.events.warn(news.warning);
    else if ("seat" in news) this.#seats.get(news.seat)?.hear(news);
    else if (this.mixer.state !== "closed") this.talkers.hear(news);
  }

  #note({ sentAt, talkers, seats, stats }: Report): void {
    // The reports of one stall come together, each less late than the one before.
    const isLate = Date.now() - sentAt >= STALL_MILLISECONDS;
    if (isLate && !this.#wasLate) this.gameStalls++;
    this.#wasLate = isLate;
    if (this.mixer.state === "running")
      this.renderStalls += stats.stalls.render - (this.threadStats?.stalls.render ?? 0);
    this.threadStats = stats;
    for (const report of talkers) this.talkers.note(report);
    for (const { seat, ...figures } of seats) Object.assign(this.#seats.get(seat) ?? {}, figures);
  }

  async #close(end: VoipEnd): Promise<VoipEnd> {
    const reason = end.reason === "closed" || end.reason === "failed" ? end.reason : "left";
    await Promise.all([...this.#seats.values()].map((seat) => seat.leave({ reason })));
    const stopped = this.line.stop();
    this.talkers.clear();
    this.#freeVoices();
    await stopped;
    return end;
  }

  #freeVoices(): void {
    this.#bank.unload();
    this.chatClass.giveBack();
  }
}
