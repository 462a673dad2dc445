import type { MixerPlan } from "../../control/mixer-options.ts";
import { AudioRing, RingState } from "../../protocol/audio-ring.ts";
import { Status } from "../../protocol/events.ts";
import { addWorklet, startWorker } from "./assets.ts";
import type { Device } from "./device.ts";
import { DRAIN_PROCESSOR, type DrainSetup, type SharedSetup, type WorkerSetup } from "./messages.ts";
import { PostedFigures } from "./posted-figures.ts";
import { type Figures, type RenderThread, type TakeMessage, watchProcessor } from "./render-thread.ts";

export const canShareMemory = (): boolean => typeof SharedArrayBuffer === "function";

function sharedFigures(ring: AudioRing, status: Float64Array): Figures {
  return {
    status,
    get takenFrame() {
      // While the mixer is suspended, silence is counted as idle before it is taken.
      return Math.max(0, ring.framesTaken - status[Status.IdleFrames], status[Status.Frame] - ring.capacity);
    },
    get underruns() {
      return ring.underruns;
    },
  };
}

/** Renders in a Worker, some buffers ahead of a worklet that drains a ring: a shared one where the page allows it. */
export async function startWorkerThread(device: Device, plan: MixerPlan, take: TakeMessage): Promise<RenderThread> {
  const { bufferFrames, bufferCount } = plan;
  const { channels } = plan.config;
  // The browser takes a burst at a time, so the ring holds one on top of the buffers that were asked for.
  const capacityFrames = bufferFrames * (bufferCount + Math.ceil(device.burstFrames / bufferFrames));
  const shared: SharedSetup | undefined = canShareMemory()
    ? {
        bufferFrames,
        ring: AudioRing.allocate(capacityFrames, channels),
        status: new Float64Array(new SharedArrayBuffer(8 * Status.Count)),
        doorbell: new Int32Array(new SharedArrayBuffer(4)),
      }
    : undefined;
  const ring = shared && new AudioRing(shared.ring, channels);
  const posted = new PostedFigures(capacityFrames, take);
  let node: AudioWorkletNode | undefined;

  await addWorklet(device.context, "drain");
  const worker = await startWorker("render", "Tutti render");
  worker.onmessage = posted.onMessage;
  worker.onerror = (event) => {
    event.preventDefault();
    take({ type: "failed", message: event.message });
  };
  worker.postMessage({ channels, shared } satisfies WorkerSetup);

  function playTo(next: Device): void {
    const processorOptions: DrainSetup = { channels, bufferFrames, capacityFrames, ring: shared?.ring };
    const options = { numberOfInputs: 0, outputChannelCount: [channels], processorOptions };
    node = new AudioWorkletNode(next.context, DRAIN_PROCESSOR, options);
    watchProcessor(node, take);
    next.play(node);
    if (shared) return;
    const { port1, port2 } = new MessageChannel();
    posted.context = next.context;
    node.port.onmessage = posted.onMessage;
    node.port.postMessage(port1, [port1]);
    worker.postMessage(port2, [port2]);
  }

  playTo(device);
  return {
    figures: ring ? sharedFigures(ring, shared.status) : posted,
    aheadFrames: capacityFrames,
    // A thread with an event loop can listen to a shared ring only with `waitAsync`.
    sharesMemory: shared !== undefined && typeof Atomics.waitAsync === "function",
    post(message, transfer = []) {
      worker.postMessage(message, transfer);
      if (shared) Atomics.add(shared.doorbell, 0, 1);
      ring?.wake();
    },
    async moveTo(next) {
      await addWorklet(next.context, "drain");
      playTo(next);
    },
    stop() {
      if (ring) ring.state = RingState.Aborted;
      else node?.port.postMessage(null);
      node?.disconnect();
      worker.terminate();
    },
  };
}
