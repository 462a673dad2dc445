import type { MixerPlan } from "../../control/mixer-options.ts";
import { addWorklet } from "./assets.ts";
import type { Device } from "./device.ts";
import { createDrain, planDrain } from "./drain-node.ts";
import { MIXER_PROCESSOR } from "./messages.ts";
import { PostedFigures } from "./posted-figures.ts";
import { type RenderThread, type TakeMessage, watchProcessor } from "./render-thread.ts";
import { keepScope, scopeLives } from "./scope-keeper.ts";

/**
 * Renders in an AudioWorklet that has the "worklet" bundle, and needs no cross-origin isolation. Once its context has been
 * closed, the worklet stays on as a thread that renders to order, as a Worker with no shared memory does.
 */
export function startWorkletThread(device: Device, plan: MixerPlan, take: TakeMessage): RenderThread {
  const { context } = device;
  const outputChannelCount = [plan.config.channels];
  const node = new AudioWorkletNode(context, MIXER_PROCESSOR, { numberOfInputs: 0, outputChannelCount });
  const figures = new PostedFigures(0, take);
  const letGo = keepScope(context);
  let drain: AudioWorkletNode | undefined;
  figures.context = context;
  node.port.onmessage = figures.onMessage;
  watchProcessor(node, take);
  device.play(node);
  return {
    figures,
    get aheadFrames() {
      return figures.aheadFrames;
    },
    sharesMemory: false,
    rest: "worklet-rest",
    post: (message, transfer = []) => node.port.postMessage(message, transfer),
    addModule: (url) => context.audioWorklet.addModule(url),
    async moveTo(next) {
      if (!scopeLives(context)) throw new Error("the browser has ended its worklet");
      await addWorklet(next.context, "drain");
      const setup = planDrain(plan, next);
      drain = createDrain(next, { ...setup, joinsLate: true }, take);
      figures.aheadFrames = setup.capacityFrames;
      figures.joinDrain(drain, node.port);
    },
    stop() {
      node.disconnect();
      drain?.disconnect();
      drain?.port.postMessage(null);
      letGo();
    },
  };
}
