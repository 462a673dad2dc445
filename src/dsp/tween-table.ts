import { Onsets } from "./onsets.ts";
import { Curve } from "./tween-curves.ts";

/** An exponential curve can't touch zero, so it runs to this share of its other end instead: −60 dB. */
const EXPONENTIAL_FLOOR = 0.001;
/** An end nearer to zero counts as zero. A fade that is begun again and again sinks until the ratio of its ends overflows. */
const FAINTEST = 1e-20;

// A tween's words.
const CELL = 0;
const FROM = 1;
const TO = 2;
const ELAPSED = 3;
const LENGTH = 4;
const CURVE = 5;
const TWEEN_WORDS = 6;

/**
 * Rows of numbers that glide to their targets: the one mechanism behind every parameter. Values are exact at the end
 * of each block, and whoever reads them ramps across the block. Only moving values cost anything.
 */
export class TweenTable {
  readonly columns: number;
  /** At `row * columns + column`. */
  readonly values: Float64Array;
  /** By row: set when a value moves, and cleared by the row's reader. */
  readonly changed: Uint8Array;
  /** Set with any row's `changed`, and cleared by a reader that wants to know. */
  anyChanged = false;
  /** By row: whether it is being heard, as set by its reader. An unheard value can jump. */
  readonly heard: Uint8Array;
  /** By row: counts its owners. */
  readonly tenancy: Uint16Array;
  /** By row: a command that was kept for another epoch is dropped. It moves on with each owner, and can sooner. */
  readonly epoch: Int32Array;
  readonly onsets: Onsets;
  /** The arguments of `glide`, in an array because a fractional argument may be boxed. */
  readonly request = new Float64Array(3);
  /** By cell: 1 + the number of its tween, or 0. */
  readonly #tweenOf: Int32Array;
  #tweens = new Float64Array(1024 * TWEEN_WORDS);
  #moving = 0;

  constructor(rows: number, columns: number) {
    this.columns = columns;
    this.values = new Float64Array(rows * columns);
    this.changed = new Uint8Array(rows);
    this.heard = new Uint8Array(rows);
    this.onsets = new Onsets(rows * columns);
    this.tenancy = new Uint16Array(rows);
    this.epoch = new Int32Array(rows);
    this.#tweenOf = new Int32Array(rows * columns);
  }

  /**
   * Moves a value from where it is now. `request` holds the target, the length in frames, and the frames to wait
   * first. A length of 0 jumps.
   */
  glide(row: number, column: number, curve: number): void {
    const { request } = this;
    const cell = row * this.columns + column;
    if (request[1] === 0) {
      this.#settle(cell);
      this.values[cell] = request[0];
      this.touch(row);
      return;
    }
    if (this.#tweenOf[cell] === 0) {
      this.onsets.add(cell, request[2] | 0, this.values);
      this.#tweenOf[cell] = this.#addTween();
    } else {
      // The tween that it takes over from runs until then.
      this.#moveOn((this.#tweenOf[cell] - 1) * TWEEN_WORDS, cell, request[2] | 0);
    }
    const tweens = this.#tweens;
    const at = (this.#tweenOf[cell] - 1) * TWEEN_WORDS;
    tweens[at + CELL] = cell;
    tweens[at + FROM] = Math.abs(this.values[cell]) < FAINTEST ? 0 : this.values[cell];
    tweens[at + TO] = Math.abs(request[0]) < FAINTEST ? 0 : request[0];
    tweens[at + LENGTH] = request[1];
    tweens[at + ELAPSED] = -request[2];
    tweens[at + CURVE] = curve;
  }

  /** Gives a cell the value of another, and its tween. */
  copy(from: number, to: number): void {
    this.#settle(to);
    this.values[to] = this.values[from];
    this.touch((to / this.columns) | 0);
    if (this.#tweenOf[from] === 0) return;
    this.#tweenOf[to] = this.#addTween();
    const source = (this.#tweenOf[from] - 1) * TWEEN_WORDS;
    const target = (this.#tweenOf[to] - 1) * TWEEN_WORDS;
    this.#tweens.copyWithin(target, source, source + TWEEN_WORDS);
    this.#tweens[target + CELL] = to;
  }

  touch(row: number): void {
    this.changed[row] = 1;
    this.anyChanged = true;
  }

  /** Stops a row's tweens, for its next owner. */
  release(row: number): void {
    for (let column = 0; column < this.columns; column++) this.#settle(row * this.columns + column);
    this.heard[row] = 0;
    this.epoch[row]++;
    this.tenancy[row]++;
  }

  advance(frames: number): void {
    const tweens = this.#tweens;
    for (let at = (this.#moving - 1) * TWEEN_WORDS; at >= 0; at -= TWEEN_WORDS) {
      const cell = tweens[at + CELL] | 0;
      this.touch((cell / this.columns) | 0);
      if (this.#moveOn(at, cell, frames)) this.#settle(cell);
    }
  }

  /** Returns whether the tween has arrived. */
  #moveOn(at: number, cell: number, frames: number): boolean {
    const tweens = this.#tweens;
    tweens[at + ELAPSED] += frames;
    const arrived = tweens[at + ELAPSED] >= tweens[at + LENGTH];
    if (arrived) this.values[cell] = tweens[at + TO];
    else if (tweens[at + ELAPSED] > 0) this.#evaluate(at, cell);
    return arrived;
  }

  #evaluate(at: number, cell: number): void {
    const tweens = this.#tweens;
    const from = tweens[at + FROM];
    const to = tweens[at + TO];
    const curve = tweens[at + CURVE];
    let progress = tweens[at + ELAPSED] / tweens[at + LENGTH];
    if (curve === Curve.Exponential && from * to >= 0 && from !== to) {
      const start = from === 0 ? to * EXPONENTIAL_FLOOR : from;
      const end = to === 0 ? from * EXPONENTIAL_FLOOR : to;
      this.values[cell] = start * Math.exp(Math.log(end / start) * progress);
      return;
    }
    if (curve === Curve.EaseIn) progress *= progress;
    else if (curve === Curve.EaseOut) progress *= 2 - progress;
    else if (curve === Curve.EaseInOut) progress = progress * progress * (3 - 2 * progress);
    this.values[cell] = from + (to - from) * progress;
  }

  #addTween(): number {
    if (this.#moving * TWEEN_WORDS === this.#tweens.length) {
      const larger = new Float64Array(2 * this.#tweens.length);
      larger.set(this.#tweens);
      this.#tweens = larger;
    }
    return ++this.#moving;
  }

  /** Drops a cell's tween, if it has one, by moving the last tween into its place. */
  #settle(cell: number): void {
    const tween = this.#tweenOf[cell];
    if (tween === 0) return;
    const tweens = this.#tweens;
    const at = (tween - 1) * TWEEN_WORDS;
    const last = --this.#moving * TWEEN_WORDS;
    for (let word = 0; word < TWEEN_WORDS; word++) tweens[at + word] = tweens[last + word];
    this.#tweenOf[tweens[at + CELL] | 0] = tween;
    this.#tweenOf[cell] = 0;
  }
}
