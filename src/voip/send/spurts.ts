import { BLOCK_FRAMES, crossFade } from "./blocks.ts";
import type { Packetizer } from "./packetizer.ts";
import { PreRoll } from "./pre-roll.ts";

/** Cuts the stream of blocks into talk spurts, each with its pre-roll and a fade at both ends. */
export class Spurts {
  isUnderWay = false;
  preRollBlocks = 0;
  readonly #packetizer: Packetizer;
  readonly #preRoll = new PreRoll();
  readonly #faded = new Float32Array(BLOCK_FRAMES);
  /** Of the next block, at 48 kHz. */
  #position = 0;

  constructor(packetizer: Packetizer) {
    this.#packetizer = packetizer;
  }

  send(block: Float32Array): void {
    if (this.isUnderWay) this.#packetizer.add(block);
    // Waiting out the last spurt's padding keeps a rattling key from sending more audio than time has passed.
    else if (this.#position < this.#packetizer.position) this.#preRoll.keep(block, true);
    else this.#begin(block);
    this.#position += BLOCK_FRAMES;
  }

  /** The block may yet be sent as pre-roll. */
  withhold(block: Float32Array, isAudible: boolean): void {
    if (this.isUnderWay) {
      this.#packetizer.add(this.#fade(block, false));
      this.#end();
    } else this.#preRoll.keep(block, isAudible);
    this.#position += BLOCK_FRAMES;
  }

  forgetPreRoll(): void {
    this.#preRoll.clear();
  }

  /** The stream has faded out by itself. */
  breakOff(): void {
    if (this.isUnderWay) this.#end();
    this.#preRoll.clear();
  }

  /** Moves the clock on between spurts. */
  skip(frames: number): void {
    this.#position += frames;
    if (frames > 0) this.#preRoll.clear();
  }

  #begin(block: Float32Array): void {
    const earlier = this.#preRoll.take(this.preRollBlocks);
    this.isUnderWay = true;
    this.#packetizer.begin(this.#position - earlier.length * BLOCK_FRAMES);
    const [first, ...rest] = [...earlier, block];
    this.#packetizer.add(this.#fade(first, true));
    for (const next of rest) this.#packetizer.add(next);
  }

  #end(): void {
    this.isUnderWay = false;
    this.#packetizer.end();
  }

  #fade(block: Float32Array, isRising: boolean): Float32Array {
    crossFade(this.#faded.fill(0), block, isRising);
    return this.#faded;
  }
}
