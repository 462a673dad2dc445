import { messageOf } from "../../platform/addon.ts";
import { BLOCK_FRAMES, crossFade } from "./blocks.ts";

export interface Processor {
  /** How far the output lags the input. */
  readonly delayFrames: number;
  /** Works on one block, in place. */
  process(block: Float32Array): void;
}

/** A processor with a switch. It loads when first switched on, fades in and out, and is left out if it fails. */
export class Step<P extends Processor> {
  readonly #name: string;
  readonly #load: () => Promise<P>;
  readonly #warn: (message: string) => void;
  readonly #wet = new Float32Array(BLOCK_FRAMES);
  #loading: Promise<void> | undefined;
  #processor: P | undefined;
  #isOn = false;
  #isHeard = false;
  #isFirstBlock = true;
  /** Frames that the processor has run unheard, to fill its delay with fresh audio. */
  #primedFrames = 0;

  constructor(name: string, load: () => Promise<P>, warn: (message: string) => void) {
    this.#name = name;
    this.#load = load;
    this.#warn = warn;
  }

  /** The processor, while it is loaded and switched on. */
  get running(): P | undefined {
    return this.#isOn ? this.#processor : undefined;
  }

  get delayFrames(): number {
    return this.running?.delayFrames ?? 0;
  }

  /** Resolves when the processor has loaded or failed. After a failure, switching off and on tries again. */
  async switchTo(isOn: boolean): Promise<void> {
    const wasOn = this.#isOn;
    this.#isOn = isOn;
    if (!isOn) return;
    if (!wasOn) {
      this.#primedFrames = 0;
      this.#loading ??= this.#start();
    }
    await this.#loading;
  }

  process(block: Float32Array): void {
    const processor = this.#processor;
    // There is nothing to fade from yet, and no unprocessed audio should get out.
    if (this.#isFirstBlock) this.#isHeard = this.running !== undefined;
    this.#isFirstBlock = false;
    if (!processor || !(this.#isOn || this.#isHeard)) return;
    const wet = this.#wet;
    wet.set(block);
    try {
      processor.process(wet);
    } catch (error) {
      this.fail(error);
      return;
    }
    if (this.#isOn && this.#isHeard) block.set(wet);
    else if (this.#isOn && this.#primedFrames < processor.delayFrames) this.#primedFrames += BLOCK_FRAMES;
    else this.#crossFade(block);
  }

  fail(error: unknown): void {
    this.#processor = undefined;
    this.#loading = undefined;
    this.#isHeard = false;
    this.#warn(`Voice chat goes on without ${this.#name}, which failed: ${messageOf(error)}`);
  }

  async #start(): Promise<void> {
    try {
      this.#processor = await this.#load();
    } catch (error) {
      this.fail(error);
    }
  }

  #crossFade(block: Float32Array): void {
    crossFade(block, this.#wet, this.#isOn);
    this.#isHeard = this.#isOn;
  }
}
