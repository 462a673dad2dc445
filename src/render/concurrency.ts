import { DEFAULT_RAMP, GroupRule, NONE } from "../protocol/commands.ts";
import { Reason } from "../protocol/events.ts";
import { MAX_GROUPS } from "../protocol/limits.ts";
import { VoiceState, type Voices } from "./voices.ts";

/** Limits how many voices of a group play at once. Virtual and paused voices count, and stopping ones don't. */
export class Concurrency {
  readonly #voices: Voices;
  // By group.
  readonly #limit = new Int32Array(MAX_GROUPS);
  readonly #rule = new Uint8Array(MAX_GROUPS);
  readonly #fadeFrames = new Int32Array(MAX_GROUPS).fill(DEFAULT_RAMP);
  #refusedFamily = 0;

  constructor(voices: Voices) {
    this.#voices = voices;
  }

  define(group: number, limit: number, rule: number, fadeFrames: number): void {
    this.#limit[group] = limit;
    this.#rule[group] = rule;
    this.#fadeFrames[group] = fadeFrames;
  }

  /** Returns whether a starting voice, which has been rated, may play. It may steal another's place. */
  admit(slot: number): boolean {
    const { group, family, state } = this.#voices;
    // Only a cue's first layer is in the group, and the others start right after it.
    if (family[slot] > 0 && family[slot] === this.#refusedFamily) return false;
    if (group[slot] === NONE || state[slot] !== VoiceState.Playing) return true;
    const loser = this.#findLoser(slot);
    if (loser === slot) this.#refusedFamily = family[slot];
    else if (loser !== NONE) this.#steal(loser, this.#voices.transport.leadOf(slot));
    return loser !== slot;
  }

  /** Who has to go for `newcomer` to play: nobody, a member, or the newcomer itself. Of equals, the oldest goes. */
  #findLoser(newcomer: number): number {
    const { active, group, state, ranking, transport } = this.#voices;
    const rule = this.#rule[group[newcomer]];
    let members = 0;
    let loser: number = NONE;
    for (let i = 0; i < active.count; i++) {
      const slot = active.slots[i];
      if (group[slot] !== group[newcomer] || state[slot] !== VoiceState.Playing) continue;
      members++;
      ranking.rate(slot, transport.isPaused(slot));
      if (loser === NONE || this.#isWeaker(rule, slot, loser)) loser = slot;
    }
    if (members < this.#limit[group[newcomer]]) return NONE;
    return rule === GroupRule.Refuse || this.#isWeaker(rule, newcomer, loser) ? newcomer : loser;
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
