import { TweenTable } from "../dsp/tween-table.ts";
import type { Workspace } from "../kernels/workspace.ts";
import type { Command } from "../protocol/commands.ts";
import { MAX_MODULATORS } from "../protocol/limits.ts";
import type { ModulatorMessage } from "../protocol/modulation.ts";
import type { ViewOf } from "../protocol/records.ts";
import { Zone } from "../spatial/zones.ts";
import { Follower, Lfo, MixWeight, type Modulator, type ModulatorInputs, Value, ZoneWeight } from "./signals.ts";

/** The control signals that modulations apply to parameters. */
export class Modulators {
  readonly params = new TweenTable(MAX_MODULATORS, 1);
  /** By id, for this block. */
  readonly signals = new Float64Array(MAX_MODULATORS);
  /** By id, for a mix: its pushes less its pops, as far as their times have come. */
  readonly #pushes = new Int32Array(MAX_MODULATORS);
  /** By id: pops that came before the pushes that they undo, and the newest of their calls. */
  readonly #earlyPops = new Int32Array(MAX_MODULATORS);
  readonly #lastEarlyPop = new Float64Array(MAX_MODULATORS);
  readonly #workspace: Workspace;
  readonly #inputs: ModulatorInputs;
  readonly #value = new Value();
  readonly #byId: (Modulator | undefined)[] = Array.from({ length: MAX_MODULATORS });
  readonly #ids = new Int32Array(MAX_MODULATORS);
  #count = 0;

  constructor(workspace: Workspace, inputs: ModulatorInputs) {
    this.#workspace = workspace;
    this.#inputs = inputs;
  }

  has(id: number): boolean {
    return this.#byId[id] !== undefined;
  }

  /** Makes a modulator, or changes one. Without settings, its signal is its parameter. */
  define(id: number, settings?: ModulatorMessage): void {
    if (!this.has(id)) {
      this.#ids[this.#count++] = id;
      this.signals[id] = this.params.values[id] = this.#pushes[id] = this.#earlyPops[id] = 0;
    }
    this.#byId[id] = settings ? this.#make(settings, this.#byId[id]) : this.#value;
    if (settings?.type === "zone") this.#listZones();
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
    const wasZone = this.#byId[id] instanceof ZoneWeight;
    this.#byId[id] = undefined;
    const index = this.#ids.indexOf(id);
    this.#ids.copyWithin(index, index + 1, this.#count--);
    this.params.release(id);
    if (wasZone) this.#listZones();
  }

  beforeBlock(): void {
    for (let i = 0; i < this.#count; i++) {
      const id = this.#ids[i];
      (this.#byId[id] as Modulator).beforeBlock(id, this.params.values, this.signals);
    }
  }

  afterBlock(): void {
    const heard = this.#inputs.isSilent() ? 0 : 1;
    for (let i = 0; i < this.#count; i++) {
      const id = this.#ids[i];
      (this.#byId[id] as Modulator).afterBlock?.(id, this.params.values);
      this.params.heard[id] = heard;
    }
  }

  #make(settings: ModulatorMessage, previous: Modulator | undefined): Modulator {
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
        return new ZoneWeight(workspace, inputs, new Zone(workspace.config.sampleRate, settings));
    }
  }

  #listZones(): void {
    const { placements } = this.#inputs.director;
    placements.zones = this.#byId.flatMap((modulator) => (modulator instanceof ZoneWeight ? [modulator.zone] : []));
    placements.allMoved = true;
  }
}
