import type { MixerPlan } from "../../control/mixer-options.ts";
import { AudioRing, RingState } from "../../protocol/audio-ring.ts";
import { Status } from "../../protocol/events.ts";
import { addWorklet, startWorker } from "./assets.ts";
import type { Device } from "./device.ts";
import { DRAIN_PROCESSOR, type DrainSetup, type WorkerSetup } from "./messages.ts";
import { type RenderThread, type TakeMessage, watchProcessor } from "./render-thread.ts";

/** Renders in a Worker, some buffers ahead of a worklet that drains a shared ring. */
export async function startWorkerThread(device: Device, plan: MixerPlan, take: TakeMessage): Promise<RenderThread> {
  const { bufferFrames, bufferCount } = plan;
  const { channels } = plan.config;
  // The browser takes a burst at a time, so the ring holds one on top of the buffers that were asked for.
  const memory = AudioRing.allocate(
    bufferFrames * (bufferCount + Math.ceil(device.burstFrames / bufferFrames)),
    channels,
  );
  const ring = new AudioRing(memory, channels);
  const status = new Float64Array(new SharedArrayBuffer(8 * Status.Count));
  const doorbell = new Int32Array(new SharedArrayBuffer(4));

  async function moveTo(next: Device): Promise<void> {
    await addWorklet(next.context, "drain");
    const processorOptions: DrainSetup = { ring: memory, channels };
    const options = { numberOfInputs: 0, outputChannelCount: [channels], processorOptions };
    const node = new AudioWorkletNode(next.context, DRAIN_PROCESSOR, options);
    watchProcessor(node, take);
    next.play(node);
  }

  await moveTo(device);
  const worker = await startWorker("render", "Tutti render").catch((thrown: unknown) => {
    ring.state = RingState.Aborted;
    throw thrown;
  });
  worker.onmessage = ({ data }) => take(data);
  worker.onerror = (event) => {
    event.preventDefault();
    take({ type: "failed", message: event.message });
  };
  worker.postMessage({ bufferFrames, ring: memory, status, doorbell } satisfies WorkerSetup);
  return {
    status,
    get takenFrame() {
      // While the mixer is suspended the ring holds silence that is not counted yet as taken.
      return Math.max(0, ring.framesTaken - status[Status.IdleFrames], status[Status.Frame] - ring.capacity);
    },
    aheadFrames: ring.capacity,
    get underruns() {
      return ring.underruns;
    },
    // A thread with an event loop can listen to a shared ring only with `waitAsync`.
    sharesMemory: typeof Atomics.waitAsync === "function",
    post(message, transfer = []) {
      worker.postMessage(message, transfer);
      Atomics.add(doorbell, 0, 1);
      ring.wake();
    },
    moveTo,
    stop() {
      ring.state = RingState.Aborted;
      worker.terminate();
    },
  };
}
