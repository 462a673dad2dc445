import { BLOCK_FRAMES, blocksIn, Hold, LONGEST_PRE_ROLL, powerAtDb } from "./blocks.ts";
import { type Audience, commonAudience, commonIntent, type Intent, isSameAudience, joinAudiences } from "./intent.ts";
import { audienceOfKey, type SpeakSettings } from "./options.ts";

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
  /** The keys that are down or within `pushHold`, by name. That of `pushed` has none. */
  readonly #keys = new Map<string | undefined, { audience: Audience; blocksUp: number }>();
  /** Since the gate was last open, and to whom it was. */
  readonly #sent = new Hold();
  #sentTo: Audience;
  /** Of the blocks that have gone into the processing, newest first. */
  #recent: { intent: Intent; delayBlocks: number }[] = [];
  /** Of the latest block. */
  #intent: Pick<Intent, "transmit"> & Audience;

  constructor(settings: SpeakSettings) {
    this.audience = this.#sentTo = this.settings = settings;
    this.#intent = { ...settings, transmit: "off" };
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
    const intent = this.#delayed(inputIntent, delayFrames / BLOCK_FRAMES);
    const { transmit } = intent;
    this.#speech.advance(isSpeech);
    this.#fedSpeech.advance(this.#isFedSpeech);
    const audiences = this.#followKeys(intent);
    // A key counts as speech. A spurt that is under way has no pre-roll, so the others would miss the first syllable.
    const isTalking = audiences.length > 0 || this.#speech.lasts(blocksIn(this.settings.hold));
    if (transmit === "open" || (transmit === "speech" && isTalking)) audiences.push(intent);
    this.isOpen = audiences.length > 0;
    const { channels, proximity } = this.isOpen ? audiences.reduce(joinAudiences) : intent;
    this.audience = { channels, proximity };
    // Just after one key, what comes before another may still be the end of that call.
    const followsOthers =
      this.isOpen && this.#sent.lasts(blocksIn(LONGEST_PRE_ROLL)) && !isSameAudience(this.audience, this.#sentTo);
    this.hasNewIntent = followsOthers || transmit !== this.#intent.transmit || !isSameAudience(intent, this.#intent);
    this.#intent = intent;
    this.#sent.advance(this.isOpen);
    if (this.isOpen) this.#sentTo = this.audience;
  }

  /** With no audio there is no clock to run the holds out, so they end at once. */
  stop(): void {
    for (const hold of [this.#speech, this.#fedSpeech]) hold.release();
    this.#keys.clear();
    this.#recent = [];
    this.isOpen = false;
  }

  /** What follows a released key is the end of that sentence: it is for nobody new, and the next key cuts it short. */
  #followKeys(intent: Intent): Audience[] {
    const keys = this.#keys;
    const down = new Map<string | undefined, Audience>(intent.pushedKeys.map((key) => [key.name, key]));
    if (intent.transmit === "push" && intent.pushed) down.set(undefined, intent);
    const isPressed = [...down.keys()].some((name) => keys.get(name)?.blocksUp !== 0);
    if (isPressed || intent.transmit !== this.#intent.transmit) keys.clear();
    for (const [name, key] of keys) {
      if (down.has(name)) continue;
      key.audience = commonAudience(key.audience, name === undefined ? intent : audienceOfKey(this.settings, name));
      if (++key.blocksUp > blocksIn(this.settings.pushHold)) keys.delete(name);
    }
    for (const [name, audience] of down) keys.set(name, { audience, blocksUp: 0 });
    return Array.from(keys.values(), ({ audience }) => audience);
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
