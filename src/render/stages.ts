import type { Clock } from "../director/clock.ts";
import type { Director } from "../director/director.ts";
import { Modulations } from "../director/modulations.ts";
import { Modulators } from "../director/modulators.ts";
import type { Surroundings } from "../director/signals.ts";
import { TweenTable } from "../dsp/tween-table.ts";
import { EffectRack } from "../effects/rack.ts";
import type { Workspace } from "../kernels/workspace.ts";
import { NONE, Table } from "../protocol/commands.ts";
import type { Definition, DefinitionKind, Registered } from "../protocol/definitions.ts";
import { MAX_CLOCKS } from "../protocol/limits.ts";
import { Library } from "../sources/library.ts";
import type { Attenuation } from "../spatial/attenuation.ts";
import { SubmixGraph } from "../submix/graph.ts";
import type { Submix } from "../submix/submix.ts";
import { Taps } from "../submix/taps.ts";
import { Banks } from "./banks.ts";
import { BUILT_INS } from "./built-ins.ts";
import { Concurrency } from "./concurrency.ts";
import { Rays } from "./rays.ts";
import { VoiceState, Voices } from "./voices.ts";

/** The parts of a renderer that commands act on, wired together. */
export class Stages implements Surroundings {
  readonly workspace: Workspace;
  readonly library: Library;
  readonly rack: EffectRack;
  readonly taps: Taps;
  readonly voices: Voices;
  readonly graph: SubmixGraph;
  readonly director: Director;
  readonly concurrency: Concurrency;
  readonly rays: Rays;
  readonly banks = new Banks(this);
  readonly modulators: Modulators;
  readonly modulations: Modulations;
  /** By id. */
  readonly attenuations: Attenuation[] = [];
  readonly clocks: (Clock | undefined)[] = [];
  /** By `Table`. */
  readonly tables: readonly TweenTable[];
  /** Its one number is the first frame of the next block. It outgrows a small integer in hours, hence the array. */
  readonly clock = new Float64Array(1);
  /** The effects, procedural sources and spatializers that it can make. Of two with one name, the later counts. */
  readonly definitions: Registered[] = [...BUILT_INS];
  /** Whether the game has closed the mixer. */
  closing = false;
  suspending = false;

  constructor(workspace: Workspace) {
    this.workspace = workspace;
    this.rack = new EffectRack(workspace, (id) => this.graph.submixes[id]?.sidechain?.block(workspace.config.channels));
    this.library = new Library(workspace, this.rack);
    this.taps = new Taps(workspace);
    this.voices = new Voices(workspace, this.library, this.rack, this.taps, this.clock);
    this.graph = new SubmixGraph(workspace, this.rack, this.voices);
    this.director = this.voices.director;
    this.concurrency = new Concurrency(this.voices);
    this.rays = new Rays(this);
    this.modulators = new Modulators(workspace, this);
    this.modulations = new Modulations(workspace, this.modulators);
    const { director, voices, graph, rack, modulators, modulations } = this;
    const owners = [director, voices.sends, graph, rack, director.classes, modulators, modulations];
    this.tables = [...owners.map(({ params }) => params), new TweenTable(MAX_CLOCKS, 0)];
  }

  /** Whether a row of a `Table` has an owner. The game may not have heard yet that it is gone. */
  isOwned(table: number, row: number): boolean {
    switch (table) {
      case Table.Voice:
        return this.voices.exists(row);
      case Table.Send:
        return this.voices.sends.target[row] !== NONE;
      case Table.Submix:
        return this.graph.submixes[row] !== undefined;
      case Table.Effect:
        return this.rack.has(row);
      case Table.Modulator:
        return this.modulators.has(row);
      case Table.Modulation:
        return this.modulations.has(row);
      default:
        return table === Table.Class || this.clocks[row] !== undefined;
    }
  }

  find(kind: DefinitionKind, name: string): Definition | undefined {
    return this.definitions.findLast((known) => known.kind === kind && known.definition.name === name)?.definition;
  }

  /** A virtual voice counts as sound, since a jump in its class's pitch would move its place in time. */
  isSilent(): boolean {
    return this.voices.active.count === 0 && !this.graph.master.sounding;
  }

  isPlaying(soundClass: number): boolean {
    const { state, transport } = this.voices;
    const { seats, classes } = this.director;
    for (let i = 0; i < seats.count; i++) {
      const slot = seats.slots[i];
      if (state[slot] !== VoiceState.Playing || transport.isPaused(slot)) continue;
      if (classes.isWithin(this.director.soundClass[slot], soundClass)) return true;
    }
    return false;
  }

  submix(id: number): Submix | undefined {
    return this.graph.submixes[id];
  }
}
