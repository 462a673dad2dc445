import type { Mixer, TuttiError } from "../../platform/addon.ts";
import { Emitter, wrong } from "../../platform/addon.ts";
import type { ConnectionEnd } from "../link/connection-types.ts";
import { Microphone } from "../microphone/microphone.ts";
import type { SendSettings } from "../send/options.ts";
import { checkSendOptions } from "../send/settings.ts";
import { parseTicket } from "../wire/ticket.ts";
import { type ChatEventHub, PLAYER_EVENTS } from "./event-hub.ts";
import type { Aim, SeatNews, SeatOrder } from "./messages.ts";
import { Mouthpiece, needsLoading } from "./mouthpiece.ts";
import { checkAim, checkConnection, EVERYWHERE, type LocalPlayerOptions, type SpeakOptions } from "./options.ts";
import type { ThreadLine, VoipPlatform } from "./thread-line.ts";
import type { ConnectionStats, LocalPlayerEvents, VoipEnd, VoipState } from "./types.ts";

/** What the seats of one chat share. */
export interface SeatHost {
  readonly mixer: Mixer;
  readonly platform: VoipPlatform;
  readonly line: ThreadLine;
  readonly events: ChatEventHub;
}

/** A player may leave a browser's permission prompt unanswered. Joining waits for it this many milliseconds. */
const PROMPT_PATIENCE = 3000;

function endOf({ reason, message, detail }: ConnectionEnd): VoipEnd {
  return reason === "revoked" || reason === "replaced" ? { reason, detail } : { reason: "refused", detail: message };
}

/** The game thread's state of one local player. */
export class Seat {
  readonly number: number;
  readonly id: string;
  readonly host: SeatHost;
  readonly events: Emitter<LocalPlayerEvents>;
  readonly mouthpiece: Mouthpiece;
  readonly ended: Promise<VoipEnd>;
  /** Microphone tests, which keep the microphone open. Each is called when the player leaves. */
  readonly tests = new Set<() => void>();
  readonly recorders = new Set<(samples: Float32Array) => void>();
  onSpeaking: (speaking: boolean) => void = () => {};
  settings: SendSettings;
  aim: Aim;
  state: VoipState = "reconnecting";
  room = "";
  channels: readonly string[] = [];
  speaking = false;
  level = 0;
  connection!: ConnectionStats;
  readonly #options: LocalPlayerOptions;
  readonly #firstMicrophone: Microphone | undefined;
  #resolveEnded!: (end: VoipEnd) => void;

  /** Checks the options, and starts nothing. */
  constructor(host: SeatHost, number: number, options: LocalPlayerOptions) {
    if (options.input !== undefined && options.microphone) throw new TypeError("Give input or microphone, not both");
    checkConnection(options);
    this.host = host;
    this.number = number;
    this.id = parseTicket(options.ticket).player;
    this.settings = checkSendOptions(options);
    this.aim = checkAim(options, EVERYWHERE);
    this.events = new Emitter(PLAYER_EVENTS, (name, thrown) => host.events.reportListener(name, thrown));
    this.mouthpiece = new Mouthpiece(host.mixer, (order, transfer) => this.ask(order, transfer));
    this.ended = new Promise((resolve) => {
      this.#resolveEnded = resolve;
    });
    this.#options = options;
    this.#firstMicrophone = options.input === undefined ? this.microphoneOf(options.microphone) : undefined;
  }

  microphoneOf(given: LocalPlayerOptions["microphone"]): Microphone | undefined {
    if (given === false) return undefined;
    if (given instanceof Microphone) return given;
    if (given !== undefined && (typeof given !== "object" || given === null))
      throw wrong("microphone", "an object (a microphone, or options for one) or false", given);
    const microphone = this.host.platform.createMicrophone(given);
    microphone.on("warning", (warning) => this.host.events.warn(warning));
    return microphone;
  }

  order(order: SeatOrder, transfer?: readonly object[]): void {
    if (this.state !== "closed") this.host.line.order({ ...order, seat: this.number }, transfer);
  }

  async ask(order: SeatOrder, transfer?: readonly object[]): Promise<void> {
    if (this.state !== "closed") await this.host.line.ask({ ...order, seat: this.number }, transfer);
  }

  async join(): Promise<void> {
    const { input } = this.#options;
    // First, since connecting uses the ticket up.
    const loaded = input !== undefined && needsLoading(input) ? await this.host.mixer.load(input) : undefined;
    const unload = (): void => loaded?.unload();
    try {
      await this.#connect();
      if (input !== undefined) void (await this.mouthpiece.play(loaded ?? input, {})).ended.then(unload);
    } catch (thrown) {
      unload();
      throw thrown;
    }
  }

  async #connect(): Promise<void> {
    const { settings, aim } = this;
    await this.ask({ type: "join", connection: checkConnection(this.#options), settings, aim });
    await this.mouthpiece.use(this.#firstMicrophone);
    // A microphone that opens needs this thread once more, so only a prompt is a reason to go on without it.
    const opened = this.checkMicrophone();
    if (!this.host.platform.promptsForMicrophone) return opened;
    await this.mouthpiece.prepared;
    let timer: ReturnType<typeof setTimeout> | undefined;
    const impatience = new Promise((resolve) => {
      timer = setTimeout(resolve, PROMPT_PATIENCE);
    });
    await Promise.race([opened, impatience]);
    clearTimeout(timer);
  }

  configure(options: SpeakOptions): Promise<unknown> {
    [this.settings, this.aim] = [checkSendOptions(options, this.settings), checkAim(options, this.aim)];
    const configured = this.ask({ type: "configure", settings: this.settings, aim: this.aim });
    return Promise.all([configured, this.checkMicrophone()]);
  }

  /** Opens or closes the microphone as it is needed. It never rejects. */
  checkMicrophone(): Promise<void> {
    const { transmit, alwaysReportSpeaking } = this.settings;
    const isNeeded = transmit !== "off" || alwaysReportSpeaking || this.tests.size > 0;
    // In a later task, so that the caller of `joinVoip` has had the chance to listen.
    return this.mouthpiece.setNeeded(isNeeded).catch((error: TuttiError) => void setTimeout(() => this.fail(error)));
  }

  fail(error: TuttiError): void {
    if (!this.events.emit("error", error)) console.error(`Tutti: ${error.message}`);
  }

  hear(news: SeatNews): void {
    if (this.state === "closed") return;
    if (news.type === "connected") {
      [this.room, this.channels] = [news.room, news.channels];
      this.#enter("connected");
    } else if (news.type === "interrupted") this.#enter("reconnecting");
    else if (news.type === "ended") this.end(endOf(news.end));
    else if (news.type === "localSpeaking") this.#setSpeaking(news.speaking);
    else for (const recorder of this.recorders) recorder(news.samples);
  }

  /** Sends what was still held back, and says goodbye. */
  async leave(end: VoipEnd): Promise<void> {
    await this.ask({ type: "leave" });
    this.end(end);
  }

  end(end: VoipEnd): void {
    if (this.state === "closed") return;
    this.#setSpeaking(false);
    this.level = 0;
    this.#enter("closed");
    this.mouthpiece.close();
    for (const stop of this.tests) stop();
    this.#resolveEnded(end);
  }

  #setSpeaking(speaking: boolean): void {
    if (speaking === this.speaking) return;
    this.speaking = speaking;
    this.onSpeaking(speaking);
  }

  #enter(state: VoipState): void {
    if (state === this.state) return;
    this.state = state;
    this.events.emit("state", state);
  }
}
