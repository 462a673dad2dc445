import { TuttiError } from "../../../platform/addon.ts";
import { startThread } from "../../node-threads.ts";
import type { ThreadStats } from "../stats.ts";
import type { RecorderNews, RecorderThread } from "../threads/recorder.ts";
import type { RelayAudio } from "../types.ts";
import type { FeedAddress } from "./feed.ts";

export interface Running<Result> {
  readonly startTime: number;
  stop(): Promise<Result>;
}

/** The game's side of the recorder's thread, which serves all of a relay's recordings. */
export class Recorder {
  readonly stats: ThreadStats = { stalls: 0, longestStall: 0 };
  readonly #thread = startThread("voip/relay/threads/recorder.js", "tutti-recorder");
  readonly #jobs = new Map<number, { onAudio?(audio: RelayAudio): void; stop(): Promise<unknown> }>();
  #lastJob = 0;

  constructor(warn: (message: string) => void) {
    const { channel, ended } = this.#thread;
    channel.serve<RecorderNews>("game", {
      warn,
      stalled: (stats) => Object.assign(this.stats, stats),
      audio: (job, pieces) => {
        for (const piece of pieces) this.#jobs.get(job)?.onAudio?.(piece);
      },
    });
    void ended.then((cause) => {
      const failure = new TuttiError("write-failed", `the recorder's thread failed: ${cause}`);
      if (cause !== undefined) warn(failure.message);
      channel.close(failure);
    });
  }

  /** Resolves once frames are being taken, into a folder or for a listener. */
  async start<Result>(feed: FeedAddress, target: string | ((audio: RelayAudio) => void)): Promise<Running<Result>> {
    const job = ++this.#lastJob;
    const [folder, onAudio] = typeof target === "string" ? [target, undefined] : [undefined, target];
    const thread = this.#thread.channel.remote<RecorderThread>("thread").ask;
    const started = thread.start(job, feed, folder);
    let stopped: Promise<unknown> | undefined;
    const stop = (): Promise<Result> => {
      stopped ??= started.then(() => thread.stop(job)).finally(() => this.#jobs.delete(job));
      return stopped as Promise<Result>;
    };
    this.#jobs.set(job, { onAudio, stop });
    started.catch(() => this.#jobs.delete(job));
    return { startTime: await started, stop };
  }

  async close(): Promise<void> {
    await Promise.allSettled(Array.from(this.#jobs.values(), ({ stop }) => stop()));
    await this.#thread.worker.terminate();
  }
}
