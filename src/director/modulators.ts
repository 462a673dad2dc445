import { TweenTable } from "../dsp/tween-table.ts";
import type { Workspace } from "../kernels/workspace.ts";
import type { Command } from "../protocol/commands.ts";
import { NONE } from "../protocol/commands.ts";
import { MAX_MODULATORS } from "../protocol/limits.ts";
import type { ModulatorMessage } from "../protocol/modulation.ts";
import type { ViewOf } from "../protocol/records.ts";
import { FIRST_LISTENER_POSE } from "../protocol/space.ts";
import { Zone } from "../spatial/zones.ts";
import { Follower, Lfo, MixWeight, type Modulator, type ModulatorInputs, Value, ZoneWeight } from "./signals.ts";

const GLIDING = new Value();
/** It stands for a choice, and so has no values in between. */
const JUMPING = new Value();

/** The control signals that modulations apply to parameters. */
export class Modulators {
  readonly params = new TweenTable(MAX_MODULATORS, 1);
  /** By id, for this block. */
  readonly signals = new Float64Array(MAX_MODULATORS);
  /** By id: whether it runs. A zone sleeps, with a signal of 0, while the listener is away from it. */
  readonly isAwake = new Uint8Array(MAX_MODULATORS);
  /** Whether a zone has woken or gone to sleep in this block. */
  anyWokeOrSlept = false;
  /** By id: the value that scales its signal, or `NONE`. */
  readonly scaledBy = new Int32Array(MAX_MODULATORS);
  /** By id: the value that it stands for until its first tween begins, or `NONE`. */
  readonly #standsFor = new Int32Array(MAX_MODULATORS).fill(NONE);
  /** By id, for a mix: its pushes less its pops, as far as their times have come. */
  readonly #pushes = new Int32Array(MAX_MODULATORS);
  /** By id: pops that came before the pushes that they undo, and the newest of their calls. */
  readonly #earlyPops = new Int32Array(MAX_MODULATORS);
  readonly #lastEarlyPop = new Float64Array(MAX_MODULATORS);
  readonly #workspace: Workspace;
  readonly #inputs: ModulatorInputs;

  readonly #byId: (Modulator | undefined)[] = Array.from({ length: MAX_MODULATORS });
  /** Those that are awake. */
  readonly #ids = new Int32Array(MAX_MODULATORS);
  #count = 0;

  constructor(workspace: Workspace, inputs: ModulatorInputs) {
    this.#workspace = workspace;
    this.#inputs = inputs;
  }

  has(id: number): boolean {
    return this.#byId[id] !== undefined;
  }

  isValue(id: number): boolean {
    return this.#byId[id] instanceof Value;
  }

  /** Makes a modulator, or changes one. */
  define(id: number, settings: ModulatorMessage): void {
    if (!this.has(id)) this.signals[id] = this.params.values[id] = this.#pushes[id] = this.#earlyPops[id] = 0;
    this.scaledBy[id] = settings.type === "mix" ? settings.weight : NONE;
    this.#replace(id, this.#make(id, settings));
    if (settings.type !== "zone") this.#wake(id);
  }

  createValue(id: number, from: number, jumps: boolean): void {
    this.signals[id] = this.params.values[id] = this.params.heard[id] = 0;
    this.#standsFor[id] = from;

    this.scaledBy[id] = NONE;
    this.#replace(id, jumps ? JUMPING : GLIDING);
    this.#wake(id);
  }

  /** The modulator whose signal is that of `id` at present. */
  sourceOf(id: number): number {
    return this.#standsFor[id] === NONE ? id : this.sourceOf(this.#standsFor[id]);
  }

  /** Between blocks: the array that holds what a source's followers have. One that is not heard may have jumped since the last block. */
  levelsFor(source: number): Float64Array {
    return this.params.heard[source] ? this.signals : this.params.values;
  }

  redirect(id: number, from: number): void {
    if (this.#standsFor[id] !== NONE) this.#standsFor[id] = from;
  }

  /** A value that stands for another goes on by itself, from where that is. */
  detach(id: number): void {
    if (this.#standsFor[id] === NONE) return;
    const source = this.sourceOf(id);
    this.signals[id] = this.params.values[id] = this.levelsFor(source)[source];
    this.params.heard[id] = this.params.heard[source];
    this.#standsFor[id] = NONE;
  }

  isPushed(id: number): boolean {
    return this.#pushes[id] > 0;
  }

  /** Counts a mix's push or pop. */
  count(push: ViewOf<typeof Command.Push>): void {
    const { row: id, step } = push;
    if (step < 0 && !this.isPushed(id)) {
      this.#earlyPops[id]++;
      this.#lastEarlyPop[id] = Math.max(this.#lastEarlyPop[id], push.call);
    } else if (step > 0 && this.#earlyPops[id] > 0 && push.call < this.#lastEarlyPop[id]) this.#earlyPops[id]--;
    else this.#pushes[id] += step;
  }

  /** Its signal stands still from now on, until its id is used again. */
  remove(id: number): void {
    for (let i = 0; i < this.#count; i++) if (this.#standsFor[this.#ids[i]] === id) this.detach(this.#ids[i]);
    this.detach(id);

    this.#replace(id, undefined);
    this.params.release(id);
    if (!this.isAwake[id]) return;
    const index = this.#ids.indexOf(id);
    this.#ids.copyWithin(index, index + 1, this.#count--);
    this.isAwake[id] = 0;
  }

  beforeBlock(): void {
    const { zones, positions } = this.#inputs.director.placements;
    const { signals, params } = this;
    const before = this.#count;
    for (let i = zones.findAt(positions, FIRST_LISTENER_POSE) - 1; i >= 0; i--) this.#wake(zones.found[i].id);
    let kept = 0;
    for (let i = 0; i < this.#count; i++) {
      const id = this.#ids[i];
      const modulator = this.#byId[id] as Modulator;
      // It stays for the block in which its signal reaches 0, so that what it modulates is told.
      const wasZero = signals[id] === 0;
      modulator.beforeBlock(id, params.values, signals);
      if (wasZero && signals[id] === 0 && modulator instanceof ZoneWeight) this.isAwake[id] = params.heard[id] = 0;
      else this.#ids[kept++] = id;
    }
    this.anyWokeOrSlept = this.#count > before || kept < this.#count;
    this.#count = kept;
  }

  afterBlock(): void {
    const heard = this.#inputs.isSilent() ? 0 : 1;
    for (let i = 0; i < this.#count; i++) {
      const id = this.#ids[i];
      (this.#byId[id] as Modulator).afterBlock?.(id, this.params.values);
      this.params.heard[id] = this.isValue(id) ? 0 : heard;
    }
  }

  /** Call it after `afterBlock`, for a signal that acts on something that is heard. Until then a value can jump. */
  markHeard(id: number): void {
    if (this.#byId[id] === GLIDING) this.params.heard[this.sourceOf(id)] = 1;
    if (this.scaledBy[id] !== NONE) this.params.heard[this.scaledBy[id]] = 1;
  }

  #make(id: number, settings: ModulatorMessage): Modulator {
    const previous = this.#byId[id];
    const workspace = this.#workspace;
    const inputs = this.#inputs;
    switch (settings.type) {
      case "lfo":
        return new Lfo(workspace, settings, previous);
      case "follower":
        return new Follower(workspace, inputs, settings, previous);
      case "mix":
        return new MixWeight(workspace, inputs, settings, previous);
      case "zone":
        return new ZoneWeight(workspace, inputs, new Zone(id, workspace.config.sampleRate, settings));
    }
  }

  #wake(id: number): void {
    if (!this.isAwake[id]) this.#ids[this.#count++] = id;
    this.isAwake[id] = 1;
  }

  #replace(id: number, modulator: Modulator | undefined): void {
    const { placements } = this.#inputs.director;
    const previous = this.#byId[id];
    this.#byId[id] = modulator;
    if (previous instanceof ZoneWeight) placements.zones.remove(previous.zone);
    if (modulator instanceof ZoneWeight) placements.zones.add(modulator.zone);
    placements.allMoved ||= (previous ?? modulator) instanceof ZoneWeight;
  }
}
