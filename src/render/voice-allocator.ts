import { OUT_OF_EARSHOT, RATED_PER_BLOCK } from "../director/audibility.ts";
import { NO_STRIP } from "../director/strips.ts";
import { ROW } from "../kernels/layout.ts";
import { SlotList } from "../kernels/slot-lists.ts";
import { FIRST_VOICE_CHAIN, Resampler } from "../protocol/commands.ts";
import { MAX_CHANNELS, MAX_STREAM_VOICES } from "../protocol/limits.ts";
import { Reason } from "../protocol/reports.ts";
import type { SourceRef } from "../sources/library.ts";
import { Outcome } from "../sources/transport.ts";
import type { OverloadGovernor } from "./governor.ts";
import type { Stages } from "./stages.ts";
import type { Voices } from "./voices.ts";

// In a round every voice is rated, a share of them in each block, and then the real ones are chosen. Thousands of
// voices make it longer, and not each block dearer.
const SHORTEST_ROUND_BLOCKS = 8;
const LONGEST_ROUND_BLOCKS = 48;

/** Chooses which voices are real. The others are virtual: they keep their place in time, and are not rendered. */
export class VoiceAllocator {
  readonly #stages: Stages;
  readonly #voices: Voices;
  readonly #governor: OverloadGovernor;
  /** Where a source that can't skip ahead is read to. */
  readonly #nowhere: number;
  readonly #streamed = new SlotList();
  /** Whether any voice may have a worse resampler than it asked for. */
  #anyCheapened = false;
  #blocksLeft = 0;
  /** How many of the active voices have been rated in this round. */
  #rated = 0;

  constructor(stages: Stages, governor: OverloadGovernor) {
    this.#stages = stages;
    this.#voices = stages.voices;
    this.#governor = governor;
    this.#nowhere = stages.workspace.memory.allot(MAX_CHANNELS * ROW);
  }

  /** Call it before the voices are rendered. */
  run(): void {
    const voices = this.#voices;
    this.#admitStarting();
    this.#rateShare();
    if (this.#blocksLeft === 0 || voices.needsAllocation) this.#allocate();
    voices.needsAllocation = false;
  }

  /** Call it after the voices are rendered, when those that have just faded out have given up their strips. */
  advanceVirtual(): void {
    const voices = this.#voices;
    voices.tidy();
    const { slots, count } = voices.active;
    if (voices.realCount === count) return;
    const { strips, params, classes, soundClass } = voices.director;
    const { changed } = params;
    const { until, allUntil } = voices.idle;
    const now = this.#stages.workspace.now[0];
    const anyClassChanged = classes.anyChanged;
    if (allUntil[0] > now && !params.anyChanged && !anyClassChanged) return;
    params.anyChanged = false;
    let earliest = now + 2 ** 20;
    for (let i = 0; i < count; i++) {
      const slot = slots[i];
      if (until[slot] <= now || changed[slot] || (anyClassChanged && classes.changed[soundClass[slot]])) {
        if (strips.of[slot] !== NO_STRIP) continue;
        this.#advance(slot);
      }
      earliest = Math.min(earliest, until[slot]);
    }
    allUntil[0] = earliest;
    voices.tidy();
  }

  #admitStarting(): void {
    const voices = this.#voices;
    const { starting, director, ranker, transport } = voices;
    const allFit = voices.realCount + starting.count <= this.#governor.maxVoices;
    for (let i = 0; i < starting.count; i++) {
      const slot = starting.slots[i];
      voices.followClassPause(slot, 0);
      ranker.rate(slot, transport.isPaused(slot));
      if (!this.#stages.concurrency.admit(i)) {
        voices.cancel(slot, Reason.Refused);
        continue;
      }
      voices.activate(slot);
      voices.idle.allUntil[0] = 0;
      const fits = allFit && (voices.stream[slot] === undefined || voices.streamedCount <= MAX_STREAM_VOICES);
      if (fits && ranker.score[slot] !== OUT_OF_EARSHOT) this.#makeReal(slot);
      else director.placeVirtual(slot);
      voices.needsAllocation ||= !fits;
    }
    starting.count = 0;
  }

  #rateShare(): void {
    const { active, ranker, transport, director, idle } = this.#voices;
    const { strips, placements } = director;
    if (this.#blocksLeft === 0) {
      const needed = Math.ceil(active.count / RATED_PER_BLOCK);
      this.#blocksLeft = Math.max(SHORTEST_ROUND_BLOCKS, Math.min(LONGEST_ROUND_BLOCKS, needed)) | 0;
      this.#rated = 0;
    }
    const end = (this.#rated + Math.ceil((active.count - this.#rated) / this.#blocksLeft--)) | 0;
    for (; this.#rated < end && this.#rated < active.count; this.#rated++) {
      const slot = active.slots[this.#rated];
      ranker.rate(slot, transport.isPaused(slot));
      if (strips.of[slot] !== NO_STRIP || !placements.mayShift(slot)) continue;
      idle.catchUp(slot);
      director.placeVirtual(slot);
    }
  }

  #allocate(): void {
    const { active, ranker, director } = this.#voices;
    const { slots, count } = active;
    const { isReal } = director.strips;
    if (this.#voices.streamedCount > MAX_STREAM_VOICES) this.#limitStreams();
    ranker.findCut(slots, count, this.#governor.maxVoices);
    for (let i = 0; i < count; i++) {
      const slot = slots[i];
      const makesIt = ranker.makesCut(slot);
      if (makesIt && !isReal[slot]) this.#makeReal(slot);
      else if (!makesIt && isReal[slot]) {
        isReal[slot] = 0;
        this.#voices.realCount--;
      }
    }
    if (this.#anyCheapened || this.#governor.quality.sinc < 1) this.#chooseResamplers();
  }

  /** Under overload, the least audible voices get cheaper ones. */
  #chooseResamplers(): void {
    const { active, ranker, playheads, realCount } = this.#voices;
    const { slots, count } = active;
    const { resampler, usedResampler } = playheads;
    const { quality } = this.#governor;
    this.#anyCheapened = quality.sinc < 1;
    for (let i = 0; i < count; i++) usedResampler[slots[i]] = resampler[slots[i]];
    for (let worse: number = Resampler.Cubic; this.#anyCheapened && worse >= Resampler.Linear; worse--) {
      const share = worse === Resampler.Cubic ? quality.sinc : quality.cubic;
      if (share === 1) continue;
      ranker.findCut(slots, count, Math.ceil(share * realCount) | 0);
      for (let i = 0; i < count; i++) {
        if (!ranker.makesCut(slots[i])) usedResampler[slots[i]] = Math.min(worse, resampler[slots[i]]);
      }
    }
  }

  /** Streamed voices that are not among the best of their kind are out of the running until they are next rated. */
  #limitStreams(): void {
    const { active, stream, ranker } = this.#voices;
    const streamed = this.#streamed;
    streamed.count = 0;
    for (let i = 0; i < active.count; i++) if (stream[active.slots[i]]) streamed.add(active.slots[i]);
    const { slots, count } = streamed;
    ranker.findCut(slots, count, MAX_STREAM_VOICES);
    for (let i = 0; i < count; i++) if (!ranker.makesCut(slots[i])) ranker.score[slots[i]] = OUT_OF_EARSHOT;
  }

  #makeReal(slot: number): void {
    const voices = this.#voices;
    const { strips } = voices.director;
    if (strips.of[slot] === NO_STRIP) {
      if (!strips.assign(slot)) return;
      voices.idle.catchUp(slot);
      voices.stream[slot]?.wake(slot, voices.transport.delay[slot] === 0);
      voices.transport.comeBack(slot);
    }
    strips.isReal[slot] = 1;
    voices.realCount++;
  }

  /** A virtual voice's meters fall to nothing, and don't freeze. */
  #feedSilence(slot: number): void {
    const { taps, workspace, director } = this.#stages;
    workspace.kernels.clear(this.#nowhere, director.width[slot] * ROW);
    taps.feed(FIRST_VOICE_CHAIN + slot, this.#nowhere, director.width[slot]);
  }

  #advance(slot: number): void {
    const voices = this.#voices;
    const { transport, idle } = voices;
    const { taps } = this.#stages;
    const { source } = voices.sources[slot] as SourceRef;
    const isMetered = taps.any && taps.listenTo(FIRST_VOICE_CHAIN + slot);
    if (isMetered) this.#feedSilence(slot);
    idle.catchUp(slot);
    voices.director.updateVirtual(slot);
    voices.stream[slot]?.rest(slot);
    if (transport.skip(slot, source, this.#nowhere) === Outcome.Last) {
      voices.end(slot);
      voices.release(slot);
    } else if (source.canIdle?.(slot) && !isMetered && transport.isSettled(slot)) {
      idle.park(slot, transport.isPaused(slot));
    } else if (this.#stages.library.playheads.isDry[slot]) {
      voices.ranker.isResting[slot] = 1;
      if (!isMetered && transport.isSettled(slot)) idle.park(slot, true);
    }
  }
}
