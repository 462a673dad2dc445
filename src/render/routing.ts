// Where each voice's sound goes: its submix, and its sends.
import { Curve } from "../dsp/tween-curves.ts";
import { TweenTable } from "../dsp/tween-table.ts";
import { FRAMES, RAMP_WORDS } from "../kernels/layout.ts";
import type { Workspace } from "../kernels/workspace.ts";
import { NONE } from "../protocol/commands.ts";
import { MAX_SENDS, MAX_VOICE_SLOTS } from "../protocol/limits.ts";
import { Table } from "../protocol/params.ts";
import type { Bus } from "../sources/bus.ts";

const TO_BUS = -2;
/** For `Sends.step`. */
export const UNSCALED = Float64Array.of(1);

function replaceAll(ids: Int32Array, id: number, heir: number): void {
  for (let index = ids.indexOf(id); index >= 0; index = ids.indexOf(id, index + 1)) ids[index] = heir;
}

/** Each voice's submix, or `NONE` for one that is heard through its sends alone. A move to another is a crossfade. */
export class VoiceOutputs {
  // By slot.
  readonly submix = new Int32Array(MAX_VOICE_SLOTS);
  /** Whether `step` has work to do. */
  readonly isMoving = new Uint8Array(MAX_VOICE_SLOTS);
  /** The submix that it is fading into, and the one that it was last told to go to. */
  readonly incoming = new Int32Array(MAX_VOICE_SLOTS);
  readonly #wanted = new Int32Array(MAX_VOICE_SLOTS);
  readonly #movedBlocks = new Uint8Array(MAX_VOICE_SLOTS);
  readonly #rampBlocks: number;
  /** In kernel memory: for each block of a move, the ramp out and then the ramp in. */
  readonly #ramps: number;

  constructor({ memory, rampBlocks }: Workspace) {
    this.#rampBlocks = rampBlocks;
    this.#ramps = memory.allot(2 * RAMP_WORDS * rampBlocks);
    for (let block = 0; block < rampBlocks; block++) {
      const [from, to] = [block / rampBlocks, (block + 1) / rampBlocks];
      memory.floats.set([1 - from, 1 - to, from, to], this.#ramps + 2 * RAMP_WORDS * block);
    }
  }

  move(slot: number, submix: number, isHeard: boolean): void {
    this.#wanted[slot] = submix;
    this.isMoving[slot] = isHeard ? 1 : 0;
    if (isHeard) return;
    this.submix[slot] = this.incoming[slot] = submix;
    this.#movedBlocks[slot] = 0;
  }

  /** Returns the address of this block's ramp out of `submix`, which the ramp into `incoming` follows, or `NONE` once it has arrived. */
  step(slot: number): number {
    if (this.#movedBlocks[slot] === this.#rampBlocks) {
      this.submix[slot] = this.incoming[slot];
      this.#movedBlocks[slot] = 0;
    }
    if (this.#movedBlocks[slot] === 0) {
      this.incoming[slot] = this.#wanted[slot];
      this.isMoving[slot] = this.incoming[slot] === this.submix[slot] ? 0 : 1;
    }
    return this.isMoving[slot] ? this.#ramps + 2 * RAMP_WORDS * this.#movedBlocks[slot]++ : NONE;
  }

  submixGone(id: number, parent: number): void {
    for (const ids of [this.submix, this.incoming, this.#wanted]) replaceAll(ids, id, parent);
  }
}

/** Every send. Those of a voice are a linked list, and last until it or their target goes. The graph keeps those of submixes. */
export class Sends {
  readonly params = new TweenTable(MAX_SENDS, 1);
  /** By slot. */
  readonly first = new Int32Array(MAX_VOICE_SLOTS).fill(NONE);
  // By send.
  readonly next = new Int32Array(MAX_SENDS);
  /** A submix, `TO_BUS`, or `NONE` for a send that is not in use. */
  readonly target = new Int32Array(MAX_SENDS).fill(NONE);
  /** Whether the voice's attenuation sets its volume. */
  readonly byDistance = new Uint8Array(MAX_SENDS);
  readonly bus: (Bus | undefined)[] = Array.from({ length: MAX_SENDS });
  /** Whether it leaves for its bus before the voice's effects, filters, volume and attenuation. */
  readonly pre = new Uint8Array(MAX_SENDS);
  /** Whether it closes a loop of buses, and so arrives a block late. It stays so, as a change of delay would click. */
  readonly late = new Uint8Array(MAX_SENDS);
  readonly #slot = new Int32Array(MAX_SENDS);
  /** The bus that its voice plays, if that feeds its own without delay. */
  readonly #linkedFrom: (Bus | undefined)[] = Array.from({ length: MAX_SENDS });
  /** How many blocks' worth of its level muting has taken. */
  readonly #mutedBlocks = new Uint8Array(MAX_SENDS);
  readonly #workspace: Workspace;
  readonly #ramps: number;
  readonly #voiceIsHeard: Uint8Array;
  readonly #preSends: Uint16Array;

  /** Both arrays are by slot. It keeps the count in `preSends`. */
  constructor(workspace: Workspace, voiceIsHeard: Uint8Array, preSends: Uint16Array) {
    this.#workspace = workspace;
    this.#voiceIsHeard = voiceIsHeard;
    this.#preSends = preSends;
    this.#ramps = workspace.memory.allot(MAX_SENDS * RAMP_WORDS);
  }

  /** It starts silent. If the voice is sounding, its first volume is ramped to. */
  add(send: number, slot: number, submix: number, byDistance: boolean): void {
    this.open(send, submix, this.#voiceIsHeard[slot] === 1);
    this.byDistance[send] = byDistance ? 1 : 0;
    this.next[send] = this.first[slot];
    this.first[slot] = send;
    this.#slot[send] = slot;
  }

  /** Makes a send that is in no voice's list. */
  open(send: number, submix: number, isHeard: boolean): void {
    this.target[send] = submix;
    this.#slot[send] = NONE;
    this.params.values[send] = this.pre[send] = this.#mutedBlocks[send] = 0;
    this.params.heard[send] = isHeard ? 1 : 0;
    this.#workspace.memory.floats[this.#ramps + send * RAMP_WORDS + 1] = 0;
  }

  /** `from` is the bus that the voice plays, if any. */
  addToBus(send: number, slot: number, bus: Bus, from: Bus | undefined, pre: boolean): void {
    this.add(send, slot, TO_BUS, false);
    this.bus[send] = bus;
    this.pre[send] = pre ? 1 : 0;
    this.#preSends[slot] += this.pre[send];
    this.late[send] = from && !from.linkTo(bus) ? 1 : 0;
    this.#linkedFrom[send] = this.late[send] ? undefined : from;
  }

  /** Writes this block's ramp, to the send's volume times `scales[index]`. Returns its address, or `NONE` if it is silent. */
  step(send: number, scales: Float64Array, index: number, isMuted: boolean): number {
    const { memory, rampBlocks } = this.#workspace;
    const { floats } = memory;
    const { values, heard } = this.params;
    const ramp = this.#ramps + send * RAMP_WORDS;
    const before = this.#mutedBlocks[send];
    // A send that is silent has no sound to fade.
    const step = !heard[send] || (isMuted && floats[ramp + 1] === 0) ? rampBlocks : 1;
    const mutedBlocks = isMuted ? Math.min(rampBlocks, before + step) : Math.max(0, before - step);
    const level = values[send] * scales[index] * (1 - mutedBlocks / rampBlocks);
    this.#mutedBlocks[send] = mutedBlocks;
    floats[ramp] = heard[send] ? floats[ramp + 1] : level;
    floats[ramp + 1] = level;
    heard[send] = 1;
    return floats[ramp] === 0 && floats[ramp + 1] === 0 ? NONE : ramp;
  }

  /** The voice has become virtual, so its sends start afresh when it comes back. */
  sleep(slot: number): void {
    for (let send = this.first[slot]; send !== NONE; send = this.next[send]) this.params.heard[send] = 0;
  }

  releaseAllOf(slot: number): void {
    while (this.first[slot] !== NONE) this.release(this.first[slot]);
  }

  fadeOut(send: number): void {
    const { params } = this;
    params.epoch[send]++;
    params.request.set([0, params.heard[send] ? this.#workspace.rampBlocks * FRAMES : 0, 0]);
    params.glide(send, 0, Curve.Linear);
  }

  fadeOutAllTo(submix: number): void {
    const { target } = this;
    for (let send = target.indexOf(submix); send >= 0; send = target.indexOf(submix, send + 1)) this.fadeOut(send);
  }

  releaseAllTo(target: number | Bus): void {
    const find = (from: number): number =>
      typeof target === "number" ? this.target.indexOf(target, from) : this.bus.indexOf(target, from);
    for (let send = find(0); send >= 0; send = find(send + 1)) this.release(send);
  }

  release(send: number): void {
    if (this.#slot[send] !== NONE) this.#unlink(send);
    this.target[send] = NONE;
    this.params.release(send);
    this.#workspace.reportReleased(Table.Send, send);
  }

  #unlink(send: number): void {
    const { first, next } = this;
    const slot = this.#slot[send];
    if (first[slot] === send) first[slot] = next[send];
    else {
      let before = first[slot];
      while (next[before] !== send) before = next[before];
      next[before] = next[send];
    }
    this.#linkedFrom[send]?.unlinkFrom(this.bus[send] as Bus);
    this.#preSends[slot] -= this.pre[send];
    this.bus[send] = this.#linkedFrom[send] = undefined;
  }
}
