import { Status } from "../../protocol/events.ts";
import { addWorklet } from "./assets.ts";
import type { Device } from "./device.ts";
import { type FromRenderer, MIXER_PROCESSOR } from "./messages.ts";
import { type RenderThread, type TakeMessage, watchProcessor } from "./render-thread.ts";

/** Renders in an AudioWorklet, which needs no shared memory and so no cross-origin isolation. */
export async function startWorkletThread(device: Device, channels: number, take: TakeMessage): Promise<RenderThread> {
  const { context } = device;
  await addWorklet(context, "worklet");
  const node = new AudioWorkletNode(context, MIXER_PROCESSOR, { numberOfInputs: 0, outputChannelCount: [channels] });
  const status = new Float64Array(Status.Count);
  let clock = { frameOffset: 0, still: true };
  node.port.onmessage = ({ data }: MessageEvent<FromRenderer>) => {
    if (data.type !== "status") return take(data);
    status.set(data.status);
    clock = data;
  };
  watchProcessor(node, take);
  device.play(node);
  return {
    status,
    // The context's clock goes on while the page is busy, and reports do not.
    get takenFrame() {
      const running = clock.still ? 0 : Math.round(context.currentTime * context.sampleRate) - clock.frameOffset;
      return Math.max(status[Status.Frame], running);
    },
    aheadFrames: 0,
    underruns: 0,
    sharesMemory: false,
    post: (message, transfer = []) => node.port.postMessage(message, transfer),
    addModule: (url) => context.audioWorklet.addModule(url),
    stop: () => node.disconnect(),
  };
}
