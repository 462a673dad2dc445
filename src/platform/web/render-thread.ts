// The page's end of the thread that renders: an AudioWorklet, or a Worker.
import type { MixerPlan } from "../../control/mixer-options.ts";
import { ADAPTIVE_BUFFERS, AudioRing, RingState } from "../../protocol/audio-ring.ts";
import { Status } from "../../protocol/reports.ts";
import { settlesWithin } from "../runtime.ts";
import { addWorklet, startWorker } from "./assets.ts";
import type { Device } from "./device.ts";
import {
  DRAIN_PROCESSOR,
  type DrainSetup,
  type FromRenderer,
  MIXER_PROCESSOR,
  type Rehearsal,
  type ToRenderer,
  type WorkerSetup,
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
  readonly sharesMemory: boolean;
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
  const worker = await startWorker("rehearsal", "Tutti rehearsal");
  const answer = new Promise<string | undefined>((resolve) => {
    worker.onmessage = ({ data }) => resolve(data);
  });
  worker.postMessage(rehearsal);
  const isAnswered = await settlesWithin(REHEARSAL_PATIENCE, answer);
  worker.terminate();
  return isAnswered ? answer : undefined;
}

type TakeMessage = (message: FromRenderer) => void;

function playProcessor(device: Device, name: string, options: AudioWorkletNodeOptions, take: TakeMessage) {
  const node = new AudioWorkletNode(device.context, name, { numberOfInputs: 0, ...options });
  // A processor that throws is never called again.
  node.onprocessorerror = ({ message }) => take({ type: "failed", message });
  device.play(node);
  return node;
}

/** Renders in the browser's own callback, which needs no cross-origin isolation. */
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
    sharesMemory: false,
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

/** Renders in a Worker, some buffers ahead of a worklet that drains a shared ring. */
export async function startWorkerThread(device: Device, plan: MixerPlan, take: TakeMessage): Promise<RenderThread> {
  const { bufferFrames, bufferCount } = plan;
  const { channels } = plan.config;
  // The browser takes a burst at a time, so the ring holds one on top of the buffers that were asked for.
  const lead = bufferFrames * ((bufferCount ?? ADAPTIVE_BUFFERS) + Math.ceil(device.burstFrames / bufferFrames));
  const memory = AudioRing.allocate(lead, channels, bufferCount ? undefined : device.context.sampleRate);
  const ring = new AudioRing(memory, channels);
  const status = new Float64Array(new SharedArrayBuffer(8 * Status.Count));
  const messageCount = new Int32Array(new SharedArrayBuffer(4));

  await addWorklet(device.context, "drain");
  const processorOptions: DrainSetup = { channels, ring: memory };
  const drain = playProcessor(device, DRAIN_PROCESSOR, { outputChannelCount: [channels], processorOptions }, take);
  const worker = await startWorker("render", "Tutti render").catch((thrown: unknown) => {
    ring.state = RingState.Aborted;
    throw thrown;
  });
  worker.onmessage = ({ data }) => take(data);
  worker.onerror = (event) => {
    event.preventDefault();
    take({ type: "failed", message: event.message });
  };
  worker.postMessage({ bufferFrames, ring: memory, status, messageCount } satisfies WorkerSetup);
  return {
    status,
    get takenFrame() {
      // While the mixer is suspended, silence is counted as idle before it is taken.
      return Math.max(0, ring.framesTaken - status[Status.IdleFrames], status[Status.Frame] - ring.aheadFrames);
    },
    get aheadFrames() {
      return ring.aheadFrames;
    },
    get underruns() {
      return ring.underruns;
    },
    // A thread with an event loop can listen to a shared ring only with `waitAsync`.
    sharesMemory: typeof Atomics.waitAsync === "function",
    post(message, transfer = []) {
      worker.postMessage(message, transfer);
      Atomics.add(messageCount, 0, 1);
      ring.wake();
    },
    readPulse: () => status[Status.Turns],
    stop() {
      ring.state = RingState.Aborted;
      drain.disconnect();
      worker.terminate();
    },
  };
}
