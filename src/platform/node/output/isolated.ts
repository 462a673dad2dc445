import type { Writable } from "node:stream";
import type { DeviceFormat, OutputAdapter, OutputSetup } from "../../../control/output-node.ts";
import type { AudioRing } from "../../../protocol/audio-ring.ts";
import { settlesWithin } from "../../runtime.ts";
import { Child } from "../child.ts";
import { type SoundLibrary, startForServer } from "../pulse.ts";

/** The device process's first message. */
export interface IsolatedSetup extends Pick<OutputSetup, "options" | "sampleRate" | "channels" | "bufferFrames"> {
  readonly url: string;
  readonly adapts: boolean;
}

/** Its answer. */
export interface IsolatedDevice extends Omit<DeviceFormat, "bufferFrames"> {
  readonly name: string;
  /** Frames that may be on their way to it or waiting in it. */
  readonly windowFrames: number;
}

/** Both counts are totals. The window and the latency change as the lead adapts. */
interface Progress extends Pick<IsolatedDevice, "windowFrames" | "latencyFrames"> {
  readonly framesTaken: number;
  readonly underruns: number;
}

/** What it says afterwards. */
export type IsolatedNews = Progress | { lost: string } | { moved: string };

/** Milliseconds that it gets to close its device. */
const CLOSE_PATIENCE = 500;

/** Runs the adapter of a module in a process of its own, and pushes audio to that through a pipe. */
export function isolated(url: string, ring: AudioRing, library?: SoundLibrary): OutputAdapter {
  const mostExtra = ring.capacity - ring.leastLead;
  const adapter: OutputAdapter & { name: string } = {
    name: "isolated",
    async open({ lost, moved, ready, underrun, ...wanted }) {
      const start = async (environment?: NodeJS.ProcessEnv): Promise<[Child, IsolatedDevice]> => {
        const child = new Child("platform/node/threads/device-process.js", environment);
        return [child, await child.ask({ ...wanted, url, adapts: mostExtra > 0 } satisfies IsolatedSetup)];
      };
      const [child, device] = await (library ? startForServer(library, wanted.channels, start) : start());
      const { name, windowFrames, latencyFrames, ...format } = device;
      adapter.name = name;
      let framesSent = 0;
      let progress: Progress = { framesTaken: 0, underruns: 0, windowFrames, latencyFrames };
      const input = child.process.stdin as Writable;
      void child.ended.then(lost);
      child.process.on("message", (news: IsolatedNews) => {
        if ("lost" in news) return lost(news.lost);
        if ("moved" in news) return moved(news.moved);
        for (let count = progress.underruns; count < news.underruns; count++) underrun();
        progress = news;
        // The renderer may make up at once for all that the child lacks of its extra lead.
        const lacking = news.windowFrames - windowFrames - (framesSent - news.framesTaken);
        ring.lead = ring.leastLead + Math.max(0, Math.min(mostExtra, lacking));
        ready();
      });
      return {
        ...format,
        // Underruns are faded, and the lead adapts, in the child, which is nearer to the device.
        bufferFrames: Number.POSITIVE_INFINITY,
        get latencyFrames() {
          return progress.latencyFrames + progress.windowFrames;
        },
        write(samples: Float32Array) {
          const room = progress.windowFrames - (framesSent - progress.framesTaken);
          const frames = Math.min(samples.length / format.channels, room);
          if (frames <= 0) return 0;
          // The blocks of one turn leave together, and wake the child once.
          input.cork();
          queueMicrotask(() => input.uncork());
          input.write(new Uint8Array(samples.slice(0, frames * format.channels).buffer));
          framesSent += frames;
          return frames;
        },
        async close() {
          input.end();
          await settlesWithin(CLOSE_PATIENCE, child.ended);
          await child.kill();
        },
      };
    },
  };
  return adapter;
}
