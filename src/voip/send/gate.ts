import { blocksIn, powerAtDb } from "./blocks.ts";
import { Hold } from "./hold.ts";
import type { SendSettings } from "./options.ts";

/** Decides, block by block, whether to send and whether the player counts as speaking. */
export class Gate {
  /** Whether the latest block should be sent. */
  isOpen = false;
  /** Whether the latest block was captured while the player was muted, so that not even a pre-roll may hold it. */
  isMuted = false;
  /** From 0 to 1. It stands in for the microphone in `isSpeaking`, but opens nothing. */
  fedLevel: number | undefined;
  settings: SendSettings;
  readonly #speech = new Hold();
  readonly #fedSpeech = new Hold();
  readonly #key = new Hold();
  readonly #mute = new Hold();
  #isPushed = false;
  /** Keeps a tap that is over before the next block. */
  #wasPushed = false;
  #isRunning = false;

  constructor(settings: SendSettings) {
    this.settings = settings;
  }

  get isSpeaking(): boolean {
    if (!this.isOpen && !this.settings.alwaysReportSpeaking) return false;
    const holdBlocks = blocksIn(this.settings.hold);
    if (this.fedLevel === undefined) return this.#speech.lasts(holdBlocks);
    return this.#isFedSpeech || this.#fedSpeech.lasts(holdBlocks);
  }

  get #isFedSpeech(): boolean {
    return (this.fedLevel ?? 0) ** 2 > powerAtDb(this.settings.speechThresholdDb);
  }

  setPushed(isPushed: boolean): void {
    this.#isPushed = isPushed;
    this.#wasPushed ||= isPushed && this.#isRunning;
  }

  /** The block was captured `delayBlocks` ago, and it is the key and the mute of that time that count. */
  advance(isSpeech: boolean, delayBlocks: number): void {
    const { transmit, hold, pushHold } = this.settings;
    this.#isRunning = true;
    this.#speech.advance(isSpeech);
    this.#fedSpeech.advance(this.#isFedSpeech);
    this.#key.advance(this.#isPushed || this.#wasPushed);
    this.#wasPushed = false;
    this.#mute.advance(transmit === "off");
    this.isMuted = this.#mute.lasts(delayBlocks);
    if (this.isMuted) this.isOpen = false;
    else if (transmit === "push") this.isOpen = this.#key.lasts(blocksIn(pushHold) + delayBlocks);
    else this.isOpen = transmit === "open" || this.#speech.lasts(blocksIn(hold));
  }

  /** With no audio there is no clock to run the holds out, so they end at once. */
  stop(): void {
    for (const hold of [this.#speech, this.#fedSpeech, this.#key]) hold.release();
    this.#isRunning = false;
    this.#wasPushed = false;
    this.isOpen = false;
  }
}
