import type { Writable } from "node:stream";
import type { DeviceFormat, OutputAdapter } from "../../../control/output-node.ts";
import { Child } from "../child.ts";

/** The device process's first message. */
export interface IsolatedSetup {
  readonly url: string;
  readonly options: unknown;
  readonly sampleRate: number;
  readonly channels: number;
  readonly bufferFrames: number;
}

/** Its answer. */
export interface IsolatedDevice extends Omit<DeviceFormat, "bufferFrames"> {
  readonly name: string;
  /** Frames that may be on their way to it or waiting in it. */
  readonly windowFrames: number;
}

/** What it says afterwards. Both counts are totals. */
export type IsolatedNews = { framesTaken: number; underruns: number } | { lost: string } | { moved: string };

/** Milliseconds that it gets to close its device. */
const CLOSE_PATIENCE = 500;

/** Runs the adapter of a module in a process of its own, and pushes audio to that through a pipe. */
export function isolated(url: string): OutputAdapter {
  const adapter: OutputAdapter & { name: string } = {
    name: "isolated",
    async open({ sampleRate, channels, bufferFrames, options, lost, moved, ready, underrun }) {
      const child = new Child(new URL("../threads/device-process.js", import.meta.url));
      const setup: IsolatedSetup = { url, options, sampleRate, channels, bufferFrames };
      const { name, windowFrames, ...format } = await child.ask<IsolatedDevice>(setup);
      adapter.name = name;
      let framesSent = 0;
      let framesTaken = 0;
      let underruns = 0;
      const input = child.process.stdin as Writable;
      void child.ended.then(lost);
      child.process.on("message", (news: IsolatedNews) => {
        if ("lost" in news) return lost(news.lost);
        if ("moved" in news) return moved(news.moved);
        framesTaken = news.framesTaken;
        for (; underruns < news.underruns; underruns++) underrun();
        ready();
      });
      return {
        ...format,
        // Underruns are faded in the child, which is nearer to the device.
        bufferFrames: Number.POSITIVE_INFINITY,
        latencyFrames: format.latencyFrames + windowFrames,
        write(samples: Float32Array) {
          const frames = Math.min(samples.length / format.channels, windowFrames - (framesSent - framesTaken));
          if (frames === 0) return 0;
          // The blocks of one turn leave together, and wake the child once.
          input.cork();
          queueMicrotask(() => input.uncork());
          input.write(new Uint8Array(samples.slice(0, frames * format.channels).buffer));
          framesSent += frames;
          return frames;
        },
        async close() {
          const timer = setTimeout(() => void child.kill(), CLOSE_PATIENCE);
          input.end();
          await child.ended;
          clearTimeout(timer);
        },
      };
    },
  };
  return adapter;
}
