import type { MixerPlan } from "../../control/mixer-options.ts";
import { Status } from "../../protocol/events.ts";
import { RingHeader, RingState } from "../../protocol/ring-header.ts";
import { addWorklet } from "./assets.ts";
import type { Device } from "./device.ts";
import { createDrain, planDrain } from "./drain-node.ts";
import type { SharedSetup } from "./messages.ts";
import { type RenderThread, startRenderWorker, type TakeMessage } from "./render-thread.ts";

export const canShareMemory = (): boolean => typeof SharedArrayBuffer === "function";

/** Renders in a Worker, some buffers ahead of a worklet that drains a shared ring. */
export async function startWorkerThread(device: Device, plan: MixerPlan, take: TakeMessage): Promise<RenderThread> {
  const setup = planDrain(plan, device);
  const { channels, bufferFrames, capacityFrames } = setup;
  const memory = RingHeader.allocate(capacityFrames, channels);
  const ring = new RingHeader(memory, channels);
  const status = new Float64Array(new SharedArrayBuffer(8 * Status.Count));
  const doorbell = new Int32Array(new SharedArrayBuffer(4));

  await addWorklet(device.context, "drain");
  const worker = await startRenderWorker("render", take);
  worker.postMessage({ bufferFrames, ring: memory, status, doorbell } satisfies SharedSetup);
  let drain = createDrain(device, { ...setup, ring: memory }, take);
  return {
    figures: {
      status,
      get takenFrame() {
        // While the mixer is suspended, silence is counted as idle before it is taken.
        return Math.max(0, ring.framesTaken - status[Status.IdleFrames], status[Status.Frame] - capacityFrames);
      },
      get underruns() {
        return ring.underruns;
      },
    },
    aheadFrames: capacityFrames,
    // A thread with an event loop can listen to a shared ring only with `waitAsync`.
    sharesMemory: typeof Atomics.waitAsync === "function",
    rest: "render-rest",
    post(message, transfer = []) {
      worker.postMessage(message, transfer);
      Atomics.add(doorbell, 0, 1);
      ring.wake();
    },
    async moveTo(next) {
      await addWorklet(next.context, "drain");
      drain = createDrain(next, { ...setup, ring: memory, joinsLate: true }, take);
    },
    stop() {
      ring.state = RingState.Aborted;
      drain.disconnect();
      worker.terminate();
    },
  };
}
