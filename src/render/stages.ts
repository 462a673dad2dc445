import type { Director } from "../director/director.ts";
import { Modulations } from "../director/modulations.ts";
import { Modulators } from "../director/modulators.ts";
import { Scheduler, type ScheduleTarget } from "../director/scheduler.ts";
import type { ModulatorInputs } from "../director/signals.ts";
import { TweenTable } from "../dsp/tween-table.ts";
import { builtinEffects } from "../effects/builtin/index.ts";
import { EffectRack } from "../effects/rack.ts";
import type { Workspace } from "../kernels/workspace.ts";
import { NONE } from "../protocol/commands.ts";
import type { Definition, DefinitionKind, Registered } from "../protocol/definitions.ts";
import { MAX_CLOCKS, MAX_PORTALS } from "../protocol/limits.ts";
import { Table } from "../protocol/params.ts";
import { Reason } from "../protocol/reports.ts";
import { OUTSIDE, type PortalMessage, type RoomMessage } from "../protocol/space.ts";
import { builtinSources } from "../sources/builtin/index.ts";
import { SourceLibrary } from "../sources/library.ts";
import type { Attenuation } from "../spatial/attenuation.ts";
import { binauralRenderer } from "../spatial/binaural/renderer.ts";
import { FloorPlan } from "../spatial/rooms/plan.ts";
import { SubmixGraph } from "../submix/graph.ts";
import type { Submix } from "../submix/submix.ts";
import { Taps } from "../submix/taps.ts";
import { Concurrency } from "./concurrency.ts";
import { CueTiming } from "./cue-timing.ts";
import { SourceHistory } from "./inspection/history.ts";
import { Survey } from "./inspection/survey.ts";
import { OcclusionRays } from "./occlusion-rays.ts";
import { Acoustics } from "./rooms/acoustics.ts";
import { Router } from "./router.ts";
import { VoiceState, Voices } from "./voices.ts";

/** What a renderer can make without a user's module. */
const BUILT_INS: readonly Registered[] = [
  ...builtinEffects.map((definition) => ({ kind: "effect" as const, definition })),
  ...builtinSources.map((definition) => ({ kind: "source" as const, definition })),
  { kind: "spatializer", definition: binauralRenderer },
];

/** The parts of a renderer that commands act on, wired together. */
export class Stages implements ModulatorInputs, ScheduleTarget {
  readonly workspace: Workspace;
  readonly library: SourceLibrary;
  readonly rack: EffectRack;
  readonly taps: Taps;
  readonly voices: Voices;
  readonly graph: SubmixGraph;
  readonly director: Director;
  readonly concurrency: Concurrency;
  readonly router: Router;
  /** How far each portal is open. */
  readonly portals = new TweenTable(MAX_PORTALS, 1);
  /** Made with the first room but the outside. */
  acoustics: Acoustics | undefined = undefined;
  #plan: FloorPlan | undefined = undefined;
  readonly history: SourceHistory;
  readonly survey: Survey;
  /** While the game has asked for one. */
  profile: { beginBlock(): void; endBlock(): boolean; reply(): void } | undefined = undefined;
  readonly rays: OcclusionRays;
  readonly cueTiming: CueTiming;
  readonly scheduler: Scheduler;
  readonly modulators: Modulators;
  readonly modulations: Modulations;
  /** By id. */
  readonly attenuations: Attenuation[] = [];

  /** By `Table`. */
  readonly tables: readonly TweenTable[];

  /** The effects, procedural sources and spatializers that it can make. Of two with one name, the later counts. */
  readonly definitions: Registered[] = [...BUILT_INS];
  /** Whether the game has closed the mixer. */
  closing = false;
  suspending = false;
  /** The output's level, in steps of one block's worth of fade. */
  outputBlocks: number;

  /** `runTimed` carries out a timed command once its time has come. */
  constructor(workspace: Workspace, runTimed: (words: Float64Array, start: number) => void) {
    this.outputBlocks = workspace.rampBlocks;
    this.scheduler = new Scheduler(workspace, this, runTimed);
    this.workspace = workspace;
    this.rack = new EffectRack(workspace, (id) => this.graph.submixes[id]?.sidechain?.block(workspace.config.channels));
    this.library = new SourceLibrary(workspace, this.rack);
    this.taps = new Taps(workspace);
    this.voices = new Voices(workspace, this.library, this.rack, this.taps);
    this.graph = new SubmixGraph(workspace, this.rack, this.voices);
    this.director = this.voices.director;
    this.concurrency = new Concurrency(workspace, this.voices);
    this.router = new Router(workspace, this.voices, this.graph);
    this.history = new SourceHistory(workspace, this.voices);
    this.survey = new Survey(workspace, this.voices);
    this.rays = new OcclusionRays(workspace, this.voices);
    this.cueTiming = new CueTiming(workspace, this.voices);
    this.modulators = new Modulators(workspace, this);
    this.modulations = new Modulations(workspace, this.modulators, this);
    const { director, voices, graph, rack, modulators, modulations } = this;
    const owners = [director, voices.sends, graph, rack, director.classes, modulators, modulations];
    this.tables = [...owners.map(({ params }) => params), this.portals, new TweenTable(MAX_CLOCKS, 0)];
  }

  /** Whether the output has faded out for a suspension, so that time stands still. */
  get isStill(): boolean {
    return this.suspending && this.outputBlocks === 0;
  }

  /** The outside comes first. */
  defineRoom(id: number, settings: RoomMessage | undefined): void {
    this.#plan ??= new FloorPlan(settings as RoomMessage);
    this.#plan.setRoom(id, settings);
    if (id !== OUTSIDE)
      this.acoustics ??= new Acoustics(this.workspace, this.voices, this.graph, this.router, this.#plan, this.portals);
    this.acoustics?.invalidate();
  }

  definePortal(id: number, settings: PortalMessage | undefined): void {
    this.#plan?.setPortal(id, settings);
    if (!settings) this.portals.release(id);
    this.acoustics?.invalidate();
  }

  startCalledOff(slot: number): void {
    this.voices.stop(slot, 0, 0, false, Reason.Stopped);
  }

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
      case Table.Portal:
        return this.#plan?.portals[row] !== undefined;
      default:
        return table === Table.Class || this.scheduler.clocks[row] !== undefined;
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
    const { strips, classes } = this.director;
    for (let i = 0; i < strips.count; i++) {
      const slot = strips.slots[i];
      if (state[slot] !== VoiceState.Playing || transport.isPaused(slot)) continue;
      if (classes.isWithin(this.director.soundClass[slot], soundClass)) return true;
    }
    return false;
  }

  isRunning(slot: number): boolean {
    return this.voices.isRunning(slot);
  }

  isUnderWay(slot: number): boolean {
    const { transport } = this.voices;
    return transport.hasBegun(slot) && (transport.delay[slot] === 0 || !transport.rewinds[slot]);
  }

  passOver(slot: number): void {
    const { voices } = this;
    if (voices.state[slot] === VoiceState.Playing && !voices.transport.rewinds[slot])
      voices.stop(slot, 0, 0, false, Reason.Finished);
  }

  holdsCurves(slot: number): boolean {
    this.voices.wantsCurves[slot] = this.voices.holdsCurves[slot];
    return this.voices.holdsCurves[slot] === 1;
  }

  switched(slot: number, isOn: boolean): void {
    this.voices.switched(slot, isOn);
  }

  submix(id: number): Submix | undefined {
    return this.graph.submixes[id];
  }
}
