import type { MixerPlan } from "../../control/mixer-options.ts";
import { addWorklet } from "./assets.ts";
import type { Device } from "./device.ts";
import { createDrain, planDrain } from "./drain-node.ts";
import { PostedFigures } from "./posted-figures.ts";
import { type RenderThread, startRenderWorker, type TakeMessage } from "./render-thread.ts";

/** Renders in a Worker with no shared memory, some buffers ahead of a worklet that orders its blocks. */
export async function startPostingThread(device: Device, plan: MixerPlan, take: TakeMessage): Promise<RenderThread> {
  const setup = planDrain(plan, device);
  const figures = new PostedFigures(setup.capacityFrames, take);
  await addWorklet(device.context, "drain");
  const worker = await startRenderWorker("posting", take);
  worker.onmessage = figures.onMessage;
  let drain = createDrain(device, setup, take);
  figures.joinDrain(drain, worker);
  return {
    figures,
    aheadFrames: setup.capacityFrames,
    sharesMemory: false,
    rest: undefined,
    post: (message, transfer = []) => worker.postMessage(message, transfer),
    async moveTo(next) {
      await addWorklet(next.context, "drain");
      drain = createDrain(next, { ...setup, joinsLate: true }, take);
      figures.joinDrain(drain, worker);
    },
    stop() {
      drain.port.postMessage(null);
      drain.disconnect();
      worker.terminate();
    },
  };
}
