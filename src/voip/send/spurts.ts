import { smoothstep } from "../../platform/addon.ts";
import { BLOCK_FRAMES, blocksIn, crossFade, LONGEST_PRE_ROLL, SPLICE_FRAMES } from "./blocks.ts";
import type { Audience } from "./intent.ts";
import type { Packetizer } from "./packetizer.ts";

/** Cuts the stream of blocks into talk spurts, each with its pre-roll and a fade at both ends. */
export class Spurts {
  preRollBlocks = 0;
  readonly #packetizer: Packetizer;
  /** The latest blocks that were not sent, oldest first. */
  #preRoll: { block: Float32Array; isAudible: boolean }[] = [];
  readonly #lastSent = new Float32Array(BLOCK_FRAMES);
  /** Of the last block that was sent, while a spurt is under way. */
  #audience: Audience | undefined;
  /** Of the next block, at 48 kHz. */
  #position = 0;

  constructor(packetizer: Packetizer) {
    this.#packetizer = packetizer;
  }

  send(block: Float32Array, audience: Audience): void {
    if (this.#audience) this.#add(block, audience);
    // Waiting out the last spurt's padding keeps a rattling key from sending more audio than time has passed.
    else if (this.#position < this.#packetizer.position) this.#keep(block, true);
    else this.#begin(block, audience);
    this.#position += BLOCK_FRAMES;
  }

  /** The block may yet be sent as pre-roll. */
  withhold(block: Float32Array, isAudible: boolean): void {
    if (this.#audience) {
      this.#add(this.#fadeOut(), this.#audience);
      this.breakOff();
    } else this.#keep(block, isAudible);
    this.#position += BLOCK_FRAMES;
  }

  forgetPreRoll(): void {
    this.#preRoll = [];
  }

  /** The stream has faded out by itself. */
  breakOff(): void {
    if (this.#audience) this.#packetizer.end();
    this.#audience = undefined;
    this.forgetPreRoll();
  }

  /** Moves the clock on between spurts. */
  skip(frames: number): void {
    this.#position += frames;
    if (frames > 0) this.forgetPreRoll();
  }

  #keep(block: Float32Array, isAudible: boolean): void {
    if (this.#preRoll.push({ block: block.slice(), isAudible }) > blocksIn(LONGEST_PRE_ROLL)) this.#preRoll.shift();
  }

  #begin(block: Float32Array, audience: Audience): void {
    const kept = this.#preRoll.splice(0);
    const recent = kept.slice(Math.max(0, kept.length - this.preRollBlocks));
    // A listener has to catch up on each block, so of the silence at their start only one stays, to fade in on.
    const sound = recent.findIndex(({ isAudible }) => isAudible);
    const earlier = sound < 0 ? [] : recent.slice(Math.max(0, sound - 1)).map((each) => each.block);
    const [first, ...rest] = [...earlier, block];
    const faded = new Float32Array(BLOCK_FRAMES);
    crossFade(faded, first, true);
    this.#packetizer.begin(this.#position - earlier.length * BLOCK_FRAMES, audience);
    for (const next of [faded, ...rest]) this.#add(next, audience);
  }

  #add(block: Float32Array, audience: Audience): void {
    this.#lastSent.set(block);
    this.#audience = audience;
    this.#packetizer.add(block, audience);
  }

  /** What follows a spurt may be private, so the fade is made from the mirror image of what was sent. */
  #fadeOut(): Float32Array {
    const block = new Float32Array(BLOCK_FRAMES);
    const last = BLOCK_FRAMES - 1;
    for (let i = 0; i < SPLICE_FRAMES; i++)
      block[i] = (2 * this.#lastSent[last] - this.#lastSent[last - 1 - i]) * (1 - smoothstep(i / SPLICE_FRAMES));
    return block;
  }
}
