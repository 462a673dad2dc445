import type { Playable, PlayOptions, SoundInput, TuttiError, Voice } from "../../platform/addon.ts";
import { checkBoolean, checkOptions } from "../../platform/addon.ts";
import type { Microphone } from "../microphone/microphone.ts";
import type { MicrophoneOptions } from "../microphone/types.ts";
import { startLoopback, startRecording, type VoipRecording } from "./microphone-test.ts";
import { SPEAK_OPTIONS, type SpeakOptions } from "./options.ts";
import type { Seat } from "./seat.ts";
import type { VoipInputOptions } from "./sound-feed.ts";
import type { LocalPlayerEvents, LocalPlayerStats, VoipEnd, VoipState } from "./types.ts";

/** A player at this machine, with a connection and a microphone of their own. Once they have left it ignores calls. */
export class LocalPlayer {
  /** The id that the ticket was issued to. */
  readonly id: string;
  /** Resolves when the player is out of the chat for good. It never rejects. */
  readonly ended: Promise<VoipEnd>;
  readonly #seat: Seat;
  #pushed = false;

  /** @internal */
  constructor(seat: Seat) {
    this.id = seat.id;
    this.ended = seat.ended;
    this.#seat = seat;
  }

  /** A connection that drops comes back by itself. */
  get state(): VoipState {
    return this.#seat.state;
  }

  /** The room that the server has put the player in. */
  get room(): string {
    return this.#seat.room;
  }

  /** The channels that the server has put the player in. */
  get channels(): readonly string[] {
    return this.#seat.channels;
  }

  /** The options that `configure` takes, as they stand. */
  get settings(): Required<SpeakOptions> {
    return structuredClone({ ...this.#seat.settings, ...this.#seat.aim });
  }

  get speaking(): boolean {
    return this.#seat.speaking;
  }

  /** From 0 to 1: the smoothed RMS level after processing, whether or not it is sent, or the level that is fed. */
  get level(): number {
    return this.#seat.level;
  }

  /** Whether the push-to-talk key is down. It counts while `transmit` is `"push"`. */
  get pushed(): boolean {
    return this.#pushed;
  }

  set pushed(pushed: boolean) {
    this.#pushed = checkBoolean("pushed", pushed);
    this.#seat.order({ type: "push", pushed });
  }

  /** The one in use, for its device and gain. There is none while sounds play in its place. */
  get microphone(): Microphone | undefined {
    return this.#seat.mouthpiece.microphone;
  }

  /** Why the microphone could not be opened, with the code `"permission-denied"` or `"device-failed"`. */
  get microphoneError(): TuttiError | undefined {
    return this.#seat.mouthpiece.error;
  }

  get stats(): LocalPlayerStats {
    const { queueOverflows = 0, captureOverflows = 0 } = this.microphone?.stats ?? {};
    return { connection: this.#seat.connection, queueOverflows, captureOverflows };
  }

  /** Returns a function that removes the listener. */
  on<Name extends keyof LocalPlayerEvents>(
    event: Name,
    listener: (event: LocalPlayerEvents[Name]) => void,
  ): () => void {
    return this.#seat.events.on(event, listener);
  }

  /** Changes the options that it names, at once. Resolves when a microphone or library that they need is ready. */
  configure(options: SpeakOptions): Promise<void> {
    return this.#seat.configure(checkOptions("configure's options", options, SPEAK_OPTIONS)).then(() => {});
  }

  /** A level from 0 to 1 that stands in for the microphone's until `undefined` is fed. */
  feedLevel(level: number | undefined): void {
    if (level !== undefined && !Number.isFinite(level)) this.#seat.host.events.ignoreBadValue("feedLevel");
    else this.#seat.order({ type: "level", level: level && Math.max(0, Math.min(1, level)) });
  }

  /** Changes to another microphone, or none. With no argument it tries the present one again. It rejects if it fails. */
  async setMicrophone(microphone: Microphone | MicrophoneOptions | false = this.microphone ?? {}): Promise<void> {
    await this.#seat.mouthpiece.use(this.#seat.microphoneOf(microphone));
  }

  /** Plays a sound in place of the microphone, which stays closed until `setMicrophone`. It is not heard here. */
  playInput(input: Playable | SoundInput, options: VoipInputOptions = {}): Promise<Voice> {
    return this.#seat.mouthpiece.play(input, options);
  }

  /** Plays the player's own processed voice here, whether or not it is sent, until the voice is stopped. */
  loopback(options: PlayOptions = {}): Voice {
    return startLoopback(this.#seat, options);
  }

  /** Records the player's own processed voice, whether or not it is sent. */
  record(): VoipRecording {
    return startRecording(this.#seat);
  }

  /** Sends the last words, says goodbye and lets go of the microphone. */
  leave(): Promise<void> {
    return this.#seat.leave({ reason: "left" });
  }
}
