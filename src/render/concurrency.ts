import { DEFAULT_RAMP, GroupRule, NONE } from "../protocol/commands.ts";
import { Reason } from "../protocol/events.ts";
import { MAX_GROUPS } from "../protocol/limits.ts";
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

  constructor(voices: Voices) {
    this.#voices = voices;
  }

  define(group: number, limit: number, rule: number, fadeFrames: number): void {
    this.#limit[group] = limit;
    this.#rule[group] = rule;
    this.#fadeFrames[group] = fadeFrames;
  }

  dissolve(id: number): void {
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

  /** Who has to go for `newcomer` to play: nobody, a member, or the newcomer itself. Of equals, the oldest goes. */
  #findLoser(newcomer: number): number {
    const { active, group, state } = this.#voices;
    const rule = this.#rule[group[newcomer]];
    let members = 0;
    let loser: number = NONE;
    for (let i = 0; i < active.count; i++) {
      const slot = active.slots[i];
      if (group[slot] !== group[newcomer] || state[slot] !== VoiceState.Playing) continue;
      members++;
      i = this.#rateFamily(active, i);
      if (loser === NONE || this.#isWeaker(rule, slot, loser)) loser = slot;
    }
    if (members < this.#limit[group[newcomer]]) return NONE;
    return rule === GroupRule.Refuse || this.#isWeaker(rule, newcomer, loser) ? newcomer : loser;
  }

  /** Rates a voice as loud as the loudest of the layers that follow it in a list, and returns the index of the last. */
  #rateFamily({ slots, count }: SlotList, first: number): number {
    const { family, ranking, transport } = this.#voices;
    const head = slots[first];
    let last = first;
    ranking.rate(head, transport.isPaused(head));
    while (family[head] > 0 && last + 1 < count && family[slots[last + 1]] === family[head]) {
      const layer = slots[++last];
      ranking.rate(layer, transport.isPaused(layer));
      ranking.loudness[head] = Math.max(ranking.loudness[head], ranking.loudness[layer]);
    }
    return last;
  }

  #isWeaker(rule: number, slot: number, other: number): boolean {
    const { loudness, distance, priority } = this.#voices.ranking;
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
      if (goesToo) voices.stop(slot, offset, fadeFrames, 0, Reason.Stolen);
    }
  }
}
