// The recorder's thread. Disks and decoders are slow, so they are kept off the relay's thread and off the game's.
import { type MessagePort, parentPort } from "node:worker_threads";
import { packError } from "../../../platform/addon.ts";
import { nameThread } from "../../../platform/node/addon.ts";
import { type FeedAddress, openFeed, readBatch } from "../recording/feed.ts";
import type { RecorderOrder, RecorderReport } from "../recording/recorder.ts";
import { DecodingSink, FileSink } from "../recording/sinks.ts";
import { Recording } from "../recording/timeline.ts";
import { StallMeter } from "../stats.ts";

const port = parentPort as MessagePort;
const post = (report: RecorderReport): void => port.postMessage(report);
const warn = (message: string): void => post({ type: "warning", message });
const stoppers = new Map<number, () => void>();

async function run(job: number, feed: FeedAddress, folder: string | undefined): Promise<unknown> {
  const sink =
    folder === undefined
      ? await DecodingSink.create((pieces) => post({ type: "audio", job, pieces }))
      : new FileSink(folder, warn);
  const take = new Recording(sink);
  let started = false;
  let steps: Promise<unknown> = Promise.resolve();
  await new Promise<void>((resolve, reject) => {
    const inTurn = (step: () => Promise<void>): void => {
      steps = steps.then(step);
      steps.catch(reject);
    };
    openFeed(feed, {
      batch: (bytes) =>
        inTurn(() => {
          const batch = readBatch(bytes);
          if (!started) post({ type: "started", job, startTime: batch.time / 1000 });
          started = true;
          return take.add(batch);
        }),
      interrupted(message) {
        warn(message);
        inTurn(() => take.interrupt());
      },
      ended: (error) => (error ? reject(error) : resolve()),
    }).then((stop) => stoppers.set(job, stop), reject);
  });
  await steps;
  return take.finish();
}

async function start(job: number, feed: FeedAddress, folder: string | undefined): Promise<void> {
  try {
    post({ type: "ended", job, result: await run(job, feed, folder) });
  } catch (error) {
    post({ type: "ended", job, error: packError(error, "write-failed") });
    stoppers.get(job)?.();
  }
  stoppers.delete(job);
  if ("port" in feed) feed.port.close();
}

nameThread("tutti-recorder");
const meter = new StallMeter();
meter.watch(() => post({ type: "stalled", stats: meter.stats }));
port.on("message", (order: RecorderOrder) => {
  if (order.type === "start") void start(order.job, order.feed, order.folder);
  else stoppers.get(order.job)?.();
});
