// The recorder's thread. Disks and decoders are slow, so they are kept off the relay's thread and off the game's.
import { EventEmitter, once } from "node:events";
import { type MessagePort, parentPort } from "node:worker_threads";
import { packError, TuttiError } from "../../../platform/addon.ts";
import { nameThread } from "../../../platform/node/addon.ts";
import { type FeedAddress, openFeed, readBatch } from "../recording/feed.ts";
import type { RecorderOrder, RecorderReport } from "../recording/recorder.ts";
import { DecodingSink, FileSink } from "../recording/sinks.ts";
import { Recording } from "../recording/timeline.ts";
import { StallMeter } from "../stats.ts";

const port = parentPort as MessagePort;
const post = (report: RecorderReport): void => port.postMessage(report);
const warn = (message: string): void => post({ type: "warning", message });

interface Job {
  /** In seconds since 1970. */
  startTime: number;
  stop(): Promise<unknown>;
}

const jobs = new Map<number, Promise<Job>>();

async function start(job: number, feed: FeedAddress, folder: string | undefined): Promise<Job> {
  const sink =
    folder === undefined
      ? await DecodingSink.create((pieces) => post({ type: "audio", job, pieces }))
      : new FileSink(folder, warn);
  const recording = new Recording(sink);
  const batches = new EventEmitter();
  const first = once(batches, "batch");
  const ended = once(batches, "end");
  let steps = Promise.resolve();
  // After a step has failed the rest are skipped, and `stop` rejects.
  const inTurn = (step: () => Promise<void>): void => {
    steps = steps.then(step);
    steps.catch(() => {});
  };
  const end = await openFeed(feed, {
    batch(bytes) {
      batches.emit("batch", bytes);
      inTurn(() => recording.add(readBatch(bytes)));
    },
    interrupted(message) {
      warn(message);
      inTurn(() => recording.interrupt());
    },
    ended: (error) =>
      batches.emit("end", error ?? new TuttiError("closed", "the relay closed before the recording began")),
  });
  const [bytes] = await Promise.race([first, ended.then(([error]) => Promise.reject(error))]);
  return {
    startTime: readBatch(bytes).time / 1000,
    async stop() {
      end();
      await ended;
      await steps;
      return recording.finish();
    },
  };
}

async function obey(order: RecorderOrder): Promise<unknown> {
  if (order.type === "stop") {
    const job = jobs.get(order.job);
    jobs.delete(order.job);
    return (await job)?.stop();
  }
  const { job, feed, folder } = order;
  const started = start(job, feed, folder);
  jobs.set(job, started);
  started.catch(() => "port" in feed && feed.port.close());
  return (await started).startTime;
}

nameThread("tutti-recorder");
const meter = new StallMeter();
meter.watch(() => post({ type: "stalled", stats: meter.stats }));
port.on("message", ({ id, ...order }: RecorderOrder & { id: number }) =>
  obey(order).then(
    (result) => post({ type: "reply", id, result }),
    (error) => post({ type: "reply", id, error: packError(error, "write-failed") }),
  ),
);
