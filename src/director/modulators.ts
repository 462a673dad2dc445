import { TweenTable } from "../dsp/tween-table.ts";
import type { Workspace } from "../kernels/workspace.ts";
import { MAX_MODULATORS } from "../protocol/limits.ts";
import type { ModulatorMessage } from "../protocol/modulation.ts";
import { Zone } from "../spatial/zones.ts";
import { Follower, Lfo, type Modulator, PassiveMix, type Surroundings, Value, ZoneHold } from "./signals.ts";

/** The control signals that modulations apply to parameters. */
export class Modulators {
  readonly params = new TweenTable(MAX_MODULATORS, 1);
  /** By id, for this block. */
  readonly signals = new Float64Array(MAX_MODULATORS);
  /** By id, for a mix: its pushes less its pops, as far as their times have come. */
  readonly pushes = new Int32Array(MAX_MODULATORS);
  readonly #workspace: Workspace;
  readonly #around: Surroundings;
  readonly #value = new Value();
  readonly #byId: (Modulator | undefined)[] = Array.from({ length: MAX_MODULATORS });
  readonly #ids = new Int32Array(MAX_MODULATORS);
  #count = 0;

  constructor(workspace: Workspace, around: Surroundings) {
    this.#workspace = workspace;
    this.#around = around;
  }

  has(id: number): boolean {
    return this.#byId[id] !== undefined;
  }

  /** Without a message, its signal is its parameter. */
  create(id: number, message: ModulatorMessage | undefined): void {
    this.#byId[id] = message ? this.#make(message) : this.#value;
    this.#ids[this.#count++] = id;
    this.signals[id] = this.params.values[id] = this.pushes[id] = 0;
    if (message?.type === "zone") this.#listZones();
  }

  /** Its signal stands still from now on, until its id is used again. */
  remove(id: number): void {
    const wasZone = this.#byId[id] instanceof ZoneHold;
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
    const heard = this.#around.isSilent() ? 0 : 1;
    for (let i = 0; i < this.#count; i++) {
      const id = this.#ids[i];
      (this.#byId[id] as Modulator).afterBlock?.(id, this.params.values);
      this.params.heard[id] = heard;
    }
  }

  #make(message: ModulatorMessage): Modulator {
    const workspace = this.#workspace;
    const around = this.#around;
    switch (message.type) {
      case "lfo":
        return new Lfo(workspace, message.shape, message.phase, message.randomStream);
      case "follower":
        return new Follower(workspace, around, message.submix, message.attack, message.release);
      case "passiveMix":
        return new PassiveMix(workspace, around, message.soundClass, [message.fadeIn, message.fadeOut]);
      case "zone":
        return new ZoneHold(workspace, around, new Zone(workspace.config.sampleRate, message));
    }
  }

  #listZones(): void {
    const { placements } = this.#around.director;
    placements.zones = this.#byId.flatMap((modulator) => (modulator instanceof ZoneHold ? [modulator.zone] : []));
    placements.allMoved = true;
  }
}
