import { FADE_SECONDS } from "../../dsp/fading-delay.ts";
import { smoothstep } from "../../dsp/ramp.ts";
import { WAYS, Ways } from "../../kernels/reverb-ring.ts";
import type { DelayMemory } from "./reverb-memory.ts";

/** For each way into a junction: its delay in frames, its gain, and the pole of its low-pass. */
class Tuning {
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
  /** Lines that hold the crossfaded input while the tuning changes. */
  readonly #faded: number[];
  readonly #fadeFrames: number;
  readonly #wanted = new Tuning();
  readonly #current = new Tuning();
  readonly #outgoing = new Tuning();
  readonly #ways = new Ways();
  #fadeLeft = 0;
  #isRetuned = true;
  #isFresh = true;

  constructor(memory: DelayMemory, sampleRate: number, sources: readonly number[], destinations: readonly number[]) {
    this.#memory = memory;
    this.#sources = sources;
    this.#ways.writes.set(destinations);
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
    this.#memory.ring.scatter(this.#ways, this.#memory.position, frames);
  }

  /** Filters and mixes a span that is no longer than any delay in the loop, adding in the line `inlet`. */
  circulate(inlet: number, start: number, end: number): void {
    this.#prepare(start, end);
    this.#memory.ring.circulate(this.#ways, inlet, this.#memory.position + start, end - start);
  }

  reset(): void {
    this.#ways.filtered.fill(0);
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
    const { reads, feeds, poles } = this.#ways;
    const isFading = this.#fadeLeft > 0;
    const oldShare = this.#fadeLeft / this.#fadeFrames;
    for (let way = 0; way < WAYS; way++) {
      if (isFading) this.#crossfade(way, start, end);
      const pole = current.poles[way] + oldShare * (this.#outgoing.poles[way] - current.poles[way]);
      reads[way] = isFading ? this.#faded[way] : this.#sources[way] - current.delays[way];
      feeds[way] = 0.5 * (1 - pole) * (isFading ? 1 : current.gains[way]);
      poles[way] = pole;
    }
    this.#fadeLeft = Math.max(0, this.#fadeLeft - (end - start));
  }

  #crossfade(way: number, start: number, end: number): void {
    const { ring, position } = this.#memory;
    const { samples, mask } = ring;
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
