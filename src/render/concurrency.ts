import { DEFAULT_RAMP, GroupRule, NONE } from "../protocol/commands.ts";
import { MAX_GROUPS } from "../protocol/limits.ts";
import { Reason } from "../protocol/reports.ts";
import { type SlotList, VoiceState, type Voices } from "./voices.ts";

/** Limits how many voices of a group play at once. Virtual and paused voices count, and stopping ones don't. */
export class Concurrency {
  readonly #voices: Voices;
  // By group.
  readonly #limit = new Int32Array(MAX_GROUPS);
  readonly #rule = new Uint8Array(MAX_GROUPS);
  readonly #fadeFrames = new Int32Array(MAX_GROUPS).fill(DEFAULT_RAMP);
  /** The last family that asked, and the answer. */
  #lastFamily = 0;
  #lastAdmitted = true;
  /** How many members `#findWeakest` counted. */
  #members = 0;

  constructor(voices: Voices) {
    this.#voices = voices;
  }

  define(group: number, limit: number, rule: number, fadeFrames: number): void {
    this.#limit[group] = limit;
    this.#rule[group] = rule;
    this.#fadeFrames[group] = fadeFrames;
    // A limit that has been lowered holds at once.
    for (
      let weakest = this.#findWeakest(group, NONE);
      this.#members > limit;
      weakest = this.#findWeakest(group, NONE)
    ) {
      this.#steal(weakest, 0);
    }
  }

  remove(id: number): void {
    const { group } = this.#voices;
    for (let slot = group.indexOf(id); slot >= 0; slot = group.indexOf(id, slot + 1)) group[slot] = NONE;
  }

  /** Returns whether the starting voice at `index` may play. It may steal another's place. */
  admit(index: number): boolean {
    const { group, family, state, starting } = this.#voices;
    const slot = starting.slots[index];
    // A cue's layers start one after another, and the first asks for all.
    if (family[slot] > 0 && family[slot] === this.#lastFamily) return this.#lastAdmitted;
    const limited = group[slot] !== NONE && state[slot] === VoiceState.Playing;
    if (limited) this.#rateFamily(starting, index);
    const loser = limited ? this.#findLoser(slot) : NONE;
    if (loser !== NONE && loser !== slot) this.#steal(loser, this.#voices.transport.leadOf(slot));
    this.#lastFamily = family[slot];
    this.#lastAdmitted = loser !== slot;
    return this.#lastAdmitted;
  }

  /** Who has to go for `newcomer` to play: nobody, a member, or the newcomer itself. */
  #findLoser(newcomer: number): number {
    const group = this.#voices.group[newcomer];
    const { isOutOfEarshot } = this.#voices.ranker;
    const rule = this.#rule[group];
    const weakest = this.#findWeakest(group, newcomer);
    if (this.#members < this.#limit[group]) return NONE;
    const isRefused = rule === GroupRule.Refuse && isOutOfEarshot[weakest] <= isOutOfEarshot[newcomer];
    return isRefused || this.#isWeaker(rule, newcomer, weakest) ? newcomer : weakest;
  }

  /** Of equals it is the oldest. A voice that `newcomer` crossfades from is leaving anyway, and does not count. */
  #findWeakest(id: number, newcomer: number): number {
    const voices = this.#voices;
    const { active, group, state } = voices;
    let weakest: number = NONE;
    this.#members = 0;
    for (let i = 0; i < active.count; i++) {
      const slot = active.slots[i];
      if (group[slot] !== id || state[slot] !== VoiceState.Playing) continue;
      if (newcomer !== NONE && voices.replaces(newcomer, slot)) continue;
      this.#members++;
      i = this.#rateFamily(active, i);
      if (weakest === NONE || this.#isWeaker(this.#rule[id], slot, weakest)) weakest = slot;
    }
    return weakest;
  }

  /** Rates a voice as loud as the loudest of the layers that follow it in a list, and returns the index of the last. */
  #rateFamily({ slots, count }: SlotList, first: number): number {
    const { family, ranker, transport } = this.#voices;
    const head = slots[first];
    let last = first;
    ranker.rate(head, transport.isPaused(head));
    while (family[head] > 0 && last + 1 < count && family[slots[last + 1]] === family[head]) {
      const layer = slots[++last];
      ranker.rate(layer, transport.isPaused(layer));
      ranker.loudness[head] = Math.max(ranker.loudness[head], ranker.loudness[layer]);
      ranker.isOutOfEarshot[head] &= ranker.isOutOfEarshot[layer];
    }
    return last;
  }

  #isWeaker(rule: number, slot: number, other: number): boolean {
    const { loudness, distance, priority, isOutOfEarshot } = this.#voices.ranker;
    // Whatever the rule, a voice that can't be heard takes nothing from one that can.
    if (isOutOfEarshot[slot] !== isOutOfEarshot[other]) return isOutOfEarshot[slot] === 1;
    if (rule === GroupRule.Quietest) return loudness[slot] < loudness[other];
    if (rule === GroupRule.Farthest) return distance[slot] > distance[other];
    return rule === GroupRule.LowestPriority && priority[slot] < priority[other];
  }

  #steal(loser: number, offset: number): void {
    const voices = this.#voices;
    const { active, family } = voices;
    const fadeFrames = voices.transport.hasBegun(loser) ? this.#fadeFrames[voices.group[loser]] : DEFAULT_RAMP;
    for (let i = 0; i < active.count; i++) {
      const slot = active.slots[i];
      const goesToo = slot === loser || (family[loser] > 0 && family[slot] === family[loser]);
      if (goesToo) voices.stop(slot, offset, fadeFrames, false, Reason.Stolen);
    }
  }
}
