import { FRAMES } from "../../kernels/layout.ts";
import { DEFAULT_RAMP } from "../../protocol/commands.ts";
import type { SegmentMessage, StemMessage } from "../../protocol/music.ts";
import { VoiceColumn } from "../../protocol/params.ts";
import type { Tenant, Voices } from "../voices.ts";

/** A score's time, in its own frames, which pass at the speed of its pitch. */
export class ScoreTime {
  /** As of the first frame that sounds in the next block. */
  blockStart = 0;
  /** As of `offset` frames into that block. */
  now = 0;
  offset = 0;
  /** That of the last block, which stands in for the next one's. */
  pitch = 1;
  /** Whether a stem may be out of step with it. */
  isAdrift = false;
}

/** In frames of the score. A stem that ends this near to its segment's end has no tail, and the next must join it. */
const JOINT_TOLERANCE = 4;
/** In frames of its source: how far past the frame that it was cued at a stem can begin, without its stream being opened again. */
const SLACK = 8;
/** A stem that is out of step catches up over about so many blocks, and changes its speed by no more than this share. */
const TRIM_BLOCKS = 4;
const MOST_TRIM = 0.01;
const IN_STEP = 1e-3;

interface Stem extends StemMessage, Tenant {
  /** Its source's frames for one of the score's. */
  readonly ratio: number;
  isSilent: boolean;
}

/** One set of a segment's stems, which sound together. They are layers that wait with an infinite delay, and rewind as they end. */
export class Take {
  /** Whether a visit to its segment has it, so that it is not free even while it is silent. */
  isTaken = false;
  isFired = false;
  /** The score's time when it was last cued or fired. */
  since = -Infinity;
  /** The frame of the score, counted from its sounds' start, that it was cued at. */
  cuedAt = 0;
  /** The score's time at which its sounds start. */
  #zero = 0;
  readonly #voices: Voices;
  readonly #time: ScoreTime;
  readonly #segment: SegmentMessage;
  readonly #stems: Stem[];

  constructor(voices: Voices, time: ScoreTime, segment: SegmentMessage, stems: readonly StemMessage[]) {
    this.#voices = voices;
    this.#time = time;
    this.#segment = segment;
    this.#stems = stems.map((stem) => {
      voices.transport.rewinds[stem.slot] = voices.playheads.isStem[stem.slot] = 1;
      return { ...stem, ...voices.tenantOf(stem.slot), ratio: voices.director.rateRatio[stem.slot], isSilent: false };
    });
  }

  get layers(): readonly Tenant[] {
    return this.#stems;
  }

  get isSounding(): boolean {
    for (let i = 0; i < this.#stems.length; i++) if (this.#sounds(this.#stems[i])) return true;
    return false;
  }

  get isReady(): boolean {
    for (let i = 0; i < this.#stems.length; i++) {
      const stem = this.#stems[i];
      if (this.#voices.has(stem) && this.#voices.sources[stem.slot]?.source.isReady?.(stem.slot) === false)
        return false;
    }
    return true;
  }

  /** Whether a stem ends with the last bar, as a seamless loop does. */
  get lacksTail(): boolean {
    return this.#stems.some((stem) => this.#isTailless(stem));
  }

  /** The score's time at which a stem with no tail runs out, or `NaN` if all have one. */
  get joint(): number {
    const { playheads, idle } = this.#voices;
    const stem = this.#stems.find((each) => this.#isTailless(each) && this.#sounds(each));
    if (!stem) return Number.NaN;
    idle.catchUp(stem.slot);
    return (
      this.#time.blockStart + (stem.frames - playheads.frame[stem.slot] - playheads.fraction[stem.slot]) / stem.ratio
    );
  }

  /** Makes it ready to sound from so many frames of the score into its sounds. */
  cue(frame: number): void {
    this.isTaken = true;
    this.isFired = false;
    this.cuedAt = frame;
    this.since = this.#time.now;
    for (const stem of this.#stems) {
      if (!this.#voices.has(stem)) continue;
      this.#place(stem, frame === 0 ? 0 : Math.floor(frame * stem.ratio) - SLACK / 2);
      this.#voices.stream[stem.slot]?.keep(stem.slot, true);
    }
  }

  /** What sounds of it rings on. */
  release(): void {
    this.isTaken = false;
    for (const stem of this.#stems) if (this.#voices.has(stem)) this.#voices.stream[stem.slot]?.keep(stem.slot, false);
  }

  /** Lets it sound from now on, as if its sounds had started on the frame nearest to `start`, or exactly at `joint`. */
  fire(start: number, joint: number, fadeFrames: number): void {
    const { now, offset, pitch } = this.#time;
    const voices = this.#voices;
    const { transport, playheads, director } = voices;
    this.isFired = this.#time.isAdrift = true;
    this.since = now;
    this.#zero = now - pitch * Math.ceil((now - start) / pitch - 0.500001);
    for (const stem of this.#stems) {
      if (!voices.has(stem)) continue;
      const { slot } = stem;
      const position = (now - (Number.isNaN(joint) ? this.#zero : joint)) * stem.ratio;
      voices.stream[slot]?.keep(slot, false);
      if (position >= stem.frames) continue;
      const past = position - playheads.frame[slot];
      if (past < 0 || past > SLACK) this.#place(stem, Math.floor(position));
      playheads.fraction[slot] = position - playheads.frame[slot];
      director.cueFactors[2 * slot + 1] = 1;
      director.params.touch(slot);
      // A start from a sound's first frame keeps its attack, and a layer that has yet to begin has its voice's fade.
      const isSharp = fadeFrames === DEFAULT_RAMP && (position <= 0 || !transport.hasBegun(slot));
      transport.swell(slot, offset, isSharp ? 0 : fadeFrames);
      transport.delay[slot] = 0;
      transport.fire(slot, offset);
      voices.wake(slot);
    }
  }

  /** Fades it out from now on. */
  cut(fadeFrames: number): void {
    for (let i = 0; i < this.#stems.length; i++) {
      const stem = this.#stems[i];
      if (!this.#sounds(stem)) continue;
      this.#voices.idle.catchUp(stem.slot);
      this.#voices.transport.ebb(stem.slot, this.#time.offset, fadeFrames);
    }
  }

  /**
   * A glide of pitch, or a joint, leaves a stem a frame or so from where the score has it. This trims its speed until it
   * is back. Returns whether any is still out of step.
   */
  trim(): boolean {
    const { playheads, director, idle } = this.#voices;
    const { blockStart, pitch } = this.#time;
    let isAdrift = false;
    for (let i = 0; i < this.#stems.length; i++) {
      const stem = this.#stems[i];
      const { slot, ratio } = stem;
      if (!this.#sounds(stem)) continue;
      idle.catchUp(slot);
      const behind = (blockStart - this.#zero) * ratio - playheads.frame[slot] - playheads.fraction[slot];
      const trim = Math.max(-MOST_TRIM, Math.min(MOST_TRIM, behind / (TRIM_BLOCKS * FRAMES * ratio * pitch)));
      const isInStep = Math.abs(behind) < IN_STEP;
      // Not while it still joins the stem before it.
      const factor = isInStep || playheads.frame[slot] < FRAMES ? 1 : 1 + trim;
      if (factor !== director.cueFactors[2 * slot + 1]) director.params.touch(slot);
      director.cueFactors[2 * slot + 1] = factor;
      isAdrift ||= !isInStep;
    }
    return isAdrift;
  }

  /** Holds each stem's curves still, except in the `rampFrames` before one of its lines. So a change is complete on the line. */
  holdCurves(rampFrames: number): void {
    const { holdsCurves, wantsCurves, stream, idle } = this.#voices;
    const { pickup, length } = this.#segment;
    const position = this.#time.blockStart - this.#zero - pickup;
    for (let i = 0; i < this.#stems.length; i++) {
      const stem = this.#stems[i];
      const { slot, grid } = stem;
      if (grid === 0 || !this.#voices.has(stem)) continue;
      const line = grid * Math.ceil(position / grid);
      const isOpen = line < length - 1 && line - position <= rampFrames * this.#time.pitch;
      // The block in which it is fired is the last in which it follows freely.
      holdsCurves[slot] = this.#sounds(stem) && !isOpen ? 1 : 0;
      if (!this.isFired) continue;
      if (wantsCurves[slot]) idle.catchUp(slot);
      stream[slot]?.keep(slot, wantsCurves[slot] === 1);
      wantsCurves[slot] = 0;
    }
  }

  /** A stem whose curves have silenced it is virtual. Call it when they have been applied. */
  followVolumes(): void {
    const { values } = this.#voices.director.params;
    for (let i = 0; i < this.#stems.length; i++) {
      const stem = this.#stems[i];
      const isSilent = values[stem.slot * VoiceColumn.Count + VoiceColumn.Volume] === 0;
      if (isSilent === stem.isSilent || !this.#voices.has(stem)) continue;
      stem.isSilent = isSilent;
      this.#voices.switched(stem.slot, !isSilent);
    }
  }

  #isTailless({ frames, ratio }: Stem): boolean {
    return Math.abs(frames / ratio - this.#segment.pickup - this.#segment.length) <= JOINT_TOLERANCE;
  }

  #sounds(stem: Stem): boolean {
    return this.#voices.has(stem) && this.#voices.transport.delay[stem.slot] !== Infinity;
  }

  #place({ slot }: Stem, frame: number): void {
    const { playheads, sources } = this.#voices;
    playheads.frame[slot] = frame;
    playheads.jumped(slot);
    sources[slot]?.source.seek?.(slot);
  }
}
