import type { MessagePort, Worker } from "node:worker_threads";
import { messageOf, type PackedError, Requests, TuttiError, unpackError } from "../../../platform/addon.ts";
import { endOf, startWorker } from "../../../platform/node/addon.ts";
import type { ThreadStats } from "../stats.ts";
import type { RelayAudio } from "../types.ts";
import type { FeedAddress } from "./feed.ts";

/** A job with no folder decodes. `start` is answered with its start time, and `stop` with its result. */
export type RecorderOrder =
  { type: "start"; job: number; feed: FeedAddress; folder: string | undefined } | { type: "stop"; job: number };

export type RecorderReport =
  | { type: "reply"; id: number; result?: unknown; error?: PackedError }
  | { type: "audio"; job: number; pieces: RelayAudio[] }
  | { type: "warning"; message: string }
  | { type: "stalled"; stats: ThreadStats };

export interface Running<Result> {
  readonly startTime: number;
  stop(): Promise<Result>;
}

/** The game's side of the recorder's thread, which serves all of a relay's recordings. */
export class Recorder {
  stats: ThreadStats = { stalls: 0, longestStall: 0 };
  readonly #worker: Worker = startWorker("voip/relay/threads/recorder.js", "tutti-recorder");
  readonly #warn: (message: string) => void;
  readonly #requests = new Requests<unknown>();
  readonly #jobs = new Map<number, { onAudio?(audio: RelayAudio): void; stop(): Promise<unknown> }>();
  #lastJob = 0;

  constructor(warn: (message: string) => void) {
    this.#warn = warn;
    this.#worker.on("message", (report: RecorderReport) => this.#receive(report));
    endOf(this.#worker).catch((cause) => {
      const failure = new TuttiError("write-failed", `the recorder's thread failed: ${messageOf(cause)}`, { cause });
      warn(failure.message);
      this.#requests.close(failure);
    });
  }

  /** Resolves once frames are being taken, into a folder or for a listener. */
  async start<Result>(feed: FeedAddress, target: string | ((audio: RelayAudio) => void)): Promise<Running<Result>> {
    const job = ++this.#lastJob;
    const [folder, onAudio] = typeof target === "string" ? [target, undefined] : [undefined, target];
    let stopped: Promise<Result> | undefined;
    const stop = (): Promise<Result> => {
      stopped ??= this.#ask<Result>({ type: "stop", job }).finally(() => this.#jobs.delete(job));
      return stopped;
    };
    this.#jobs.set(job, { onAudio, stop });
    const started = this.#ask<number>({ type: "start", job, feed, folder }, "port" in feed ? [feed.port] : []);
    // Stopping a job that failed frees it on both threads, and fails in the same way.
    return { startTime: await started.catch((error) => stop().then(() => Promise.reject(error))), stop };
  }

  async close(): Promise<void> {
    await Promise.allSettled(Array.from(this.#jobs.values(), ({ stop }) => stop()));
    await this.#worker.terminate();
  }

  #ask<Result>(order: RecorderOrder, ports: MessagePort[] = []): Promise<Result> {
    return this.#requests.ask((id) => this.#worker.postMessage({ ...order, id }, ports)) as Promise<Result>;
  }

  #receive(report: RecorderReport): void {
    if (report.type === "warning") this.#warn(report.message);
    else if (report.type === "stalled") this.stats = report.stats;
    else if (report.type === "audio") for (const piece of report.pieces) this.#jobs.get(report.job)?.onAudio?.(piece);
    else if (report.error) this.#requests.reject(report.id, unpackError(report.error));
    else this.#requests.resolve(report.id, report.result);
  }
}
