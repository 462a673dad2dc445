import { resetAll } from "../../dsp/blocks.ts";
import { FADE_SECONDS } from "../../dsp/delay-line.ts";
import { flushDenormal } from "../../dsp/levels.ts";
import { type Ramp, smoothstep } from "../../dsp/smoothing.ts";
import { type ReverbRing, WAYS, Ways } from "../../kernels/kernels.ts";
import { PlainRing } from "../../kernels/plain/reverb.ts";
import { simdRing } from "../../kernels/reverb.ts";
import { BANDS } from "../../protocol/space.ts";

/**
 * Many delay lines end to end in one ring, as in a hardware reverb, so that a loop can reach them all with one array
 * and one mask. A line is just a number: frame `i` of this block is at `(position + line + i) & mask`, and a delay is
 * subtracted from that.
 */
class DelayMemory {
  /** Set by `allocate`. */
  ring!: ReverbRing;
  position = 0;
  readonly #maxFrames: number;
  #reserved = 0;
  #isSilent = true;

  constructor(maxFrames: number) {
    this.#maxFrames = maxFrames;
  }

  /** Returns a new line. */
  reserve(maxDelay: number): number {
    const line = (this.#reserved + maxDelay) | 0;
    this.#reserved = line + this.#maxFrames;
    return line;
  }

  /** Call once, when all lines are reserved. */
  allocate(simd: boolean): void {
    const size = 1 << Math.ceil(Math.log2(this.#reserved));
    this.ring = (simd && simdRing(size, this.#maxFrames)) || new PlainRing(size);
  }

  write(line: number, input: Float32Array, frames: number): void {
    const { samples, mask } = this.ring;
    const at = this.position + line;
    for (let i = 0; i < frames; i++) samples[(at + i) & mask] = flushDenormal(input[i]);
  }

  /** Ends a block. */
  advance(frames: number): void {
    this.position = (this.position + frames) & this.ring.mask;
    this.#isSilent = false;
  }

  reset(): void {
    // New pages are zero, and touching them all at once would cost more than the rest of making a reverb.
    if (!this.#isSilent) this.ring.samples.fill(0);
    this.#isSilent = true;
  }
}

/** A shelf holds still within a span, so it moves in steps too small to click. */
const SHELF_STEP = 0.001;

/** For each way into a junction: its delay in frames, its gain, the pole of its low-pass, and how much of its bass is added. */
class Tuning {
  readonly delays = new Int32Array(WAYS);
  readonly gains = new Float64Array(WAYS).fill(1);
  readonly poles = new Float64Array(WAYS);
  readonly shelves = new Float64Array(WAYS);

  copy(other: Tuning): void {
    this.delays.set(other.delays);
    this.gains.set(other.gains);
    this.poles.set(other.poles);
    this.shelves.set(other.shelves);
  }
}

/**
 * Reads four delay lines, mixes them by a Hadamard matrix, which keeps their energy, and writes four others. Each echo
 * that goes in comes out as four. Doing all that in one loop is what makes the reverb cheap.
 */
class Junction {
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
    this.#ways.corner = 1 - Math.exp((-2 * Math.PI * BASS_HERTZ) / sampleRate);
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
    this.#ways.bass.fill(0);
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
      if (this.#isFresh) this.#ways.shelves.set(current.shelves);
      this.#isRetuned = false;
      this.#isFresh = false;
    }
    const { reads, feeds, poles, shelves } = this.#ways;
    const isFading = this.#fadeLeft > 0;
    const oldShare = this.#fadeLeft / this.#fadeFrames;
    for (let way = 0; way < WAYS; way++) {
      if (isFading) this.#crossfade(way, start, end);
      const pole = current.poles[way] + oldShare * (this.#outgoing.poles[way] - current.poles[way]);
      reads[way] = isFading ? this.#faded[way] : this.#sources[way] - current.delays[way];
      feeds[way] = 0.5 * (1 - pole) * (isFading ? 1 : current.gains[way]);
      poles[way] = pole;
      shelves[way] += Math.max(-SHELF_STEP, Math.min(SHELF_STEP, current.shelves[way] - shelves[way]));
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

// Lengths are in milliseconds, a row to a junction. They share no simple ratio, so that no pitch stands out.
const DIFFUSER_DELAYS = [
  [0.05, 0.61, 1.37, 2.09],
  [3.83, 0.13, 5.69, 1.97],
  [8.39, 12.71, 4.03, 0.23],
  [0.31, 16.67, 24.89, 7.93],
];
/** At the largest size. */
const LOOP_DELAYS = [
  [41.9, 148.3, 87.1, 197.9],
  [171.7, 64.3, 126.1, 101.9],
  [137.3, 95.3, 52.7, 184.1],
  [75.7, 211.3, 159.1, 114.7],
];
/** A row to an output, which hears one line from each junction of the loop. */
const OUTPUT_DELAYS = [
  [0.1, 19.3, 9.1, 30.7],
  [28.1, 1.3, 21.7, 11.9],
  [13.7, 33.1, 2.9, 17.3],
  [22.9, 7.3, 31.9, 4.3],
  [6.1, 26.3, 15.1, 24.7],
  [34.3, 12.7, 27.1, 0.7],
  [17.9, 4.9, 35.9, 20.3],
  [10.3, 29.9, 5.3, 15.7],
];
const SMALLEST_SCALE = 0.25;
/** At full damping, the decay is twice as fast at this frequency. */
const DAMPING_HERTZ = 3000;
/** The corner of the shelf that gives the bass its own decay. */
const BASS_HERTZ = 400;
const MEAN_LOOP_SECONDS = 0.123;

/** An output that no speaker has. */
export const SPARE_OUTPUT = 7;

export const MAX_PRE_DELAY = 0.2;
/** The longest that a sound takes to get through the diffuser, round the loop once, and out. */
export const LONGEST_PATH_SECONDS = 0.3;

/**
 * A diffuser, with no feedback to ring, smears each sound into 256 echoes. These feed a loop of sixteen lines, one from
 * each of four junctions to each. Every line loses in proportion to its length, so that all decay together.
 */
export class ReverbNetwork {
  /** Seconds to fall by 60 dB. */
  decay = 1;
  /** From 0 to 1. */
  size = 0.5;
  /** From 0 to 1. */
  damping = 0;
  /** In seconds. */
  preDelay = 0;
  /** How many times as fast as `decay` the lowest bass dies. */
  bassRate = 1;
  readonly #sampleRate: number;
  readonly #memory: DelayMemory;
  readonly #inputLines: number[];
  readonly #diffuser: Junction[];
  readonly #inlets: number[];
  readonly #loop: Junction[];
  readonly #shortestTrip: number;
  readonly #outputTaps: number[][];
  /** The five settings, as they were last tuned for. With over fifteen fields, V8 may box all of an object's numbers. */
  readonly #tuned = new Float64Array(5).fill(Number.NaN);

  constructor(sampleRate: number, maxFrames: number, simd = true) {
    const toFrames = (milliseconds: number): number => Math.floor((milliseconds * sampleRate) / 1000) | 0;
    const memory = new DelayMemory(maxFrames);
    const reserve = (lengths: readonly number[]): number[] => lengths.map((length) => memory.reserve(toFrames(length)));
    this.#sampleRate = sampleRate;
    this.#memory = memory;

    const inputLength = 1000 * MAX_PRE_DELAY + Math.max(...DIFFUSER_DELAYS[0]) + 1;
    this.#inputLines = reserve([inputLength, inputLength]);
    this.#inlets = reserve([0, 0, 0, 0]);
    const stages = [[...this.#inputLines, ...this.#inputLines], ...DIFFUSER_DELAYS.slice(1).map(reserve), this.#inlets];
    this.#diffuser = DIFFUSER_DELAYS.map((lengths, stage) => {
      const junction = new Junction(memory, sampleRate, stages[stage], stages[stage + 1]);
      junction.retune().delays.set(lengths.map(toFrames));
      return junction;
    });

    const into = LOOP_DELAYS.map(reserve);
    // Skewed, because a symmetrical wiring would make a second trip undo some of the first one's mixing.
    const outOf = into.map((_, from) => into.map((_, way) => into[(from + way + 1) % WAYS][from]));
    this.#loop = into.map((sources, junction) => new Junction(memory, sampleRate, sources, outOf[junction]));
    this.#shortestTrip = toFrames(SMALLEST_SCALE * Math.min(...LOOP_DELAYS.flat())) - 1;
    this.#outputTaps = OUTPUT_DELAYS.map((lengths, speaker) =>
      lengths.map((length, junction) => outOf[junction][(junction + speaker) % WAYS] - toFrames(length)),
    );
    memory.allocate(simd);
  }

  get memoryBytes(): number {
    return this.#memory.ring.samples.byteLength;
  }

  /** Sets `decay`, `bassRate` and `damping` so that the `BANDS` fall by 60 dB in so many seconds. The treble can't outlast the middle. */
  fit(decays: Float64Array): void {
    const seconds =
      MEAN_LOOP_SECONDS *
      Math.min(SMALLEST_SCALE + (1 - SMALLEST_SCALE) * this.size, Math.max(SMALLEST_SCALE, decays[1]));
    const perLine = 3 * Math.LN10 * seconds;
    // In nepers for a line of the mean length. Each filter reaches into the other bands, so each is fitted in turn.
    let nepers = perLine / decays[1];
    let lowest = nepers;
    let steepness = 0;
    for (let round = 0; round < 18; round++) {
      const band = round % 3;
      // Where the decay slopes, an octave is heard to last as long as its slower edge.
      const slower = band === 0 ? Math.sign(decays[1] - decays[0]) : band === 1 && decays[0] > decays[1] ? -1 : 0;
      const bass = 1 / (1 + ((BANDS[band] * 1.15 ** slower) / BASS_HERTZ) ** 2);
      const shelf = 0.5 * Math.log(1 - bass + bass * Math.exp(2 * (nepers - lowest)));
      const miss = perLine / decays[band] - (nepers - shelf + 0.5 * Math.log(1 + steepness * BANDS[band] ** 2));
      if (band === 0) lowest = Math.max((0.7 * perLine) / decays[0], lowest + miss);
      else if (band === 1) nepers = Math.max(0.2 * nepers, nepers + miss);
      else steepness = Math.max(0, ((1 + steepness * BANDS[2] ** 2) * Math.exp(2 * miss) - 1) / BANDS[2] ** 2);
    }
    this.decay = perLine / nepers;
    this.bassRate = lowest / nepers;
    this.damping = DAMPING_HERTZ * Math.sqrt(steepness / (2 * nepers));
  }

  /** Takes the next block of the left and right side. */
  process(sides: readonly Float32Array[], frames: number): void {
    const tuned = this.#tuned;
    const isTuned =
      this.decay === tuned[0] &&
      this.size === tuned[1] &&
      this.damping === tuned[2] &&
      this.preDelay === tuned[3] &&
      this.bassRate === tuned[4];
    if (!isTuned) this.#tune();
    for (let side = 0; side < 2; side++) this.#memory.write(this.#inputLines[side], sides[side], frames);
    for (let stage = 0; stage < this.#diffuser.length; stage++) this.#diffuser[stage].scatter(frames);
    for (let start = 0; start < frames; start += this.#shortestTrip) {
      const end = Math.min(frames, start + this.#shortestTrip);
      for (let junction = 0; junction < WAYS; junction++)
        this.#loop[junction].circulate(this.#inlets[junction], start, end);
    }
    this.#memory.advance(frames);
  }

  /**
   * Crossfades `output` by `mix` to the last block for one of eight outputs. Each one's sound is unlike the
   * others', and has the energy of both sides together.
   */
  blend(speaker: number, output: Float32Array, frames: number, mix: Ramp): void {
    const { ring, position } = this.#memory;
    ring.blend(this.#outputTaps[speaker], position - frames, output, frames, mix);
  }

  reset(): void {
    this.#memory.reset();
    resetAll(this.#diffuser);
    resetAll(this.#loop);
  }

  #tune(): void {
    const tuned = this.#tuned;
    tuned[0] = this.decay;
    tuned[1] = this.size;
    tuned[2] = this.damping;
    tuned[3] = this.preDelay;
    tuned[4] = this.bassRate;
    const rate = this.#sampleRate;
    // A short decay needs several trips round the loop to be smooth.
    const scale = Math.min(SMALLEST_SCALE + (1 - SMALLEST_SCALE) * this.size, Math.max(SMALLEST_SCALE, this.decay));
    const steepness = (this.damping * rate) / (Math.PI * DAMPING_HERTZ);
    let keptEnergy = 0;
    for (let junction = 0; junction < WAYS; junction++) {
      const { delays, gains, poles, shelves } = this.#loop[junction].retune();
      for (let way = 0; way < WAYS; way++) {
        delays[way] = (LOOP_DELAYS[junction][way] * scale * rate) / 1000;
        const nepers = (3 * Math.LN10 * delays[way]) / (this.decay * rate);
        // Like air, a gentle one-pole filter takes decibels in proportion to the square of the frequency.
        const root = Math.sqrt(1 + 2 * nepers * steepness * steepness);
        gains[way] = Math.exp(-nepers);
        poles[way] = (root - 1) / (root + 1);
        shelves[way] = Math.exp(nepers * (1 - this.bassRate)) - 1;
        keptEnergy += gains[way] ** 2 / WAYS ** 2;
      }
    }
    // Levelling what goes in, not what comes out, leaves a ringing tail as loud as it was when the decay changes.
    const { delays, gains } = this.#diffuser[0].retune();
    for (let way = 0; way < WAYS; way++) {
      delays[way] = (this.preDelay + DIFFUSER_DELAYS[0][way] / 1000) * rate;
      gains[way] = Math.sqrt((1 - keptEnergy) / 2);
    }
  }
}
