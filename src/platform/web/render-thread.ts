// The page's end of the thread that renders, and the AudioWorklet that does so by default.
import type { MixerPlan } from "../../control/mixer-options.ts";
import { Status } from "../../protocol/reports.ts";
import { settlesWithin } from "../runtime.ts";
import { addWorklet, startWorker } from "./assets.ts";
import type { Device } from "./device.ts";
import {
  type FromRenderer,
  MIXER_PROCESSOR,
  type Rehearsal,
  type ToRenderer,
  type WorkletNews,
  type WorkletStatus,
} from "./messages.ts";

export interface RenderThread {
  /** The renderer's latest figures, by `Status`. */
  readonly status: Float64Array;
  /** The renderer's frame that the browser takes next. */
  readonly takenFrame: number;
  /** How far the renderer may be ahead of the browser. */
  readonly aheadFrames: number;
  readonly underruns: number;
  post(message: ToRenderer, transfer?: Transferable[]): void;
  /** Runs a module, where the thread can't import one itself. */
  addModule?(url: string): Promise<void>;
  /** The message of what such a module threw, if it did. */
  findThrown?(url: string): Promise<string | undefined>;
  /** A number that keeps changing from one call to the next, unless the thread is stuck. */
  readPulse(): number;
  stop(): void;
}

/** The longest wait for a module's second run, in milliseconds. */
const REHEARSAL_PATIENCE = 10_000;

async function rehearse(rehearsal: Rehearsal): Promise<string | undefined> {
  let onMessage: (thrown?: string) => void = () => {};
  const answer = new Promise<string | undefined>((resolve) => {
    onMessage = resolve;
  });
  const worker = await startWorker("rehearsal", "Tutti rehearsal", { onMessage, onCrash: onMessage });
  worker.postMessage(rehearsal);
  const isAnswered = await settlesWithin(REHEARSAL_PATIENCE, answer);
  worker.terminate();
  return isAnswered ? answer : undefined;
}

export type TakeMessage = (message: FromRenderer) => void;

export function playProcessor(device: Device, name: string, options: AudioWorkletNodeOptions, take: TakeMessage) {
  const node = new AudioWorkletNode(device.context, name, { numberOfInputs: 0, ...options });
  // A processor that throws is never called again.
  node.onprocessorerror = ({ message }) => take({ type: "failed", message });
  device.play(node);
  return node;
}

/** Renders in the browser's own callback, at the priority of its audio thread and with no added latency. */
export async function startWorkletThread(device: Device, plan: MixerPlan, take: TakeMessage): Promise<RenderThread> {
  const { context } = device;
  await addWorklet(context, "worklet");
  const node = playProcessor(device, MIXER_PROCESSOR, { outputChannelCount: [plan.config.channels] }, take);
  const status = new Float64Array(Status.Count);
  let clock = { frameOffset: 0, still: true };
  let globals: string[] = [];
  let messageCount = 0;
  node.port.onmessage = ({ data }: MessageEvent<FromRenderer | WorkletStatus | WorkletNews>) => {
    messageCount++;
    if (data.type === "status") {
      status.set(data.status);
      clock = data;
    } else if (data.type === "globals") globals = data.names;
    else if (data.type !== "pong") take(data);
  };
  return {
    status,
    // By the context's clock, which goes on while the page is too busy to take messages.
    get takenFrame() {
      const running = clock.still ? 0 : Math.round(context.currentTime * context.sampleRate) - clock.frameOffset;
      return Math.max(status[Status.Frame], running);
    },
    aheadFrames: 0,
    underruns: 0,
    post: (message, transfer = []) => node.port.postMessage(message, transfer),
    addModule: (url) => context.audioWorklet.addModule(url),
    findThrown: (url) => rehearse({ url, globals }),
    readPulse() {
      node.port.postMessage({ type: "ping" } satisfies ToRenderer);
      return messageCount;
    },
    stop: () => node.disconnect(),
  };
}
