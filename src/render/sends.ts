import { Curve, TweenTable } from "../dsp/tween-table.ts";
import { FRAMES, RAMP_WORDS } from "../kernels/layout.ts";
import type { Workspace } from "../kernels/workspace.ts";
import { NONE } from "../protocol/commands.ts";
import { MAX_SENDS, MAX_VOICE_SLOTS } from "../protocol/limits.ts";
import type { Bus } from "../sources/bus.ts";

const TO_BUS = -2;

/** Every voice's sends, as a linked list for each. A send lasts as long as its voice. */
export class Sends {
  readonly params = new TweenTable(MAX_SENDS, 1);
  /** By slot. */
  readonly first = new Int32Array(MAX_VOICE_SLOTS).fill(NONE);
  /** By send. */
  readonly next = new Int32Array(MAX_SENDS);
  /** By send: a submix, `TO_BUS`, or `NONE` once the submix has been removed or the send is not in use. */
  readonly target = new Int32Array(MAX_SENDS).fill(NONE);
  /** By send: whether the voice's attenuation sets its volume. */
  readonly byDistance = new Uint8Array(MAX_SENDS);
  // By send, for those to a bus.
  readonly bus: (Bus | undefined)[] = Array.from({ length: MAX_SENDS });
  /** Whether it leaves before the voice's effects, filters, volume and attenuation. */
  readonly pre = new Uint8Array(MAX_SENDS);
  /** Whether it closes a loop, and so arrives a block late. It stays so, as a change of delay would click. */
  readonly late = new Uint8Array(MAX_SENDS);
  readonly #workspace: Workspace;
  readonly #ramps: number;

  constructor(workspace: Workspace) {
    this.#workspace = workspace;
    this.#ramps = workspace.memory.allot(MAX_SENDS * RAMP_WORDS);
  }

  /** It starts silent. `heard` says whether the voice is sounding, so that the first volume must be ramped to. */
  add(send: number, slot: number, submix: number, heard: number): void {
    this.target[send] = submix;
    this.next[send] = this.first[slot];
    this.first[slot] = send;
    this.params.values[send] = 0;
    this.params.heard[send] = heard;
    this.#workspace.memory.floats[this.#ramps + send * RAMP_WORDS + 1] = 0;
  }

  /** `from` is the bus that the voice plays, if any. */
  addToBus(send: number, slot: number, bus: Bus, from: Bus | undefined, pre: number, heard: number): void {
    this.add(send, slot, TO_BUS, heard);
    this.bus[send] = bus;
    this.pre[send] = pre;
    this.late[send] = from && !from.linkTo(bus) ? 1 : 0;
  }

  /** Writes this block's ramp, to the send's volume times `scales[index]`. Returns its address, or `NONE` if it is silent. */
  step(send: number, scales: Float64Array, index: number): number {
    const { floats } = this.#workspace.memory;
    const { values, heard } = this.params;
    const ramp = this.#ramps + send * RAMP_WORDS;
    const level = values[send] * scales[index];
    floats[ramp] = heard[send] ? floats[ramp + 1] : level;
    floats[ramp + 1] = level;
    heard[send] = 1;
    return this.target[send] === NONE || (floats[ramp] === 0 && floats[ramp + 1] === 0) ? NONE : ramp;
  }

  /** The voice has become virtual, so its sends start afresh when it comes back. */
  sleep(slot: number): void {
    for (let send = this.first[slot]; send !== NONE; send = this.next[send]) this.params.heard[send] = 0;
  }

  releaseAll(slot: number, from: Bus | undefined): void {
    for (let send = this.first[slot]; send !== NONE; send = this.next[send]) {
      const bus = this.bus[send];
      if (bus && !this.late[send]) from?.unlinkFrom(bus);
      this.bus[send] = undefined;
      this.target[send] = NONE;
      this.params.release(send);
    }
    this.first[slot] = NONE;
  }

  fadeOutAllTo(submix: number): void {
    const { params } = this;
    for (let send = this.target.indexOf(submix); send >= 0; send = this.target.indexOf(submix, send + 1)) {
      params.epoch[send]++;
      params.request.set([0, params.heard[send] ? this.#workspace.rampBlocks * FRAMES : 0, 0]);
      params.glide(send, 0, Curve.Linear);
    }
  }

  cutAllTo(submix: number): void {
    for (let send = this.target.indexOf(submix); send >= 0; send = this.target.indexOf(submix, send + 1)) {
      this.target[send] = NONE;
    }
  }
}
