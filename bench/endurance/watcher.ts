// An effect that watches the heap of the thread that it runs on: from when `phase` reaches 1 until it reaches 2.
import { GCProfiler, getHeapStatistics } from "node:v8";
import { BroadcastChannel } from "node:worker_threads";
import { defineEffect } from "tutti-audio/effects";

export const CHANNEL = "tutti-endurance";

export interface Watched {
  readonly collections: number;
  readonly grownBytes: number;
}

export default defineEffect({
  name: "watcher",
  params: { phase: { default: 0, min: 0, max: 2 } },
  create() {
    const profiler = new GCProfiler();
    let usedBefore = 0;
    let reached = 0;
    return {
      process(_block, _frames, { phase }) {
        if (phase < reached + 1) return;
        const used = getHeapStatistics().used_heap_size;
        if (++reached === 1) {
          usedBefore = used;
          profiler.start();
          return;
        }
        const channel = new BroadcastChannel(CHANNEL);
        channel.postMessage({
          collections: profiler.stop().statistics.length,
          grownBytes: used - usedBefore,
        } satisfies Watched);
        channel.close();
      },
      reset() {},
    };
  },
});
