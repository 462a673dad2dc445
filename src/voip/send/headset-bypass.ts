import { BLOCK_FRAMES, blocksIn, crossFade, powerAtDb } from "./blocks.ts";

/** AEC3 ignores a reference below this. */
const LEAST_REFERENCE = powerAtDb(-50);
/** Of reference above that. By then AEC3 has found out for itself that there is no echo. */
const LEARNING_BLOCKS = blocksIn(8);
/** Longer than any echo takes. */
const LISTENING_BLOCKS = blocksIn(0.6);
const FAINTEST_ECHO_RATIO = powerAtDb(-30);

/**
 * Until it has heard some seconds of the game, AEC3 assumes a loud echo, and takes 20 dB or more off the first words of
 * a player who wears a headset. This goes round it for that time, once a sound has been played and has not come back.
 */
export class HeadsetBypass {
  /** The microphone, as late as the canceller's output and then the newest of it. */
  readonly #microphone: Float32Array;
  #referencePower = 0;
  #learntBlocks = 0;
  /** Of the sound whose echo is being listened for. */
  #probePower = 0;
  #quietBlocks = 0;
  #isBypassing = false;

  constructor(delayFrames: number) {
    this.#microphone = new Float32Array(delayFrames + BLOCK_FRAMES);
  }

  hearReference(power: number): void {
    this.#referencePower = power;
    if (power > LEAST_REFERENCE) this.#learntBlocks++;
  }

  /** Call it with each block before the canceller has it. */
  hearMicrophone(block: Float32Array, power: number): void {
    this.#microphone.copyWithin(0, BLOCK_FRAMES);
    this.#microphone.set(block, this.#microphone.length - BLOCK_FRAMES);
    if (this.#quietBlocks === LISTENING_BLOCKS) return;
    // A microphone that gives only zeros is muted, and proves nothing.
    const isQuiet = power > 0 && power < this.#probePower * FAINTEST_ECHO_RATIO;
    this.#quietBlocks = isQuiet ? this.#quietBlocks + 1 : 0;
    if (!isQuiet) this.#probePower = this.#referencePower > LEAST_REFERENCE ? this.#referencePower : 0;
  }

  /** Puts the microphone in place of the canceller's output while that is the better of the two. */
  apply(cancelled: Float32Array): void {
    const bypasses = this.#quietBlocks === LISTENING_BLOCKS && this.#learntBlocks < LEARNING_BLOCKS;
    if (bypasses !== this.#isBypassing) crossFade(cancelled, this.#microphone, bypasses);
    else if (bypasses) cancelled.set(this.#microphone.subarray(0, BLOCK_FRAMES));
    this.#isBypassing = bypasses;
  }
}
