// Finished audio on its way from the renderer to a device, and how far ahead of the device the renderer works.
import { BLOCK_FRAMES } from "./limits.ts";

// Header cells, after one double that counts the frames taken.
const FILL = 2;
const STATE = 3;
const UNDERRUNS = 4;
const LEAST_LEAD = 5;
const LEAD = 6;
const DEVICE_LATENCY = 7;
const WAKES = 8;
const REST = 9;
const HEADER_BYTES = 40;

/** Bits. The reader says whether the ring may rest, and the writer when it does. */
const Rest = { Allowed: 1, Resting: 2 } as const;

/** The reader keeps this many frames back, so that it has real sound to fade out when no more comes. */
const FADE_FRAMES = BLOCK_FRAMES;

/** Seconds that an underrun adds to an adaptive lead at least, and that all together may. */
const EXTRA = { least: 0.032, most: 0.25 };
/** Seconds without a close call before the lead shrinks. They double each time that shrinking has led to an underrun. */
const CALM = { first: 30, longest: 600 };
/**
 * Seconds that a short lead starts deep for, and after a close call stays so, and between the blocks that it then gives back.
 * They hold for the first ten, whose delays foretell nothing: V8 compiles then, and compacts its heaps.
 */
const START = { seconds: 10, deep: 0.5, calm: 2, step: 0.05 };

/** `Finished` means that the last frame has been written, and `Aborted` that both ends should stop now. */
export const RingState = { Open: 0, Finished: 1, Aborted: 2 } as const;

/** Buffers in the least lead, where the game has not fixed their number. */
export const ADAPTIVE_BUFFERS = 3;

export const wholeBlocks = (frames: number): number => BLOCK_FRAMES * Math.ceil(frames / BLOCK_FRAMES);

/** Interleaved audio in shared memory. Each thread makes its own view of it, and one writes and one reads. */
export class AudioRing {
  readonly channels: number;
  /** In frames, a multiple of a block. */
  readonly capacity: number;
  /** The lead that it starts with. The rest of its capacity is for deepening that. */
  readonly leastLead: number;
  /** The underruns that this reader has seen for itself, and not only been told of. */
  ownUnderruns = 0;
  /** Whether this reader is in an underrun. */
  isStarved = false;
  /**
   * Whether this reader passes blocks on to another ring as that asks for them. It then keeps none back for a fade, and its
   * lead is an order that shrinks with each block taken.
   */
  isOnDemand = false;
  readonly #taken: Float64Array;
  readonly #header: Int32Array;
  readonly #samples: Float32Array;
  /** Each end's own place, in frames. */
  #position = 0;
  #fadesIn = false;

  /** `lead` is in frames. A lead that is to adapt needs the `sampleRate`. */
  static allocate(lead: number, channels: number, sampleRate = 0): SharedArrayBuffer {
    const memory = new SharedArrayBuffer(HEADER_BYTES + 4 * channels * (lead + wholeBlocks(EXTRA.most * sampleRate)));
    new Int32Array(memory).fill(lead, LEAST_LEAD, LEAD + 1);
    return memory;
  }

  constructor(memory: SharedArrayBuffer, channels: number) {
    this.channels = channels;
    this.#taken = new Float64Array(memory, 0, 1);
    this.#header = new Int32Array(memory, 0, HEADER_BYTES / 4);
    this.#samples = new Float32Array(memory, HEADER_BYTES);
    this.capacity = (this.#samples.length / channels) | 0;
    this.leastLead = this.#header[LEAST_LEAD];
  }

  get fill(): number {
    return Atomics.load(this.#header, FILL);
  }

  /** The fill that the writer keeps up. The reader sets it. */
  get lead(): number {
    return Atomics.load(this.#header, LEAD);
  }

  set lead(frames: number) {
    Atomics.store(this.#header, LEAD, frames);
  }

  /** How far the writer may be ahead. Just after the lead has shrunk, that is more than the lead. */
  get aheadFrames(): number {
    return Math.max(this.lead, this.fill);
  }

  /** The frames that the writer should add now: a buffer, all of a lead that is shorter, or none. */
  framesDue(bufferFrames: number): number {
    // In this order, since an order shrinks before the fill does.
    const { fill, lead } = this;
    const frames = Math.min(bufferFrames, lead);
    return lead - fill >= frames ? frames : 0;
  }

  /** Frames between the reader and the listener. The reader sets it. */
  get deviceLatency(): number {
    return Atomics.load(this.#header, DEVICE_LATENCY);
  }

  set deviceLatency(frames: number) {
    Atomics.store(this.#header, DEVICE_LATENCY, frames);
  }

  get framesTaken(): number {
    return this.#taken[0];
  }

  get underruns(): number {
    return Atomics.load(this.#header, UNDERRUNS);
  }

  get state(): number {
    return Atomics.load(this.#header, STATE);
  }

  set state(state: number) {
    // It only ever rises, whichever thread comes first.
    for (let from = 0; from < state; from++) Atomics.compareExchange(this.#header, STATE, from, state);
    Atomics.store(this.#header, REST, 0);
    this.wake();
  }

  /** While it rests it holds only silence, and nobody writes or reads. */
  get isResting(): boolean {
    return (Atomics.load(this.#header, REST) & Rest.Resting) !== 0;
  }

  /** The writer sets it. A rest begins only if the reader allows one. */
  set isResting(rests: boolean) {
    if (rests) Atomics.compareExchange(this.#header, REST, Rest.Allowed, Rest.Allowed | Rest.Resting);
    else Atomics.and(this.#header, REST, ~Rest.Resting);
    this.wake();
  }

  get mayRest(): boolean {
    return (Atomics.load(this.#header, REST) & Rest.Allowed) !== 0;
  }

  /** The reader sets it. A rest that is under way goes on until the writer has seen that, or a device would start unfed. */
  set mayRest(may: boolean) {
    if (may) Atomics.or(this.#header, REST, Rest.Allowed);
    else Atomics.and(this.#header, REST, ~Rest.Allowed);
  }

  /** Counts the calls of `wake`. Read it before looking at the ring, so that a `wait` can't miss one. */
  get wakes(): number {
    return Atomics.load(this.#header, WAKES);
  }

  /** Blocks until the count of wakes is other than `wakes`. Returns false if the time is up first. */
  wait(wakes: number, milliseconds: number): boolean {
    return Atomics.wait(this.#header, WAKES, wakes, milliseconds) !== "timed-out";
  }

  /** As `wait`, without blocking. */
  arrival(wakes: number): unknown {
    return Atomics.waitAsync(this.#header, WAKES, wakes).value;
  }

  wake(): void {
    // It stays a small integer, which engines don't box.
    if (Atomics.add(this.#header, WAKES, 1) >= 2 ** 29) Atomics.store(this.#header, WAKES, 0);
    Atomics.notify(this.#header, WAKES);
  }

  /** Render thread. There must be room for the block. */
  push(block: readonly Float32Array[]): void {
    const { channels } = this;
    for (let channel = 0; channel < channels; channel++) {
      const samples = block[channel];
      for (let i = 0, at = this.#position * channels + channel; i < BLOCK_FRAMES; i++, at += channels) {
        this.#samples[at] = samples[i];
      }
    }
    this.#advance(BLOCK_FRAMES);
  }

  /** As `push`, for a block that is interleaved already. */
  pushInterleaved(block: Float32Array): void {
    this.#samples.set(block, this.#position * this.channels);
    this.#advance(BLOCK_FRAMES);
  }

  /** Device thread. Whether `pop` would give the next block. After an underrun it waits for a cushion. */
  get canPop(): boolean {
    if (this.state === RingState.Finished || this.isOnDemand) return this.fill > 0;
    return this.fill >= Math.max(BLOCK_FRAMES + FADE_FRAMES, this.isStarved ? this.leastLead >> 1 : 0);
  }

  /** Device thread. Gives one interleaved block: the next, or in an underrun a fade-out and then silence. */
  pop(block: Float32Array): void {
    const playing = this.canPop;
    if (!playing && (this.isStarved || this.fill === 0)) {
      block.fill(0);
      return;
    }
    const first = this.#position * this.channels;
    for (let i = 0; i < block.length; i++) block[i] = this.#samples[first + i];
    if (this.#fadesIn) this.#fade(block, 1);
    this.isStarved = this.#fadesIn = false;
    if (playing) {
      this.#taken[0] += BLOCK_FRAMES;
      if (this.isOnDemand) this.lead = Math.max(0, this.lead - BLOCK_FRAMES);
      this.#advance(-BLOCK_FRAMES);
    } else {
      // The block stays in the ring, and is played again as the fade-in.
      this.#fade(block, -1);
      this.noteUnderrun();
    }
  }

  /** Device thread. Counts an underrun, and makes the next block fade in. */
  noteUnderrun(): void {
    this.fadeIn();
    if (this.isStarved) return;
    this.isStarved = true;
    this.ownUnderruns++;
    this.countUnderrun();
  }

  /** Counts an underrun that has been faded further on. */
  countUnderrun(): void {
    Atomics.add(this.#header, UNDERRUNS, 1);
  }

  /** Device thread. Makes the next block fade in, for a device that joins in mid-sound. */
  fadeIn(): void {
    this.#fadesIn = true;
  }

  #advance(changeOfFill: number): void {
    this.#position = (this.#position + BLOCK_FRAMES) % this.capacity;
    Atomics.add(this.#header, FILL, changeOfFill);
  }

  /** `direction` is 1 for in and −1 for out. */
  #fade(block: Float32Array, direction: number): void {
    for (let i = 0; i < block.length; i++) {
      const frame = Math.floor(i / this.channels);
      block[i] *= 0.5 - 0.5 * direction * Math.cos((Math.PI * (frame + 0.5)) / FADE_FRAMES);
    }
  }
}

/**
 * Device thread. Decides how many frames to keep in hand on top of the least lead. From the first underrun on, the lead is
 * twice the deepest close call of late, and when it has been calm it shrinks by a block a second. Either only changes when the
 * writer runs, so neither is heard. A _short_ lead has little to spare, so it heeds close calls from the start, and begins deep
 * while the writer's code is cold.
 */
export class AdaptiveLead {
  extraFrames = 0;
  readonly #ring: AudioRing;
  readonly #leastLead: number;
  readonly #leastGrowth: number;
  readonly #blocksPerSecond: number;
  readonly #isShort: boolean;
  #blocksOfStart = 0;
  /** The extra frames that the writer has made up. Dips are measured from there, or growing would pass for one. */
  #reachedFrames = 0;
  #underruns: number;
  #calmSeconds = CALM.first;
  #blocksToShrink = 0;
  #hasShrunk = false;

  /** `leastLead` is the reserve that there is with no extra frames. */
  constructor(ring: AudioRing, sampleRate: number, leastLead = ring.leastLead, isShort = false) {
    this.#ring = ring;
    this.#leastLead = leastLead;
    this.#leastGrowth = Math.max(this.#leastLead, EXTRA.least * sampleRate);
    this.#blocksPerSecond = Math.round(sampleRate / BLOCK_FRAMES);
    this.#underruns = ring.ownUnderruns;
    this.#isShort = isShort;
    if (!isShort) return;
    this.extraFrames = wholeBlocks(EXTRA.least * sampleRate);
    this.#blocksOfStart = this.#blocksIn(START.seconds);
    this.#blocksToShrink = this.#blocksIn(START.deep);
  }

  /** Called after each block that is taken, with the frames that are still in hand. */
  update(reserve: number): void {
    const { ownUnderruns, capacity, leastLead } = this.#ring;
    const hasRunDry = ownUnderruns !== this.#underruns;
    if (!hasRunDry && this.extraFrames === 0 && !this.#isShort) return;
    this.#underruns = ownUnderruns;
    if (hasRunDry && this.#hasShrunk) this.#calmSeconds = Math.min(CALM.longest, 2 * this.#calmSeconds);
    if (hasRunDry) this.#hasShrunk = false;
    this.#blocksOfStart = hasRunDry ? 0 : Math.max(0, this.#blocksOfStart - 1);
    const isStarting = this.#blocksOfStart > 0;

    const reached = Math.min(this.extraFrames, Math.max(this.#reachedFrames, reserve - this.#leastLead));
    const needed = hasRunDry ? this.#leastGrowth + 2 * reached : this.#neededFor(reserve - reached);
    this.#reachedFrames = reached;
    if (hasRunDry || 2 * needed > this.extraFrames) {
      this.extraFrames = Math.min(capacity - leastLead, Math.max(this.extraFrames, wholeBlocks(needed)));
      this.#blocksToShrink = this.#blocksIn(isStarting ? START.calm : this.#calmSeconds);
    } else if (this.extraFrames > 0 && --this.#blocksToShrink === 0) {
      this.extraFrames -= BLOCK_FRAMES;
      this.#hasShrunk = !isStarting;
      this.#blocksToShrink = this.#blocksIn(isStarting ? START.step : 1);
    }
  }

  /** The extra frames that a dip calls for. `left` is what the least lead alone would have had in hand. */
  #neededFor(left: number): number {
    if (left < 0) return this.#leastLead - 2 * left;
    // Any other is only the device's way of taking audio, unless it nearly empties a short lead.
    return this.#isShort && left < this.#leastLead / 4 ? this.#leastLead >> 1 : 0;
  }

  #blocksIn(seconds: number): number {
    return Math.ceil(seconds * this.#blocksPerSecond);
  }
}
