import { Account, type HostClock } from "../kernels/cost-meter.ts";
import { FRAMES, SPARE_RAMP } from "../kernels/layout.ts";
import { type Connector, Workspace } from "../kernels/workspace.ts";
import type { Batch, BatchWriter } from "../protocol/batch.ts";
import { Command, isTimed, NONE } from "../protocol/commands.ts";
import type { Registered } from "../protocol/definitions.ts";
import type { RenderConfig } from "../protocol/limits.ts";
import { codeAt, RecordReader, sizeAt } from "../protocol/records.ts";
import { Report, Status } from "../protocol/reports.ts";
import { commandHandlers } from "./commands.ts";
import { OverloadGovernor } from "./governor.ts";
import { Stages } from "./stages.ts";
import { VoiceAllocator } from "./voice-allocator.ts";
import { VoicePipeline } from "./voice-pipeline.ts";

/** Samples of new sounds copied in for each block: 128 kB. Eight times that made a worklet drop out. */
const UPLOAD_PER_BLOCK = 32768;
/** The longest that taps and meters wait for other reports to travel with, in seconds. */
const REPORT_INTERVAL = 1 / 60;

/**
 * The mixer's render side, the same under every host: commands go in, and blocks and reports come out. It owns no
 * timer, port or promise, and allocates nothing once it is warm.
 */
export class Renderer {
  /** The host sends and clears these when `reportsAreDue`. */
  readonly reports: BatchWriter;
  /** By `Status`. */
  readonly status: Float64Array;
  readonly #stages: Stages;
  readonly #builtIn: readonly Registered[];
  readonly #commands = new RecordReader(Command);
  /** By code. */
  readonly #isTimed = this.#commands.types.map(isTimed);
  readonly #governor: OverloadGovernor;
  readonly #allocator: VoiceAllocator;
  readonly #pipeline: VoicePipeline;
  readonly #reportIntervalBlocks: number;
  #blocksReportsWaited = 0;

  readonly #silence: readonly Float32Array[];

  constructor(
    config: RenderConfig,
    connect: Connector,
    clock: HostClock,
    status: Float64Array = new Float64Array(Status.Count),
  ) {
    const workspace = new Workspace(config, connect, clock);
    const stages = new Stages(workspace, (words, start) => this.#commands.readOne(words, start));
    this.#stages = stages;
    this.#builtIn = [...stages.definitions];
    this.#governor = new OverloadGovernor(stages, status);
    this.#commands.on(commandHandlers(stages, this.#governor));
    this.#allocator = new VoiceAllocator(stages, this.#governor);
    this.#pipeline = new VoicePipeline(stages);
    this.#reportIntervalBlocks = Math.ceil((REPORT_INTERVAL * config.sampleRate) / FRAMES);

    this.#silence = Array.from({ length: config.channels }, () => new Float32Array(FRAMES));
    this.reports = workspace.reports;
    this.status = status;
    status[Status.LimiterFrames] = stages.graph.limiter?.latencyFrames ?? 0;
    status[Status.Simd] = workspace.simd ? 1 : 0;
  }

  /** Whether the game has closed the mixer. */
  get closing(): boolean {
    return this.#stages.closing;
  }

  /** Whether the game has closed the mixer and the output has faded out. */
  get closed(): boolean {
    return this.#stages.closing && this.#stages.outputBlocks === 0;
  }

  /** Whether a suspension holds time still. */
  get isStill(): boolean {
    return this.#stages.isStill;
  }

  /** Whether the last block was silent, and without a command nothing will sound or need telling for so many frames. */
  isIdleFor(frames: number): boolean {
    const { library, graph, scheduler, voices, taps, workspace, closing, suspending, outputBlocks } = this.#stages;
    if (closing || library.isUploading) return false;
    if (suspending) return outputBlocks === 0;
    if (outputBlocks < workspace.rampBlocks || voices.starting.count > 0 || voices.ringingCount > 0) return false;
    for (let i = 0; i < graph.order.length; i++) if (graph.order[i].sounding) return false;
    for (let i = 0; i < voices.active.count; i++) {
      const slot = voices.active.slots[i];
      if (!voices.transport.isPaused(slot) || !voices.transport.isSettled(slot)) return false;
    }
    return !taps.any && !this.#stages.profile && library.syncedGroups.length === 0 && scheduler.isIdleFor(frames);
  }

  get reportsAreDue(): boolean {
    return this.reports.urgent || this.#blocksReportsWaited >= this.#reportIntervalBlocks;
  }

  /** Whether a stream could run dry in the next block. A host without a deadline waits until none could. */
  get streamsAreShort(): boolean {
    return this.#stages.library.feeds.anyStreamIsShort();
  }

  /** Takes a batch of commands, between blocks. */
  apply({ words, length, attachments }: Batch): void {
    const { scheduler, voices } = this.#stages;
    for (let start = 0; start < length; start += sizeAt(words, start)) {
      if (this.#isTimed[codeAt(words, start)]) scheduler.take(words, start);
      else this.#commands.readOne(words, start, attachments);
    }
    scheduler.sweepCancelled();
    voices.prefetchStreams();
    if (this.#stages.isStill) voices.finishStops();
  }

  /** Takes what a user's module has defined. */
  adopt(definitions: readonly Registered[]): void {
    for (const added of definitions) {
      const isBuiltIn = this.#builtIn.some(
        ({ kind, definition }) => kind === added.kind && definition.name === added.definition.name,
      );
      if (!isBuiltIn) this.#stages.definitions.push(added);
    }
  }

  /** Copies in all waiting sounds at once, for when no deadline is running. */
  finishUploads(): void {
    this.#stages.library.upload(Number.POSITIVE_INFINITY);
    this.#publishStatus();
  }

  /** Renders the next block: one array of 128 frames a channel, valid until the next call to the renderer. */
  render(): readonly Float32Array[] {
    const { library, graph, scheduler, voices, workspace } = this.#stages;
    const queueGroups = library.syncedGroups;
    const fadesOut = this.#stages.closing || this.#stages.suspending;
    if (fadesOut && this.#stages.outputBlocks === 0) {
      library.upload(UPLOAD_PER_BLOCK);
      this.status[Status.IdleFrames] += FRAMES;
      this.#publishStatus();
      return this.#silence;
    }
    this.#governor.watch();
    this.#stages.profile?.beginBlock();
    workspace.costs.begin();
    library.beginBlock(UPLOAD_PER_BLOCK);
    scheduler.runDue();
    for (let i = 0; i < queueGroups.length; i++) queueGroups[i].beginBlock(voices.wake);
    graph.beginBlock();
    this.#renderBlock();
    if (fadesOut || this.#stages.outputBlocks < workspace.rampBlocks) this.#fade();
    this.#feedTaps();
    for (let i = 0; i < queueGroups.length; i++) {
      const { monitor } = queueGroups[i].settings;
      queueGroups[i].endBlock(monitor === NONE ? NONE : (graph.submixes[monitor]?.rows.address ?? NONE));
    }
    this.#stages.rack.endBlock();
    workspace.now[0] += FRAMES;
    voices.endBlock();
    this.#stages.survey.endBlock();
    workspace.costs.end(Account.Block);
    if (this.#stages.profile?.endBlock()) {
      this.#stages.profile.reply();
      this.#stages.profile = undefined;
    }
    this.#blocksReportsWaited = this.reports.length > 0 ? this.#blocksReportsWaited + 1 : 0;
    this.#publishStatus();
    return graph.master.rows.block(workspace.config.channels);
  }

  #renderBlock(): void {
    const stages = this.#stages;
    const { tables, director, modulators, modulations, graph } = stages;
    for (let i = 0; i < tables.length; i++) tables[i].advance(FRAMES);
    stages.cueTiming.run();
    modulators.beforeBlock();
    modulations.apply(tables);
    director.classes.update();
    stages.scheduler.afterModulation();
    director.spatializers.beginBlock();
    const { acoustics } = stages;
    const { costs } = stages.workspace;
    costs.begin();
    acoustics?.update();
    costs.end(Account.Rooms);
    this.#allocator.run();
    acoustics?.choose();
    costs.begin();
    this.#pipeline.render();
    costs.end(Account.Voices);
    this.#allocator.advanceVirtual();
    costs.begin();
    acoustics?.render();
    costs.end(Account.Rooms);
    costs.begin();
    director.spatializers.decode(graph);
    costs.end(Account.Spatializer);
    graph.process();
    stages.rays.run();
    director.classes.params.heard.fill(stages.isSilent() ? 0 : 1);
    modulators.afterBlock();
    modulations.restore(tables);
    for (let i = 0; i < tables.length; i++) tables[i].onsets.clear();
  }

  #fade(): void {
    const { workspace, graph, closing, suspending } = this.#stages;
    const { kernels, memory, config, rampBlocks } = workspace;
    memory.floats[SPARE_RAMP] = this.#stages.outputBlocks / rampBlocks;
    this.#stages.outputBlocks += closing || suspending ? -1 : 1;
    memory.floats[SPARE_RAMP + 1] = this.#stages.outputBlocks / rampBlocks;
    kernels.scale(graph.master.rows.address, config.channels, SPARE_RAMP);
    if (this.#stages.outputBlocks === 0) Report.Suspended.add(workspace.reports);
  }

  #feedTaps(): void {
    const { taps, graph, workspace } = this.#stages;
    if (!taps.any) return;
    for (let i = 0; i < graph.order.length; i++) {
      taps.feed(graph.order[i].id, graph.order[i].rows.address, workspace.config.channels);
    }
  }

  #publishStatus(): void {
    const { workspace, voices, library, rack } = this.#stages;
    this.status[Status.Frame] = workspace.now[0];
    this.status[Status.RealVoices] = voices.realCount;
    this.status[Status.VirtualVoices] = voices.active.count - voices.realCount;
    this.status[Status.RingingVoices] = voices.ringingCount;
    this.status[Status.SoundBytes] = 4 * library.clipWords + 4 * library.feeds.words + rack.pool.bytes;
    const { limiter } = this.#stages.graph;
    if (limiter) this.status[Status.LimiterCut] = limiter.cut;
    this.status[Status.Starvations] = library.feeds.starvations;
  }
}
