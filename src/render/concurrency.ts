import { RATED_PER_BLOCK } from "../director/audibility.ts";
import { FRAMES } from "../kernels/layout.ts";
import { SlotHeap, SlotRings } from "../kernels/slot-lists.ts";
import type { Workspace } from "../kernels/workspace.ts";
import { DEFAULT_RAMP, GroupRule, NONE } from "../protocol/commands.ts";
import { MAX_GROUPS, MAX_VOICE_SLOTS } from "../protocol/limits.ts";
import { Reason, Report } from "../protocol/reports.ts";
import { PausedBy } from "../sources/transport.ts";
import { VoiceState, type Voices } from "./voices.ts";

const HELD_HASH_BITS = 12;

/**
 * Decides whether a starting voice may play, and which voice goes in its place. In a group, virtual and paused voices
 * count, and stopping ones don't. No start looks at all voices, so a burst of them costs little more than their number.
 */
export class Concurrency {
  readonly #voices: Voices;
  readonly #workspace: Workspace;
  // By group.
  readonly #limit = new Int32Array(MAX_GROUPS);
  readonly #rule = new Uint8Array(MAX_GROUPS);
  readonly #fadeFrames = new Int32Array(MAX_GROUPS).fill(DEFAULT_RAMP);
  /** The weakest comes first. One layer of a cue stands for all. */
  readonly #members: (SlotHeap | undefined)[] = Array.from({ length: MAX_GROUPS });
  /** The frame from which the members' ratings are too old to go by. */
  readonly #staleFrom = new Float64Array(MAX_GROUPS);
  // By slot, for a member.
  readonly #place = new Int32Array(MAX_VOICE_SLOTS).fill(NONE);
  readonly #isOutOfEarshot = new Uint8Array(MAX_VOICE_SLOTS);
  /** What its group's rule goes by. The lowest is stolen first. */
  readonly #strength = new Float64Array(MAX_VOICE_SLOTS);
  readonly #arrival = new Float64Array(MAX_VOICE_SLOTS);
  #arrivals = 0;
  readonly #layers = new SlotRings();
  /** One-shots that were played during their class's pause, by a hash of what they play. */
  readonly #held = new SlotRings(1 << HELD_HASH_BITS);
  /** The last family that asked, and the answer. */
  #lastFamily = 0;
  #lastAdmitted = true;

  constructor(workspace: Workspace, voices: Voices) {
    this.#voices = voices;
    this.#workspace = workspace;
    voices.onLeave = (slot) => this.#leave(slot);
  }

  define(group: number, limit: number, rule: number, fadeFrames: number): void {
    this.#limit[group] = limit;
    this.#rule[group] = rule;
    this.#fadeFrames[group] = fadeFrames;
    this.#members[group] ??= new SlotHeap(this.#place, this.#isWeaker);
    const members = this.#members[group];
    this.#staleFrom[group] = 0;
    // A limit that has been lowered holds at once.
    if (members.count > limit) this.#rateAll(members);
    while (members.count > limit) this.#steal(members.slots[0], NONE, 0);
  }

  remove(id: number): void {
    const { group } = this.#voices;
    this.#members[id] = undefined;
    for (let slot = group.indexOf(id); slot >= 0; slot = group.indexOf(id, slot + 1)) {
      group[slot] = this.#place[slot] = NONE;
    }
  }

  /** Returns whether the starting voice at `index` may play. It may steal another's place. */
  admit(index: number): boolean {
    const { group, family, state, starting, transport } = this.#voices;
    const slot = starting.slots[index];
    // A cue's layers start one after another, and the first asks for all.
    if (family[slot] === 0 || family[slot] !== this.#lastFamily) {
      this.#lastFamily = family[slot];
      this.#lastAdmitted = group[slot] === NONE || state[slot] !== VoiceState.Playing || this.#join(index);
    }
    if (this.#lastAdmitted && transport.isPausedBy(slot, PausedBy.Class)) this.#hold(slot);
    return this.#lastAdmitted;
  }

  #join(index: number): boolean {
    const voices = this.#voices;
    const { family, state, starting } = voices;
    const slot = starting.slots[index];
    const group = voices.group[slot];
    const members = this.#members[group] as SlotHeap;
    for (let i = index + 1; family[slot] > 0 && i < starting.count && family[starting.slots[i]] === family[slot]; i++) {
      if (state[starting.slots[i]] === VoiceState.Playing) this.#layers.add(starting.slots[i], slot);
    }
    this.#arrival[slot] = this.#arrivals++;
    this.#rate(slot);
    // A member that it crossfades from is leaving anyway.
    if (members.count >= this.#limit[group] && !voices.replacesOneOfItsGroup(slot)) {
      if (this.#workspace.now[0] >= this.#staleFrom[group]) {
        this.#rateAll(members);
        this.#staleFrom[group] = this.#workspace.now[0] + FRAMES * Math.ceil(members.count / RATED_PER_BLOCK);
      }
      const weakest = members.slots[0];
      const refuses = this.#rule[group] === GroupRule.Refuse;
      if (refuses ? this.#isOutOfEarshot[weakest] <= this.#isOutOfEarshot[slot] : this.#isWeaker(slot, weakest))
        return false;
      this.#steal(weakest, slot, voices.transport.leadOf(slot));
    }
    members.add(slot);
    return true;
  }

  #leave(slot: number): void {
    const heir = this.#layers.next[slot];
    this.#layers.remove(slot);
    this.#held.remove(slot);
    if (this.#place[slot] === NONE) return;
    const members = this.#members[this.#voices.group[slot]] as SlotHeap;
    members.remove(slot);
    if (heir === slot) return;
    this.#isOutOfEarshot[heir] = this.#isOutOfEarshot[slot];
    this.#strength[heir] = this.#strength[slot];
    this.#arrival[heir] = this.#arrival[slot];
    members.add(heir);
  }

  #rateAll(members: SlotHeap): void {
    for (let i = 0; i < members.count; i++) this.#rate(members.slots[i]);
    members.reorder();
  }

  /** A cue is as loud as its loudest layer. */
  #rate(member: number): void {
    const { ranker, transport, group } = this.#voices;
    const rule = this.#rule[group[member]];
    let loudness = 0;
    let layer = member;
    this.#isOutOfEarshot[member] = 1;
    do {
      ranker.rate(layer, transport.isPaused(layer));
      loudness = Math.max(loudness, ranker.loudness[layer]);
      this.#isOutOfEarshot[member] &= ranker.isOutOfEarshot[layer];
      layer = this.#layers.next[layer];
    } while (layer !== member);
    if (rule === GroupRule.Quietest) this.#strength[member] = loudness;
    else if (rule === GroupRule.Farthest) this.#strength[member] = -ranker.distance[member];
    else this.#strength[member] = rule === GroupRule.LowestPriority ? ranker.priority[member] : 0;
  }

  /** Whatever the rule, a voice that can't be heard takes nothing from one that can. Of equals the oldest is weaker. */
  readonly #isWeaker = (slot: number, other: number): boolean => {
    if (this.#isOutOfEarshot[slot] !== this.#isOutOfEarshot[other]) return this.#isOutOfEarshot[slot] === 1;
    if (this.#strength[slot] !== this.#strength[other]) return this.#strength[slot] < this.#strength[other];
    return this.#arrival[slot] < this.#arrival[other];
  };

  #steal(loser: number, by: number, offset: number): void {
    const voices = this.#voices;
    const { next } = this.#layers;
    const fadeFrames = voices.transport.hasBegun(loser) ? this.#fadeFrames[voices.group[loser]] : DEFAULT_RAMP;
    for (let layer = NONE; layer !== loser; ) {
      layer = next[loser];
      const report = Report.Stolen.add(this.#workspace.reports);
      report.slot = layer;
      report.by = by;
      voices.stop(layer, offset, fadeFrames, false, Reason.Stolen);
    }
  }

  /** Of the one-shots of a sound or a cue that are played during a class's pause, only the last waits for its end. */
  #hold(slot: number): void {
    const voices = this.#voices;
    const { isOneShot, origin, transport, family, state, ranker } = voices;
    const { soundClass } = voices.director;
    if (!isOneShot[slot]) return;
    // Each sprite of a sound counts by itself, but a cue is one whatever it draws.
    const { first } = voices.playheads;
    const isCue = origin[slot] < 0;
    const key = Math.imul(origin[slot], 0x2c1b3c6d) ^ soundClass[slot] ^ (isCue ? 0 : first[slot]);
    const head = MAX_VOICE_SLOTS + (Math.imul(key, 0x9e3779b1) >>> (32 - HELD_HASH_BITS));
    const held = this.#held;
    ranker.rate(slot, true);
    for (let other = held.next[head], next = held.next[other]; other !== head; other = next, next = held.next[other]) {
      const isSame = origin[other] === origin[slot] && (isCue || first[other] === first[slot]);
      const isTwin = isSame && soundClass[other] === soundClass[slot];
      const isLayer = family[other] > 0 && family[other] === family[slot];
      if (!isTwin || isLayer || ranker.isOutOfEarshot[slot] > ranker.isOutOfEarshot[other]) continue;
      held.remove(other);
      const waits = !transport.hasBegun(other) && !transport.isPausedBy(other, PausedBy.Game);
      if (waits) voices.stop(other, 0, 0, false, Reason.Refused);
    }
    if (state[slot] === VoiceState.Playing) held.add(slot, head);
  }
}
