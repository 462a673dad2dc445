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

/** Every voice is rated once in this many blocks, a share of them in each, and then the real ones are chosen. */
const ROUND_BLOCKS = 8;

/** Chooses which voices are real. The others are virtual: they keep their place in time, and are not rendered. */
export class Casting {
  readonly #stages: Stages;
  readonly #voices: Voices;
  readonly #governor: Governor;
  /** Where a source that can't skip ahead is read to. */
  readonly #nowhere: number;
  #blockOfRound = 0;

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
    this.#blockOfRound = (this.#blockOfRound + 1) % ROUND_BLOCKS;
    if (this.#blockOfRound === 0 || voices.needsCasting) this.#cast();
    voices.needsCasting = false;
  }

  /** Call it after the voices are rendered, when those that have just faded out have given up their seats. */
  advanceVirtual(): void {
    this.#voices.tidy();
    if (this.#voices.realCount < this.#voices.active.count) this.#advanceVirtual();
    this.#voices.tidy();
  }

  #admitStarting(): void {
    const voices = this.#voices;
    const { starting, director, ranking, transport } = voices;
    const allFit = voices.realCount + starting.count <= this.#governor.maxVoices;
    for (let i = 0; i < starting.count; i++) {
      const slot = starting.slots[i];
      transport.pause(slot, 0, PausedBy.Class, director.classes.paused[director.soundClass[slot]] === 1);
      ranking.rate(slot, transport.isPaused(slot));
      if (!this.#stages.concurrency.admit(slot)) {
        voices.cancel(slot, Reason.Refused);
        continue;
      }
      voices.activate(slot);
      if (allFit && ranking.score[slot] !== OUT_OF_EARSHOT) this.#makeReal(slot);
      else director.placeVirtual(slot);
    }
    if (!allFit && starting.count > 0) voices.needsCasting = true;
    starting.count = 0;
  }

  #rateShare(): void {
    const { active, ranking, transport, director } = this.#voices;
    const { seats, placements } = director;
    for (let i = this.#blockOfRound; i < active.count; i += ROUND_BLOCKS) {
      const slot = active.slots[i];
      ranking.rate(slot, transport.isPaused(slot));
      if (seats.of[slot] === NO_SEAT && placements.mayShift(slot)) director.placeVirtual(slot);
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

  #advanceVirtual(): void {
    const voices = this.#voices;
    const { director, transport, holdings } = voices;
    const { slots, count } = voices.active;
    const { taps } = this.#stages;
    const seatOf = director.seats.of;
    for (let i = 0; i < count; i++) {
      const slot = slots[i];
      if (seatOf[slot] !== NO_SEAT) continue;
      if (taps.any && taps.listenTo(FIRST_VOICE_CHAIN + slot)) this.#feedSilence(slot);
      director.updateVirtual(slot);
      if (transport.skip(slot, (holdings[slot] as Holding).source, this.#nowhere) !== Outcome.Last) continue;
      voices.end(slot);
      voices.release(slot);
    }
  }
}
