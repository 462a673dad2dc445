import {
  type AudioBuffer,
  callGuarded,
  createAudioBuffer,
  EventEmitter,
  joinSamples,
  type Mixer,
  type Mouth,
  type Playable,
  type PlayOptions,
  type SoundInput,
  schema as s,
  type TuttiError,
  type Voice,
} from "../../platform/addon.ts";
import type { Remote, ThreadChannel } from "../channel.ts";
import { VOIP_RATE } from "../codec/library.ts";
import { Microphone } from "../microphone/microphone.ts";
import type { MicrophoneOptions } from "../microphone/options.ts";
import { intentOf, type SpeakOptions, type SpeakSettings, speakOptions, speakSettings } from "../send/options.ts";
import type { ChannelRights, ServerMute } from "../wire/control.ts";
import { parseTicket } from "../wire/ticket.ts";
import type { PlayerNews } from "./messages.ts";
import { RemoteMouth } from "./mouth.ts";
import { type localPlayerOptions, microphoneChoice } from "./options.ts";
import { needsLoading, PlayerInput, type VoipInputOptions } from "./player-input.ts";
import type { ConnectionStats, LocalPlayerStats } from "./stats.ts";
import type { ChatEmitter } from "./talkers.ts";
import type { Sending } from "./thread/sending.ts";
import type { Uplink } from "./thread/uplink.ts";
import type { VoipThread } from "./thread/voip-thread.ts";

/** The state of a local player's connection. */
export type VoipState = "connected" | "reconnecting" | "closed";

/** Why a player's chat is over. */
export interface VoipEnd {
  /**
   * `"left"` after `leave`, `"closed"` with the mixer, `"revoked"` if the server kicked, banned or removed the player, `"replaced"`
   * if they joined with a newer ticket, `"refused"` if no relay would take them back, and `"failed"` if the thread did.
   */
  readonly reason: "left" | "closed" | "revoked" | "replaced" | "refused" | "failed";
  /** What the server said with a kick or a ban, or else what went wrong. */
  readonly detail?: string | undefined;
}

/** What a local player's `on` can listen for. */
export interface LocalPlayerEvents {
  state: VoipState;
  /** The server has muted the player or changed the mute, or with `undefined` it is over. A new listener is first told of one that holds. */
  serverMute: ServerMute | undefined;
  /** The microphone could not be opened, or the voip thread failed. With no listener it goes to the console. */
  error: TuttiError;
}

/** One of the push-to-talk keys that the option `keys` names. */
export interface TalkKey {
  /** Whether it is down. */
  pushed: boolean;
}

/** A recording of a local player's own voice. */
export interface VoipRecording {
  /** Mono at 48,000 Hz. A recording stops by itself when the player leaves, and can still be fetched. */
  stop(): Promise<AudioBuffer>;
}

export interface VoipWorker {
  readonly channel: ThreadChannel;
  /** Resolves with the reason if the thread ends. */
  readonly ended: Promise<string>;
  stop(): unknown;
}

/** What a chat needs of Node or a browser. */
export interface VoipPlatform {
  startWorker(): Promise<VoipWorker>;
  createMicrophone(options?: MicrophoneOptions): Microphone;
  /** Whether opening a microphone can wait for ever on the player's answer. */
  readonly promptsForMicrophone: boolean;
}

/** What the local players of one chat share. */
export interface PlayerHost {
  readonly mixer: Mixer;
  readonly platform: VoipPlatform;
  readonly worker: VoipWorker;
  readonly events: ChatEmitter;
}

/** A player may leave a browser's permission prompt unanswered. Joining waits for it this many milliseconds. */
const PROMPT_TIMEOUT = 3000;
/** In seconds: three of a microphone's chunks, and a render burst. */
const LOOPBACK_LATENCY = 0.04;

/** A player at this machine, with a connection and a microphone of their own. Once they have left it ignores calls. */
export class LocalPlayer {
  /** The id that the ticket was issued to. */
  readonly id: string;
  /** Resolves when the player is out of the chat for good. It never rejects. */
  readonly ended: Promise<VoipEnd>;
  /** What the voip thread knows the player by. The chat's first has 0. */
  readonly #key: number;
  readonly #uplink: Remote<Uplink>;
  readonly #sending: Remote<Sending>;
  readonly #host: PlayerHost;
  readonly #options: s.Parsed<typeof localPlayerOptions>;
  readonly #events: EventEmitter<LocalPlayerEvents>;
  readonly #input: PlayerInput;
  readonly #mouth: RemoteMouth;
  /** Loopbacks and recordings, which keep the microphone open. */
  readonly #tests = new Set<{ onAudio?(samples: Float32Array): void; onLeave?(): void }>();
  /** The names of those that are down. */
  readonly #pushedKeys = new Set<string>();
  #resolveEnded!: (end: VoipEnd) => void;
  #stopServing: (() => void) | undefined;
  #settings: SpeakSettings;
  #state: VoipState = "reconnecting";
  #room = "";
  #channels: readonly string[] = [];
  #rights: ReadonlyMap<string, ChannelRights> = new Map();
  #serverMute: ServerMute | undefined;
  #speaking = false;
  #pushed = false;
  #level = 0;
  #connection!: ConnectionStats;

  /** @internal It starts nothing. */
  constructor(host: PlayerHost, key: number, options: s.Parsed<typeof localPlayerOptions>) {
    if (options.input !== undefined && options.microphone) throw new TypeError("Give input or microphone, not both");
    this.id = parseTicket(options.ticket).player;
    this.ended = new Promise((resolve) => {
      this.#resolveEnded = resolve;
    });
    this.#host = host;
    this.#key = key;
    this.#uplink = host.worker.channel.remote(`uplink ${key}`);
    this.#sending = host.worker.channel.remote(`sending ${key}`);
    this.#options = options;
    this.#settings = speakSettings(options);
    this.#events = new EventEmitter(["state", "serverMute", "error"], (name, thrown) =>
      host.events.reportListener(name, thrown),
    );
    this.#input = new PlayerInput(host.mixer, this.#sending);
    this.#mouth = new RemoteMouth(host.mixer, this.#uplink.followMouth);
  }

  /** A connection that drops comes back by itself. */
  get state(): VoipState {
    return this.#state;
  }

  /** The room that the server has put the player in. */
  get room(): string {
    return this.#room;
  }

  /** The channels that the server has put the player in. */
  get channels(): readonly string[] {
    return this.#channels;
  }

  /** The server's mute of this player, during which nothing is sent. */
  get serverMute(): ServerMute | undefined {
    return this.#serverMute;
  }

  /** The options that `configure` takes, as they stand. */
  get settings(): Required<SpeakOptions> {
    return structuredClone(this.#settings);
  }

  get speaking(): boolean {
    return this.#speaking;
  }

  /** From 0 to 1: the smoothed RMS level after processing, whether or not it is sent, or the level that is fed. */
  get level(): number {
    return this.#level;
  }

  /** Their own mouth, which moves while they are `speaking`. The analysis begins when it is first read. */
  get mouth(): Mouth {
    return this.#mouth.handle;
  }

  /** Whether the push-to-talk key is down. It counts while `transmit` is `"push"`. */
  get pushed(): boolean {
    return this.#pushed;
  }

  set pushed(pushed: boolean) {
    if (pushed === this.#pushed) return;
    this.#pushed = s.check("pushed", s.boolean, pushed);
    this.#sending.configure(...this.#orders);
  }

  /** The one in use, for its device and gain. There is none while sounds play in its place. */
  get microphone(): Microphone | undefined {
    return this.#input.microphone;
  }

  /** Why the microphone could not be opened, with the code `"permission-denied"` or `"device-failed"`. */
  get microphoneError(): TuttiError | undefined {
    return this.#input.error;
  }

  get stats(): LocalPlayerStats {
    const { queueOverflows = 0, captureOverflows = 0 } = this.microphone?.stats ?? {};
    return { connection: this.#connection, queueOverflows, captureOverflows };
  }

  /** Returns a function that removes the listener. */
  on<Name extends keyof LocalPlayerEvents>(
    event: Name,
    listener: (event: LocalPlayerEvents[Name]) => void,
  ): () => void {
    const remove = this.#events.on(event, listener);
    if (event === "serverMute" && this.#serverMute) {
      const tell = (): void => (listener as (mute: unknown) => void)(this.#serverMute);
      callGuarded(tell, (thrown) => this.#host.events.reportListener(event, thrown));
    }
    return remove;
  }

  /** What the server lets the player do in a channel. In one that they are not in, that is nothing. */
  rightsIn(channel: string): ChannelRights {
    return this.#rights.get(channel) ?? { speak: false, listen: false };
  }

  /** One of the option `keys`. Speech goes to all whom any key that is down names. */
  key(name: string): TalkKey {
    const find = (): string => {
      const { keys } = this.#settings;
      if (Object.hasOwn(keys, name)) return name;
      throw s.wrong("name", `one of the option keys, which has ${Object.keys(keys).join(", ") || "none"}`, name);
    };
    const down = this.#pushedKeys;
    const push = (pushed: boolean): void => {
      if (s.check("pushed", s.boolean, pushed) === down.has(name)) return;
      if (pushed) down.add(find());
      else down.delete(name);
      this.#sending.configure(...this.#orders);
    };
    find();
    return {
      get pushed() {
        return down.has(name);
      },
      set pushed(pushed) {
        push(pushed);
      },
    };
  }

  /**
   * Changes the options that it names, for all that is captured from now on. Resolves when a microphone or library that
   * they need is ready.
   */
  configure(options: SpeakOptions): Promise<void> {
    this.#settings = speakSettings(s.parse("configure", speakOptions, options), this.#settings);
    for (const name of this.#pushedKeys) if (!Object.hasOwn(this.#settings.keys, name)) this.#pushedKeys.delete(name);
    const configured = this.#sending.ask.configure(...this.#orders);
    return Promise.all([configured, this.#updateMicrophone()]).then(() => {});
  }

  /** A level from 0 to 1 that stands in for the microphone's until `undefined` is fed. */
  feedLevel(level: number | undefined): void {
    if (level !== undefined && !Number.isFinite(level)) this.#host.events.ignoreBadValue("feedLevel");
    else this.#sending.feedLevel(level && Math.max(0, Math.min(1, level)));
  }

  /** Changes to another microphone, or none. With no argument it tries the present one again. It rejects if it fails. */
  async setMicrophone(microphone: Microphone | MicrophoneOptions | false = this.microphone ?? {}): Promise<void> {
    await this.#input.use(this.#microphoneOf(s.check("microphone", microphoneChoice, microphone)));
  }

  /** Plays a sound in place of the microphone, which stays closed until `setMicrophone`. It is not heard here. */
  playInput(input: Playable | SoundInput, options: VoipInputOptions = {}): Promise<Voice> {
    return this.#input.play(input, options);
  }

  /** Plays the player's own processed voice here, whether or not it is sent, until the voice is stopped. */
  loopback(options: PlayOptions = {}): Voice {
    const { mixer } = this.#host;
    const queue = mixer.createQueue({ sampleRate: VOIP_RATE, live: true, latency: LOOPBACK_LATENCY, maxSeconds: 0.3 });
    try {
      const voice = mixer.play(queue, options);
      const writer = queue.transferWriter();
      mixer.flush();
      this.#sending.loopBack(writer);
      const endTest = this.#startTest({ onLeave: () => queue.unload() });
      void voice.ended.then(() => queue.unload()).then(endTest);
      return voice;
    } catch (thrown) {
      queue.unload();
      throw thrown;
    }
  }

  /** Records the player's own processed voice, whether or not it is sent. */
  record(): VoipRecording {
    const chunks: Float32Array[] = [];
    this.#sending.record(true);
    const endTest = this.#startTest({ onAudio: (samples) => chunks.push(samples) });
    const finish = async (): Promise<AudioBuffer> => {
      // The answer comes behind all that has been recorded.
      await this.#sending.ask.record(false);
      endTest();
      const samples = joinSamples(chunks.splice(0));
      const buffer = createAudioBuffer(VOIP_RATE, 1, samples.length);
      buffer.getChannelData(0).set(samples);
      return buffer;
    };
    let recorded: Promise<AudioBuffer> | undefined;
    return { stop: () => (recorded ??= finish()) };
  }

  /** Sends the last words, says goodbye and lets go of the microphone. */
  leave(): Promise<void> {
    return this.disconnect({ reason: "left" });
  }

  /** @internal */
  async connect(): Promise<void> {
    const { ticket, transports, schemes, timeout: timeoutSeconds, input, microphone } = this.#options;
    // First, since connecting uses the ticket up.
    const loaded = input !== undefined && needsLoading(input) ? await this.#host.mixer.load(input) : undefined;
    const unload = (): void => loaded?.unload();
    const { channel } = this.#host.worker;
    this.#stopServing = channel.serve(`player ${this.#key}`, this.#news);
    try {
      const connection = { ticket, transports, schemes, timeoutSeconds, needsGreeting: true };
      await channel.remote<VoipThread>("thread").ask.join(this.#key, connection, this.#settings);
      await this.#input.use(input === undefined ? this.#microphoneOf(microphone) : undefined);
      await this.#waitForMicrophone();
      if (input !== undefined) void (await this.#input.play(loaded ?? input, {})).ended.then(unload);
    } catch (thrown) {
      unload();
      throw thrown;
    }
  }

  /** @internal */
  async disconnect(end: VoipEnd): Promise<void> {
    await this.#uplink.ask.close();
    this.#end(end);
  }

  /** @internal The voip thread has ended. */
  crash(error: TuttiError): void {
    this.#end({ reason: "failed", detail: error.message });
    this.#emitError(error);
  }

  readonly #news: PlayerNews = {
    connected: (room, rights) => {
      [this.#room, this.#channels, this.#rights] = [room, [...rights.keys()], rights];
      this.#enter("connected");
    },
    // Each room and each session restates it.
    serverMute: (mute) => {
      if (JSON.stringify(mute) === JSON.stringify(this.#serverMute)) return;
      this.#serverMute = mute;
      this.#events.emit("serverMute", mute);
    },
    interrupted: () => this.#enter("reconnecting"),
    ended: ({ reason, message, detail }) => {
      const isByServer = reason === "revoked" || reason === "replaced";
      this.#end(isByServer ? { reason, detail } : { reason: "refused", detail: message });
    },
    // Until the game places the mixer's listener, that stands where the relay has the chat's first player.
    position: (position) => {
      const { listener } = this.#host.mixer;
      if (this.#key === 0 && !listener.placed) listener.standIn(position);
      else this.#uplink.ignorePosition();
    },
    speaking: (speaking) => this.#setSpeaking(speaking),
    mouth: (readings) => this.#mouth.track.add(readings),
    recorded: (samples) => {
      for (const test of this.#tests) test.onAudio?.(samples);
    },
    report: (level, connection, needsBrowserCanceller) => {
      this.#input.adviseCanceller(needsBrowserCanceller);
      [this.#level, this.#connection] = [level, connection];
    },
  };

  /** What holds for all that is captured from now on. */
  get #orders(): Parameters<Sending["configure"]> {
    return [this.#settings, intentOf(this.#settings, this.#pushed, [...this.#pushedKeys]), Date.now()];
  }

  #microphoneOf(given: Microphone | MicrophoneOptions | false | undefined): Microphone | undefined {
    if (given === false) return undefined;
    if (given instanceof Microphone) return given;
    const microphone = this.#host.platform.createMicrophone(given);
    microphone.on("warning", ({ code, message }) => this.#host.events.warn(code, message));
    return microphone;
  }

  /** A microphone that opens needs this thread once more, so only a prompt is a reason to go on without it. */
  async #waitForMicrophone(): Promise<void> {
    const opened = this.#updateMicrophone();
    if (!this.#host.platform.promptsForMicrophone) return opened;
    await this.#input.prepared;
    await Promise.race([opened, new Promise((resolve) => setTimeout(resolve, PROMPT_TIMEOUT))]);
  }

  /** Opens or closes the microphone as it is needed. It never rejects. */
  #updateMicrophone(): Promise<void> {
    const { transmit, alwaysReportSpeaking, processing } = this.#settings;
    const isNeeded = transmit !== "off" || alwaysReportSpeaking || this.#tests.size > 0;
    // In a later task, so that the caller of `joinVoip` has had the chance to listen.
    const report = (error: TuttiError): void => void setTimeout(() => this.#emitError(error));
    return this.#input.configure(isNeeded, processing.echoCancellation).catch(report);
  }

  /** Keeps the microphone open until the returned function is called. */
  #startTest(test: { onAudio?(samples: Float32Array): void; onLeave?(): void }): () => void {
    if (this.#state === "closed") test.onLeave?.();
    else this.#tests.add(test);
    void this.#updateMicrophone();
    return () => {
      this.#tests.delete(test);
      void this.#updateMicrophone();
    };
  }

  #emitError(error: TuttiError): void {
    if (!this.#events.emit("error", error)) console.error(`Tutti: ${error.message}`);
  }

  #end(end: VoipEnd): void {
    if (this.#state === "closed") return;
    this.#stopServing?.();
    this.#setSpeaking(false);
    this.#level = 0;
    this.#enter("closed");
    this.#input.close();
    for (const test of this.#tests) test.onLeave?.();
    this.#resolveEnded(end);
  }

  #setSpeaking(speaking: boolean): void {
    if (speaking === this.#speaking) return;
    this.#speaking = speaking;
    this.#host.events.emit("speaking", { player: this.id, speaking, talker: undefined });
  }

  #enter(state: VoipState): void {
    if (state === this.#state) return;
    this.#state = state;
    this.#events.emit("state", state);
  }
}
