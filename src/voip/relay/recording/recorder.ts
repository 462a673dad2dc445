import type { Worker } from "node:worker_threads";
import { messageOf, type PackedError, TuttiError, unpackError } from "../../../platform/addon.ts";
import { endOf, startWorker } from "../../../platform/node/addon.ts";
import type { ThreadStats } from "../stats.ts";
import type { RelayAudio } from "../types.ts";
import type { FeedAddress } from "./feed.ts";

/** From the game's thread to the recorder's. A job with no folder decodes. */
export type RecorderOrder =
  { type: "start"; job: number; feed: FeedAddress; folder: string | undefined } | { type: "stop"; job: number };

export type RecorderReport =
  | { type: "started"; job: number; startTime: number }
  | { type: "audio"; job: number; pieces: RelayAudio[] }
  | { type: "ended"; job: number; result?: unknown; error?: PackedError }
  | { type: "warning"; message: string }
  | { type: "stalled"; stats: ThreadStats };

export interface Running<Result> {
  readonly startTime: number;
  stop(): Promise<Result>;
}

interface Job {
  started(startTime: number): void;
  audio: ((audio: RelayAudio) => void) | undefined;
  ended(result: unknown, error: Error | undefined): void;
  /** Never rejects. */
  finish(): Promise<unknown>;
}

/** The game's side of the recorder's thread, which serves all of a relay's recordings. */
export class Recorder {
  stats: ThreadStats = { stalls: 0, longestStall: 0 };
  readonly #worker: Worker = startWorker(new URL("../threads/recorder.js", import.meta.url), "tutti-recorder");
  readonly #warn: (message: string) => void;
  readonly #jobs = new Map<number, Job>();
  #lastJob = 0;
  #failure: TuttiError | undefined;

  constructor(warn: (message: string) => void) {
    this.#warn = warn;
    this.#worker.on("message", (report: RecorderReport) => this.#receive(report));
    endOf(this.#worker).catch((cause) => {
      this.#failure = new TuttiError("write-failed", `the recorder's thread failed: ${messageOf(cause)}`, { cause });
      warn(this.#failure.message);
      for (const job of this.#jobs.values()) job.ended(undefined, this.#failure);
    });
  }

  /** Resolves once frames are being taken, into a folder or for a listener. */
  start<Result>(feed: FeedAddress, target: string | ((audio: RelayAudio) => void)): Promise<Running<Result>> {
    const job = ++this.#lastJob;
    let ended!: Job["ended"];
    const outcome = new Promise<Result>((resolve, reject) => {
      ended = (result, error) => (error ? reject(error) : resolve(result as Result));
    });
    const stop = (): Promise<Result> => {
      this.#worker.postMessage({ type: "stop", job } satisfies RecorderOrder);
      return outcome;
    };
    const running = new Promise<Running<Result>>((resolve, reject) => {
      this.#jobs.set(job, {
        started: (startTime) => resolve({ startTime, stop }),
        audio: typeof target === "string" ? undefined : target,
        ended,
        finish: () => running.then(stop).catch(() => {}),
      });
      outcome.then(() => reject(new TuttiError("closed", "the relay closed before the recording began")), reject);
    });
    const order: RecorderOrder = { type: "start", job, feed, folder: typeof target === "string" ? target : undefined };
    this.#worker.postMessage(order, "port" in feed ? [feed.port] : []);
    if (this.#failure) ended(undefined, this.#failure);
    return running;
  }

  async close(): Promise<void> {
    await Promise.all(Array.from(this.#jobs.values(), (job) => job.finish()));
    await this.#worker.terminate();
  }

  #receive(report: RecorderReport): void {
    if (report.type === "warning") this.#warn(report.message);
    else if (report.type === "stalled") this.stats = report.stats;
    else {
      const job = this.#jobs.get(report.job);
      if (report.type === "started") job?.started(report.startTime);
      else if (report.type === "audio") for (const piece of report.pieces) job?.audio?.(piece);
      else {
        this.#jobs.delete(report.job);
        job?.ended(report.result, report.error && unpackError(report.error));
      }
    }
  }
}
