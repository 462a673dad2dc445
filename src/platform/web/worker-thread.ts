// The page's end of a Worker that renders. Only a page that asks for one downloads this.
import type { MixerPlan } from "../../control/mixer-options.ts";
import { ADAPTIVE_BUFFERS, AudioRing, RingState } from "../../protocol/audio-ring.ts";
import { Status } from "../../protocol/reports.ts";
import { addWorklet, startWorker } from "./assets.ts";
import type { Device } from "./device.ts";
import { DRAIN_PROCESSOR, type DrainSetup, type WorkerSetup } from "./messages.ts";
import { playProcessor, type RenderThread, type TakeMessage } from "./render-thread.ts";

/** Renders in a Worker, some buffers ahead of a worklet that drains a shared ring, so that a slow block is not heard. */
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
  const onCrash = (message: string): void => take({ type: "failed", message });
  const worker = await startWorker("render", "Tutti render", { onMessage: take, onCrash }).catch((thrown: unknown) => {
    ring.state = RingState.Aborted;
    throw thrown;
  });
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
