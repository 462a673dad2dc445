import type { Governor } from "../director/governor.ts";
import { OUT_OF_EARSHOT } from "../director/ranking.ts";
import { NO_SEAT } from "../director/tracks.ts";
import { ROW } from "../kernels/layout.ts";
import { FIRST_VOICE_CHAIN } from "../protocol/commands.ts";
import { Reason } from "../protocol/events.ts";
import { MAX_CHANNELS } from "../protocol/limits.ts";
import type { Holding } from "../sources/library.ts";
import { Outcome, PausedBy } from "../sources/transport.ts";
import type { Stages } from "./stages.ts";
import type { Voices } from "./voices.ts";

// In a round every voice is rated, a share of them in each block, and then the real ones are chosen. Thousands of
// voices make it longer, and not each block dearer.
const SHORTEST_ROUND_BLOCKS = 8;
const LONGEST_ROUND_BLOCKS = 48;
const RATED_PER_BLOCK = 192;

/** Chooses which voices are real. The others are virtual: they keep their place in time, and are not rendered. */
export class Casting {
  readonly #stages: Stages;
  readonly #voices: Voices;
  readonly #governor: Governor;
  /** Where a source that can't skip ahead is read to. */
  readonly #nowhere: number;
  #blocksLeft = 0;
  /** How many of the active voices have been rated in this round. */
  #rated = 0;

  constructor(stages: Stages, governor: Governor) {
    this.#stages = stages;
    this.#voices = stages.voices;
    this.#governor = governor;
    this.#nowhere = stages.workspace.memory.allot(MAX_CHANNELS * ROW);
  }

  /** Call it before the voices are rendered. */
  run(): void {
    const voices = this.#voices;
    const governor = this.#governor;
    if (governor.watch(voices.realCount)) {
      this.#stages.library.playheads.bestResampler = governor.resampler;
      voices.needsCasting = true;
    }
    this.#admitStarting();
    this.#rateShare();
    if (this.#blocksLeft === 0 || voices.needsCasting) this.#cast();
    voices.needsCasting = false;
  }

  /** Call it after the voices are rendered, when those that have just faded out have given up their seats. */
  advanceVirtual(): void {
    const voices = this.#voices;
    voices.tidy();
    const { slots, count } = voices.active;
    if (voices.realCount === count) return;
    const { seats, params, classes, soundClass } = voices.director;
    const { changed } = params;
    const { until, allUntil } = voices.dozing;
    const now = this.#stages.clock[0];
    const anyClassChanged = classes.anyChanged;
    if (allUntil[0] > now && !params.anyChanged && !anyClassChanged) return;
    params.anyChanged = false;
    let earliest = now + 2 ** 20;
    for (let i = 0; i < count; i++) {
      const slot = slots[i];
      if (until[slot] <= now || changed[slot] || (anyClassChanged && classes.changed[soundClass[slot]])) {
        if (seats.of[slot] !== NO_SEAT) continue;
        this.#advance(slot);
      }
      earliest = Math.min(earliest, until[slot]);
    }
    allUntil[0] = earliest;
    voices.tidy();
  }

  #admitStarting(): void {
    const voices = this.#voices;
    const { starting, director, ranking, transport } = voices;
    const allFit = voices.realCount + starting.count <= this.#governor.maxVoices;
    for (let i = 0; i < starting.count; i++) {
      const slot = starting.slots[i];
      transport.pause(slot, 0, PausedBy.Class, director.classes.paused[director.soundClass[slot]] === 1);
      ranking.rate(slot, transport.isPaused(slot));
      if (!this.#stages.concurrency.admit(i)) {
        voices.cancel(slot, Reason.Refused);
        continue;
      }
      voices.activate(slot);
      voices.dozing.allUntil[0] = 0;
      if (allFit && ranking.score[slot] !== OUT_OF_EARSHOT) this.#makeReal(slot);
      else director.placeVirtual(slot);
    }
    if (!allFit && starting.count > 0) voices.needsCasting = true;
    starting.count = 0;
  }

  #rateShare(): void {
    const { active, ranking, transport, director, dozing } = this.#voices;
    const { seats, placements } = director;
    if (this.#blocksLeft === 0) {
      const needed = Math.ceil(active.count / RATED_PER_BLOCK);
      this.#blocksLeft = Math.max(SHORTEST_ROUND_BLOCKS, Math.min(LONGEST_ROUND_BLOCKS, needed)) | 0;
      this.#rated = 0;
    }
    const end = (this.#rated + Math.ceil((active.count - this.#rated) / this.#blocksLeft--)) | 0;
    for (; this.#rated < end && this.#rated < active.count; this.#rated++) {
      const slot = active.slots[this.#rated];
      ranking.rate(slot, transport.isPaused(slot));
      if (seats.of[slot] !== NO_SEAT || !placements.mayShift(slot)) continue;
      dozing.wake(slot);
      director.placeVirtual(slot);
    }
  }

  #cast(): void {
    const { active, ranking, director } = this.#voices;
    const { slots, count } = active;
    const { score, cut } = ranking;
    const { isReal } = director.seats;
    let ties = ranking.findCut(slots, count, this.#governor.maxVoices);
    for (let i = 0; i < count; i++) {
      const slot = slots[i];
      const makesIt = score[slot] > cut[0] || (score[slot] === cut[0] && ties-- > 0);
      if (makesIt && !isReal[slot]) this.#makeReal(slot);
      else if (!makesIt && isReal[slot]) {
        isReal[slot] = 0;
        this.#voices.realCount--;
      }
    }
  }

  #makeReal(slot: number): void {
    const voices = this.#voices;
    const { seats } = voices.director;
    if (seats.of[slot] === NO_SEAT) {
      if (!seats.seat(slot)) return;
      voices.dozing.wake(slot);
      voices.transport.comeBack(slot);
    }
    seats.isReal[slot] = 1;
    voices.realCount++;
  }

  /** A virtual voice's meters fall to nothing, and don't freeze. */
  #feedSilence(slot: number): void {
    const { taps, workspace, clock, director } = this.#stages;
    workspace.kernels.clear(this.#nowhere, director.width[slot] * ROW);
    taps.feed(FIRST_VOICE_CHAIN + slot, this.#nowhere, director.width[slot], clock);
  }

  #advance(slot: number): void {
    const voices = this.#voices;
    const { transport, dozing } = voices;
    const { taps } = this.#stages;
    const { source, clip } = voices.holdings[slot] as Holding;
    const isMetered = taps.any && taps.listenTo(FIRST_VOICE_CHAIN + slot);
    if (isMetered) this.#feedSilence(slot);
    dozing.wake(slot);
    voices.director.updateVirtual(slot);
    if (transport.skip(slot, source, this.#nowhere) === Outcome.Last) {
      voices.end(slot);
      voices.release(slot);
    } else if (source === clip && clip.filled && !isMetered && transport.isSettled(slot)) {
      dozing.doze(slot, transport.isPaused(slot));
    } else if (this.#stages.library.playheads.isDry[slot]) {
      voices.ranking.isResting[slot] = 1;
      if (!isMetered && transport.isSettled(slot)) dozing.doze(slot, true);
    }
  }
}
