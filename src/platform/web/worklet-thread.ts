import { addWorklet } from "./assets.ts";
import type { Device } from "./device.ts";
import { MIXER_PROCESSOR } from "./messages.ts";
import { PostedFigures } from "./posted-figures.ts";
import { type RenderThread, type TakeMessage, watchProcessor } from "./render-thread.ts";

/** Renders in an AudioWorklet, which needs no shared memory and so no cross-origin isolation. */
export async function startWorkletThread(device: Device, channels: number, take: TakeMessage): Promise<RenderThread> {
  const { context } = device;
  await addWorklet(context, "worklet");
  const node = new AudioWorkletNode(context, MIXER_PROCESSOR, { numberOfInputs: 0, outputChannelCount: [channels] });
  const figures = new PostedFigures(0, take);
  figures.context = context;
  node.port.onmessage = figures.onMessage;
  watchProcessor(node, take);
  device.play(node);
  return {
    figures,
    aheadFrames: 0,
    sharesMemory: false,
    post: (message, transfer = []) => node.port.postMessage(message, transfer),
    addModule: (url) => context.audioWorklet.addModule(url),
    stop: () => node.disconnect(),
  };
}
