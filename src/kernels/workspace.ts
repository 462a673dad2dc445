import { BatchWriter } from "../protocol/batch.ts";
import type { RenderConfig } from "../protocol/config.ts";
import { Report, type Warning } from "../protocol/events.ts";
import { rampBlocksAt } from "../protocol/limits.ts";
import type { PipeEnd } from "../protocol/pipe.ts";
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
  /** How many blocks a change takes when no time is given. */
  readonly rampBlocks: number;
  readonly connect: Connector;

  constructor(config: RenderConfig, connect: Connector) {
    this.connect = connect;
    this.config = config;
    const simd = config.simd ? simdKernels(this.memory) : undefined;
    this.kernels = simd ?? plainKernels(this.memory);
    this.simd = simd !== undefined;
    this.rampBlocks = rampBlocksAt(config.sampleRate);
  }

  /** Sends a report that has one or two integer arguments. */
  report(code: number, id: number, detail = 0): void {
    this.reports.addPair(code, id, detail);
  }

  warn(warning: Warning): void {
    this.report(Report.Warning, this.reports.attach(warning));
  }
}
