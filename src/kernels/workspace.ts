import { BatchWriter } from "../protocol/batch.ts";
import type { RenderConfig } from "../protocol/limits.ts";
import { rampBlocksAt } from "../protocol/limits.ts";
import type { PipeEnd } from "../protocol/pipe.ts";
import { Report, type Warning } from "../protocol/reports.ts";
import { CostMeter, type HostClock } from "./cost-meter.ts";
import type { Kernels } from "./kernels.ts";
import { plainKernels, simdKernels } from "./load.ts";
import { KernelMemory } from "./memory.ts";

/** A line to a thread other than the game's. The host applies what comes from it, and sends what is put in `outbox`. */
export interface Peer {
  readonly outbox: BatchWriter;
  /** What is in the outbox still leaves. */
  close(): void;
}

export type Connector = (end: PipeEnd) => Peer;

/** What every stage of one renderer shares. */
export class Workspace {
  readonly config: RenderConfig;
  readonly memory = new KernelMemory();
  readonly kernels: Kernels;
  readonly simd: boolean;
  /** Reports for the game thread. The host sends and clears them. */
  readonly reports = new BatchWriter();
  /** Its one number is the first frame of the next block. It outgrows a small integer in hours, hence the array. */
  readonly now = new Float64Array(1);
  /** How many blocks a change takes when no time is given. */
  readonly rampBlocks: number;
  readonly connect: Connector;
  readonly costs: CostMeter;

  constructor(config: RenderConfig, connect: Connector, clock: HostClock) {
    this.costs = new CostMeter(config.sampleRate, clock);
    this.connect = connect;
    this.config = config;
    const simd = config.simd ? simdKernels(this.memory) : undefined;
    this.kernels = simd ?? plainKernels(this.memory);
    this.simd = simd !== undefined;
    this.rampBlocks = rampBlocksAt(config.sampleRate);
  }

  reportReleased(table: number, row: number): void {
    const report = Report.Released.add(this.reports);
    report.table = table;
    report.row = row;
  }

  reply(request: number, answer?: unknown): void {
    Report.Reply.write(this.reports, { request, answer });
  }

  warn(warning: Warning): void {
    Report.Warning.write(this.reports, { warning });
  }
}
