// The recorder's thread. Disks and decoders are slow, so they are kept off the relay's thread and off the game's.
import { EventEmitter, once } from "node:events";
import { TuttiError } from "../../../platform/addon.ts";
import { channelToGame } from "../../node-threads.ts";
import { type FeedAddress, openFeed, readBatch } from "../recording/feed.ts";
import { Recording } from "../recording/recording.ts";
import { DecodingSink, FileSink } from "../recording/sinks.ts";
import { StallMeter, type ThreadStats } from "../stats.ts";
import type { RelayAudio } from "../types.ts";

export interface RecorderNews {
  audio(job: number, pieces: RelayAudio[]): void;
  warn(message: string): void;
  stalled(stats: ThreadStats): void;
}

const channel = channelToGame("tutti-recorder", "write-failed");
const { audio, warn, stalled } = channel.remote<RecorderNews>("game");
/** What ends each job, and gives its result. */
const stops = new Map<number, () => Promise<unknown>>();

/** A job with no folder decodes. Resolves with its start, in seconds since 1970. */
async function start(job: number, feed: FeedAddress, folder: string | undefined): Promise<number> {
  const sink = folder === undefined ? new DecodingSink((pieces) => audio(job, pieces)) : new FileSink(folder, warn);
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
    batch(json) {
      batches.emit("batch", json);
      inTurn(() => recording.add(readBatch(json)));
    },
    interrupted(message) {
      warn(message);
      inTurn(() => recording.interrupt());
    },
    ended: (error) =>
      batches.emit("end", error ?? new TuttiError("closed", "the relay closed before the recording began")),
  });
  const [json] = await Promise.race([first, ended.then(([error]) => Promise.reject(error))]);
  stops.set(job, async () => {
    stops.delete(job);
    end();
    await ended;
    await steps;
    return recording.finish();
  });
  return readBatch(json).time / 1000;
}

const thread = {
  start: (job: number, feed: FeedAddress, folder: string | undefined) =>
    start(job, feed, folder).catch((error: unknown) => {
      if ("port" in feed) feed.port.close();
      throw error;
    }),
  stop: (job: number) => stops.get(job)?.(),
};

export type RecorderThread = typeof thread;

const meter = new StallMeter();
meter.watch(() => stalled(meter.stats));
channel.serve("thread", thread);
