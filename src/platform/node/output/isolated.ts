import type { Writable } from "node:stream";
import type { DeviceFormat, OutputAdapter, OutputSetup } from "../../../control/output-node.ts";
import type { AudioRing } from "../../../protocol/audio-ring.ts";
import { settlesWithin } from "../../runtime.ts";
import { Child } from "../child.ts";
import { type SoundLibrary, startForServer } from "../pulse.ts";
import type { RemoteDevice } from "./pump.ts";

/** The device process's first message. */
export interface IsolatedSetup extends Pick<OutputSetup, "options" | "sampleRate" | "channels" | "bufferFrames"> {
  readonly url: string;
  /** The renderer's least lead, which is kept in that process, and whether it may deepen. */
  readonly leadSeconds: number;
  readonly adapts: boolean;
}

/** Its answer. */
export interface IsolatedDevice extends Omit<DeviceFormat, "bufferFrames"> {
  readonly name: string;
  /** Frames that may be on their way to it or waiting in it. */
  readonly windowFrames: number;
  readonly canRest: boolean;
}

/** Both counts are totals. The window widens by what the device lacks, and the latency is less by as much. */
interface Progress extends Pick<IsolatedDevice, "windowFrames" | "latencyFrames"> {
  readonly framesTaken: number;
  readonly underruns: number;
}

/** What it says afterwards. */
export type IsolatedNews = Progress | { lost: string } | { moved: string };

/** Milliseconds that it gets to close its device. */
const CLOSE_PATIENCE = 500;

/** Runs the adapter of a module in a process of its own, and pushes audio to that through a pipe. */
export function isolated(url: string, { capacity, leastLead }: AudioRing, library?: SoundLibrary): OutputAdapter {
  const adapter: OutputAdapter & { name: string } = {
    name: "isolated",
    async open({ lost, moved, ready, underrun, ...wanted }): Promise<RemoteDevice> {
      const lead = { leadSeconds: leastLead / wanted.sampleRate, adapts: capacity > leastLead };
      const start = async (environment?: NodeJS.ProcessEnv): Promise<[Child, IsolatedDevice]> => {
        const child = new Child("platform/node/threads/device-process.js", environment);
        return [child, await child.ask({ ...wanted, ...lead, url } satisfies IsolatedSetup)];
      };
      const [child, device] = await (library ? startForServer(library, wanted.channels, start) : start());
      const { name, windowFrames, latencyFrames, canRest, ...format } = device;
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
        ready();
      });
      const wantedFrames = (): number => progress.windowFrames - (framesSent - progress.framesTaken);
      // The end of a rest follows the audio that it is for.
      const rest = (resting: boolean): void => void setImmediate(() => child.process.send(resting, () => {}));
      return {
        ...format,
        ...(canRest && { rest }),
        wantedFrames,
        // Underruns are faded, and the lead adapts, in the child, which is nearer to the device.
        bufferFrames: Number.POSITIVE_INFINITY,
        get latencyFrames() {
          return progress.latencyFrames + progress.windowFrames;
        },
        write(samples: Float32Array) {
          const frames = Math.min(samples.length / format.channels, wantedFrames());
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
