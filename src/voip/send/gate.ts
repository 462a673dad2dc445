import { BLOCK_FRAMES, blocksIn, Hold, powerAtDb } from "./blocks.ts";
import { type Audience, commonAudience, commonIntent, type Intent, isSameAudience } from "./intent.ts";
import type { SpeakSettings } from "./options.ts";

/** More than the processing ever holds back. */
const REMEMBERED_BLOCKS = 5;

/** Decides, block by block, whether to send, to whom, and whether the player counts as speaking. */
export class Gate {
  /** Whether the latest block should be sent. */
  isOpen = false;
  /** Of the latest block. */
  audience: Audience;
  /** Whether what came before the latest block was said under another mode, or to others, and so is no pre-roll. */
  hasNewIntent = false;
  /** From 0 to 1. It stands in for the microphone in `isSpeaking`, but opens nothing. */
  fedLevel: number | undefined;
  settings: SpeakSettings;
  readonly #speech = new Hold();
  readonly #fedSpeech = new Hold();
  readonly #key = new Hold();
  /** Of the blocks that have gone into the processing, newest first. */
  #recent: { intent: Intent; delayBlocks: number }[] = [];
  #transmit: Intent["transmit"] = "off";

  constructor(settings: SpeakSettings) {
    this.audience = this.settings = settings;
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

  /** `inputIntent` is that of the block that has just gone into the processing, and `isSpeech` of what came out. */
  advance(isSpeech: boolean, inputIntent: Intent, delayFrames: number): void {
    const { transmit, pushed, channels, proximity } = this.#delayed(inputIntent, delayFrames / BLOCK_FRAMES);
    const { hold, pushHold } = this.settings;
    this.#speech.advance(isSpeech);
    this.#fedSpeech.advance(this.#isFedSpeech);
    if (transmit !== this.#transmit) this.#key.release();
    this.#key.advance(pushed);
    if (transmit === "push") this.isOpen = this.#key.lasts(blocksIn(pushHold));
    else this.isOpen = transmit === "open" || (transmit === "speech" && this.#speech.lasts(blocksIn(hold)));
    // What follows a released key is the end of that sentence, and not for anyone new.
    const isAfterKey = transmit === "push" && this.isOpen && !pushed;
    const audience = isAfterKey ? commonAudience(this.audience, { channels, proximity }) : { channels, proximity };
    this.hasNewIntent = transmit !== this.#transmit || !isSameAudience(audience, this.audience);
    this.#transmit = transmit;
    this.audience = audience;
  }

  /** With no audio there is no clock to run the holds out, so they end at once. */
  stop(): void {
    for (const hold of [this.#speech, this.#fedSpeech, this.#key]) hold.release();
    this.#recent = [];
    this.isOpen = false;
  }

  /** The intent of the block that comes out now. While a step fades in or out, that is a mix of two delays. */
  #delayed(intent: Intent, delayBlocks: number): Intent {
    const recent = this.#recent;
    if (recent.unshift({ intent, delayBlocks }) > REMEMBERED_BLOCKS) recent.pop();
    const delays = recent.map((block) => Math.min(block.delayBlocks, recent.length - 1));
    const blocks = recent.slice(Math.floor(Math.min(...delays)), Math.ceil(Math.max(...delays)) + 1);
    return blocks.map((block) => block.intent).reduce(commonIntent);
  }
}
