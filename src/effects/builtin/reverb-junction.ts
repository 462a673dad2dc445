import { FADE_SECONDS } from "../../dsp/fading-delay.ts";
import { smoothstep } from "../../dsp/ramp.ts";
import type { DelayMemory } from "./reverb-memory.ts";

export const WAYS = 4;

/** Keeps a loop's level above the denormal range, and under what `flushDenormal` lets out of it. */
const BIAS = 1e-26;

/** For each way into a junction: its delay in frames, its gain, and the pole of its low-pass. */
export class Tuning {
  readonly delays = new Int32Array(WAYS);
  readonly gains = new Float64Array(WAYS).fill(1);
  readonly poles = new Float64Array(WAYS);

  copy(other: Tuning): void {
    this.delays.set(other.delays);
    this.gains.set(other.gains);
    this.poles.set(other.poles);
  }
}

/**
 * Reads four delay lines, mixes them by a Hadamard matrix, which keeps their energy, and writes four others. Each echo
 * that goes in comes out as four. Doing all that in one loop is what makes the reverb cheap.
 */
export class Junction {
  readonly #memory: DelayMemory;
  readonly #sources: readonly number[];
  readonly #destinations: Int32Array;
  /** Lines that hold the crossfaded input while the tuning changes. */
  readonly #faded: number[];
  readonly #fadeFrames: number;
  readonly #wanted = new Tuning();
  readonly #current = new Tuning();
  readonly #outgoing = new Tuning();
  /** Where this span is read, and with which gains and poles. */
  readonly #reads = new Int32Array(WAYS);
  readonly #feeds = new Float64Array(WAYS);
  readonly #poles = new Float64Array(WAYS);
  readonly #filtered = new Float64Array(WAYS);
  #fadeLeft = 0;
  #isRetuned = true;
  #isFresh = true;

  constructor(memory: DelayMemory, sampleRate: number, sources: readonly number[], destinations: readonly number[]) {
    this.#memory = memory;
    this.#sources = sources;
    this.#destinations = Int32Array.from(destinations);
    this.#faded = sources.map(() => memory.reserve(0));
    this.#fadeFrames = Math.round(FADE_SECONDS * sampleRate);
  }

  /** Returns the tuning, to be changed. The junction crossfades to it. */
  retune(): Tuning {
    this.#isRetuned = true;
    return this.#wanted;
  }

  /** Mixes a whole block without filters, and with the first way's gain on all four. */
  scatter(frames: number): void {
    this.#prepare(0, frames);
    const { samples, mask, position } = this.#memory;
    const reads = this.#reads;
    const writes = this.#destinations;
    const feed = this.#feeds[0];
    const readA = reads[0],
      readB = reads[1],
      readC = reads[2],
      readD = reads[3];
    const writeA = writes[0],
      writeB = writes[1],
      writeC = writes[2],
      writeD = writes[3];
    for (let at = position, last = position + frames; at < last; at++) {
      const a = samples[(at + readA) & mask];
      const b = samples[(at + readB) & mask];
      const c = samples[(at + readC) & mask];
      const d = samples[(at + readD) & mask];
      samples[(at + writeA) & mask] = feed * (a + b + (c + d));
      samples[(at + writeB) & mask] = feed * (a - b + (c - d));
      samples[(at + writeC) & mask] = feed * (a + b - (c + d));
      samples[(at + writeD) & mask] = feed * (a - b - (c - d));
    }
  }

  /** Filters and mixes a span that is no longer than any delay in the loop, adding in the line `inlet`. */
  circulate(inlet: number, start: number, end: number): void {
    this.#prepare(start, end);
    const { samples, mask, position } = this.#memory;
    const reads = this.#reads;
    const writes = this.#destinations;
    const feeds = this.#feeds;
    const poles = this.#poles;
    const filtered = this.#filtered;
    const readA = reads[0],
      readB = reads[1],
      readC = reads[2],
      readD = reads[3];
    const writeA = writes[0],
      writeB = writes[1],
      writeC = writes[2],
      writeD = writes[3];
    const feedA = feeds[0],
      feedB = feeds[1],
      feedC = feeds[2],
      feedD = feeds[3];
    const poleA = poles[0],
      poleB = poles[1],
      poleC = poles[2],
      poleD = poles[3];
    let a = filtered[0],
      b = filtered[1],
      c = filtered[2],
      d = filtered[3];
    for (let at = position + start, last = position + end; at < last; at++) {
      a = feedA * samples[(at + readA) & mask] + poleA * a;
      b = feedB * samples[(at + readB) & mask] + poleB * b;
      c = feedC * samples[(at + readC) & mask] + poleC * c;
      d = feedD * samples[(at + readD) & mask] + poleD * d;
      const fed = a + samples[(at + inlet) & mask] + BIAS;
      samples[(at + writeA) & mask] = fed + b + (c + d);
      samples[(at + writeB) & mask] = fed - b + (c - d);
      samples[(at + writeC) & mask] = fed + b - (c + d);
      samples[(at + writeD) & mask] = fed - b - (c - d);
    }
    filtered[0] = a;
    filtered[1] = b;
    filtered[2] = c;
    filtered[3] = d;
  }

  reset(): void {
    this.#filtered.fill(0);
    this.#fadeLeft = 0;
    this.#isRetuned = true;
    this.#isFresh = true;
  }

  #prepare(start: number, end: number): void {
    const current = this.#current;
    if (this.#isRetuned && this.#fadeLeft === 0) {
      this.#outgoing.copy(current);
      current.copy(this.#wanted);
      this.#fadeLeft = this.#isFresh ? 0 : this.#fadeFrames;
      this.#isRetuned = false;
      this.#isFresh = false;
    }
    const isFading = this.#fadeLeft > 0;
    const oldShare = this.#fadeLeft / this.#fadeFrames;
    for (let way = 0; way < WAYS; way++) {
      if (isFading) this.#crossfade(way, start, end);
      const pole = current.poles[way] + oldShare * (this.#outgoing.poles[way] - current.poles[way]);
      this.#reads[way] = isFading ? this.#faded[way] : this.#sources[way] - current.delays[way];
      this.#feeds[way] = 0.5 * (1 - pole) * (isFading ? 1 : current.gains[way]);
      this.#poles[way] = pole;
    }
    this.#fadeLeft = Math.max(0, this.#fadeLeft - (end - start));
  }

  #crossfade(way: number, start: number, end: number): void {
    const { samples, mask, position } = this.#memory;
    const from = this.#outgoing;
    const to = this.#current;
    for (let i = start; i < end; i++) {
      const oldShare = smoothstep(Math.max(0, this.#fadeLeft - (i - start)) / this.#fadeFrames);
      const at = position + this.#sources[way] + i;
      const before = from.gains[way] * samples[(at - from.delays[way]) & mask];
      const after = to.gains[way] * samples[(at - to.delays[way]) & mask];
      samples[(position + this.#faded[way] + i) & mask] = after + oldShare * (before - after);
    }
  }
}
