import { FRAMES, ROW } from "../kernels/layout.ts";
import type { Workspace } from "../kernels/workspace.ts";
import { DEFAULT_RAMP } from "../protocol/commands.ts";
import { MAX_VOICE_SLOTS } from "../protocol/limits.ts";
import { Fades } from "./fades.ts";
import type { Playheads } from "./playheads.ts";
import type { Source } from "./source.ts";

/** What a block of a voice came to. `Silent` rows are cleared, and `Last` ones are the source's end. */
export const Outcome = { Sounding: 0, Silent: 1, Last: 2 } as const;

/** A voice is paused while any of these holds it. */
export const PausedBy = { Game: 1, Class: 2 } as const;

const NO_SEEK = -1;

/**
 * Starts, stops, pauses and seeks, each on its exact frame and without a click. An `offset` counts frames into the next
 * block. The fades act on the source, before any effect, so that tails ring on.
 */
export class Transport {
  /** By slot: whether it plays on with no fade, pause or seek, so that its source's samples need nothing done to them. */
  readonly isPlain = new Uint8Array(MAX_VOICE_SLOTS);
  /** By slot: frames of its source that pass before it sounds, so that the wait follows its pitch. If infinite, it waits for `fire`. */
  readonly delay = new Float64Array(MAX_VOICE_SLOTS);
  /** By slot: whether it waits for `fire` again once its source has run out. */
  readonly rewinds = new Uint8Array(MAX_VOICE_SLOTS);
  readonly #workspace: Workspace;
  readonly #playheads: Playheads;
  /** For starting and stopping. */
  readonly #fades: Fades;
  /** For pausing and seeking, which may happen during a fade. */
  readonly #gates: Fades;
  /** For coming in on the middle of a sound: from an offset, or back from being virtual. */
  readonly #entrances: Fades;
  /** For a score's transitions. A stem that one has closed rewinds. */
  readonly #swells: Fades;
  /** By slot: whether the game left its start's fade to the engine. */
  readonly #choosesFade = new Uint8Array(MAX_VOICE_SLOTS);
  /** By slot: whether any of the source has been played. Until then nothing needs a fade. */
  readonly #begun = new Uint8Array(MAX_VOICE_SLOTS);
  /** By slot: whether it goes on with another's fade in, so that its own start is an entrance. */
  readonly #inheritsFade = new Uint8Array(MAX_VOICE_SLOTS);
  readonly #paused = new Uint8Array(MAX_VOICE_SLOTS);
  /** Frames of silence before the source, in the next block. */
  readonly #lead = new Uint8Array(MAX_VOICE_SLOTS);
  /** Where to jump once the gate has closed. */
  readonly #seekTo = new Float64Array(MAX_VOICE_SLOTS);
  readonly #seekDelay = new Float64Array(MAX_VOICE_SLOTS);

  constructor(workspace: Workspace, playheads: Playheads) {
    this.#workspace = workspace;
    this.#playheads = playheads;
    this.#fades = new Fades(workspace);
    this.#gates = new Fades(workspace);
    this.#entrances = new Fades(workspace);
    this.#swells = new Fades(workspace);
  }

  /** Call it once `delay` is set. */
  reset(slot: number): void {
    if (this.delay[slot] === Infinity) this.#playheads.isDry[slot] = 1;
    this.#begun[slot] = this.isPlain[slot] = this.rewinds[slot] = 0;
    this.#paused[slot] = this.#inheritsFade[slot] = 0;
    this.#seekTo[slot] = NO_SEEK;
    this.#gates.jump(slot, 1);
    this.#entrances.jump(slot, 1);
    this.#swells.jump(slot, 1);
  }

  hasBegun(slot: number): boolean {
    return this.#begun[slot] === 1;
  }

  isPaused(slot: number): boolean {
    return this.#paused[slot] !== 0;
  }

  /** Whether a pause holds its playhead still in the next block. */
  isHalted(slot: number): boolean {
    return this.#gates.isClosed(slot);
  }

  isPausedBy(slot: number, by: number): boolean {
    return (this.#paused[slot] & by) !== 0;
  }

  /** The source frame that a voice is at, or is about to seek to, less what is left of its delay. */
  frameOf(slot: number): number {
    if (this.#seekTo[slot] !== NO_SEEK) return this.#seekTo[slot] - this.#seekDelay[slot];
    return Math.max(0, this.#playheads.frame[slot]) - this.delay[slot];
  }

  /** The gain of all its fades, as the last block ended. */
  fadeOf(slot: number): number {
    return [this.#fades, this.#gates, this.#entrances, this.#swells].reduce(
      (gain, fades) => gain * fades.levelOf(slot),
      1,
    );
  }

  /** How many frames into the next block a starting voice starts. */
  leadOf(slot: number): number {
    return this.#lead[slot];
  }

  /** A voice is about to be heard. If it has been playing unheard, it fades in. */
  comeBack(slot: number): void {
    if (this.#begun[slot] && this.delay[slot] === 0) this.#enter(slot, 0);
  }

  /** Lets a voice that waits sound, once the `delay` that it has now been given has passed. */
  fire(slot: number, offset: number): void {
    this.#lead[slot] = Math.max(offset, this.#lead[slot]);
    // Above 0, or it would be faded in as one that was under way.
    this.delay[slot] = Math.max(Number.MIN_VALUE, this.delay[slot]);
    this.#playheads.isDry[slot] = 0;
  }

  /** Fades in a voice that is about to be fired. */
  swell(slot: number, offset: number, fadeFrames: number): void {
    const swells = this.#swells;
    swells.jump(slot, fadeFrames === 0 ? 1 : 0);
    if (fadeFrames !== 0) swells.begin(slot, 1, offset, fadeFrames > 0 ? fadeFrames : swells.declickFrames, true);
  }

  /** Fades out a voice that rewinds, unless it is fading out sooner. */
  ebb(slot: number, offset: number, fadeFrames: number): void {
    const frames = fadeFrames === DEFAULT_RAMP ? this.#swells.declickFrames : fadeFrames;
    if (this.#swells.wouldCloseSooner(slot, offset, frames)) this.#swells.begin(slot, 0, offset, frames, true);
    this.isPlain[slot] = 0;
  }

  /** Call it before `start`. */
  copyFade(slot: number, from: number): void {
    this.#inheritsFade[slot] = this.#fades.copyOpening(slot, from) ? 1 : 0;
  }

  start(slot: number, offset: number, fadeFrames: number, equalPower: boolean): void {
    const fades = this.#inheritsFade[slot] ? this.#entrances : this.#fades;
    this.#choosesFade[slot] = fadeFrames === DEFAULT_RAMP ? 1 : 0;
    this.#lead[slot] = offset;
    fades.jump(slot, fadeFrames > 0 ? 0 : 1);
    if (fadeFrames > 0) fades.begin(slot, 1, offset, fadeFrames, equalPower);
  }

  /** Returns whether this stop is now the one that ends the voice. A later stop can only hasten an earlier one. */
  stop(slot: number, offset: number, fadeFrames: number, equalPower: boolean): boolean {
    const fades = this.#fades;
    const unheard = !this.#begun[slot] && offset <= this.#lead[slot];
    const asked = fadeFrames !== DEFAULT_RAMP ? fadeFrames : unheard ? 0 : fades.declickFrames;
    // A paused voice has nothing to fade, and would hold its fade for as long as it is paused.
    const frames = this.isPaused(slot) ? Math.min(asked, fades.declickFrames) : asked;
    if (!fades.wouldCloseSooner(slot, offset, frames)) return false;
    fades.begin(slot, 0, offset, frames, equalPower);
    this.isPlain[slot] = 0;
    return true;
  }

  /** `by` is a `PausedBy`. Returns whether that has paused or resumed the voice. */
  pause(slot: number, offset: number, by: number, pauses: boolean): boolean {
    const gates = this.#gates;
    const wasPaused = this.isPaused(slot);
    this.#paused[slot] = pauses ? this.#paused[slot] | by : this.#paused[slot] & ~by;
    if (this.isPaused(slot) === wasPaused) return false;
    this.isPlain[slot] = 0;
    // A seek is closing the gate already, and opens it if the voice is not paused by then.
    if (this.#seekTo[slot] !== NO_SEEK) return true;
    if (!pauses && gates.isClosed(slot)) {
      this.#lead[slot] = Math.max(offset, this.#lead[slot]);
      if (!this.#begun[slot]) this.#fades.reopen(slot, this.#lead[slot]);
    }
    if (this.#begun[slot] || (pauses && offset > this.#lead[slot]))
      gates.begin(slot, pauses ? 0 : 1, offset, gates.declickFrames);
    else gates.jump(slot, pauses ? 0 : 1);
    return true;
  }

  /** Seeks to the source frame and the delay in `frame`: at once if the voice is silent, and otherwise after a dip. */
  seek(slot: number, source: Source, offset: number, frame: Float64Array): void {
    const closing = this.#paused[slot] || this.#seekTo[slot] !== NO_SEEK;
    this.#seekTo[slot] = frame[0];
    this.#seekDelay[slot] = frame[1];
    this.isPlain[slot] = 0;
    if (!this.#begun[slot] || this.#gates.isClosed(slot)) this.#jump(slot, source);
    else if (!closing) this.#gates.begin(slot, 0, offset, this.#gates.declickFrames);
  }

  /** Fills the voice's rows for one block, and returns an `Outcome`. */
  read(slot: number, source: Source, row: number): number {
    if (!this.isPlain[slot]) return this.#readWithFades(slot, source, row, source.channels);
    if (source.read(slot, row, 0)) return Outcome.Sounding;
    this.isPlain[slot] = 0;
    return this.#runOut(slot, source);
  }

  /** Like `read`, for a virtual voice. What `row` holds afterwards means nothing. */
  skip(slot: number, source: Source, row: number): number {
    if (!this.isPlain[slot] || !source.skip) return this.#readWithFades(slot, source, row, 0);
    return source.skip(slot, 0) ? Outcome.Sounding : this.#runOut(slot, source);
  }

  /** Whether the voice plays on, or stays paused, with no fade or seek under way. */
  isSettled(slot: number): boolean {
    const isHeld = this.isPaused(slot) && this.#gates.isClosed(slot) && !this.#fades.closesSoon(slot);
    return isHeld || this.isPlain[slot] === 1;
  }

  #enter(slot: number, offset: number): void {
    this.isPlain[slot] = 0;
    this.#entrances.jump(slot, 0);
    this.#entrances.begin(slot, 1, offset, this.#entrances.declickFrames);
  }

  /** With 0 `channels`, only time passes. */
  #readWithFades(slot: number, source: Source, row: number, channels: number): number {
    const fades = this.#fades;
    const gates = this.#gates;
    const silent = gates.isClosed(slot);
    const wasDelayed = this.delay[slot] > 0;
    const lead = wasDelayed && !silent ? this.#passDelay(slot) : this.#lead[slot];
    this.#lead[slot] = 0;
    for (let channel = 0; channel < channels; channel++) {
      this.#workspace.kernels.clear(row + channel * ROW, silent ? FRAMES : lead);
    }
    let more = true;
    if (!silent) {
      // A start from the first frame keeps its attack. One from further in needs a fade.
      const { frame, first } = this.#playheads;
      const enters = wasDelayed ? lead < FRAMES : !this.#begun[slot];
      if (enters && this.#choosesFade[slot] && (frame[slot] > first[slot] || source.isUnderWay))
        this.#enter(slot, lead);
      this.#begun[slot] = 1;
      if (lead < FRAMES) more = channels === 0 && source.skip ? source.skip(slot, lead) : source.read(slot, row, lead);
      // A source that runs out while the gate closes for a seek is not over.
      more ||= this.#seekTo[slot] !== NO_SEEK;
      if (gates.active[slot]) gates.apply(slot, row, channels);
      if (this.#entrances.active[slot]) this.#entrances.apply(slot, row, channels);
      if (this.#swells.active[slot]) this.#swells.apply(slot, row, channels);
    }
    // A pause holds a fade at its level.
    if (fades.active[slot] && (!silent || fades.closesSoon(slot))) fades.apply(slot, row, silent ? 0 : channels);
    if (fades.isClosed(slot)) return Outcome.Last;
    if (!more || this.#swells.isClosed(slot)) return this.#runOut(slot, source);
    if (this.#seekTo[slot] !== NO_SEEK && gates.isClosed(slot)) {
      this.#jump(slot, source);
      if (!this.#paused[slot]) gates.begin(slot, 1, 0, gates.declickFrames);
    }
    const fading = fades.active[slot] | gates.active[slot] | this.#entrances.active[slot] | this.#swells.active[slot];
    this.isPlain[slot] = fading || this.delay[slot] > 0 ? 0 : this.#begun[slot];
    return silent || lead === FRAMES ? Outcome.Silent : Outcome.Sounding;
  }

  /** Returns how many frames of this block are silent. */
  #passDelay(slot: number): number {
    const { step, lastStep, isDry } = this.#playheads;
    if (this.delay[slot] === Infinity) isDry[slot] = 1;
    const meanStep = (step[slot] + lastStep[slot]) / 2;
    const frames = Math.round(this.#lead[slot] + this.delay[slot] / meanStep);
    if (frames < FRAMES) {
      this.delay[slot] = 0;
      return frames | 0;
    }
    this.delay[slot] = Math.max(Number.MIN_VALUE, this.delay[slot] - meanStep * (FRAMES - this.#lead[slot]));
    lastStep[slot] = step[slot];
    return FRAMES;
  }

  #runOut(slot: number, source: Source): number {
    if (!this.rewinds[slot] || source.hasFailed?.(slot)) return Outcome.Last;
    this.#seekTo[slot] = this.#playheads.first[slot];
    this.#seekDelay[slot] = Infinity;
    this.#swells.jump(slot, 1);
    this.#jump(slot, source);
    this.isPlain[slot] = 0;
    return Outcome.Sounding;
  }

  #jump(slot: number, source: Source): void {
    this.#playheads.frame[slot] = this.#seekTo[slot];
    this.#playheads.jumped(slot);
    this.delay[slot] = this.#seekDelay[slot];
    this.#seekTo[slot] = NO_SEEK;
    source.seek?.(slot);
  }
}
