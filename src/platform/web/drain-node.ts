import type { MixerPlan } from "../../control/mixer-options.ts";
import type { Device } from "./device.ts";
import { DRAIN_PROCESSOR, type DrainSetup } from "./messages.ts";
import { type TakeMessage, watchProcessor } from "./render-thread.ts";

/** The browser takes a burst at a time, so the ring holds one on top of the buffers that were asked for. */
export function planDrain({ bufferFrames, bufferCount, config }: MixerPlan, device: Device): DrainSetup {
  const capacityFrames = bufferFrames * (bufferCount + Math.ceil(device.burstFrames / bufferFrames));
  return { channels: config.channels, bufferFrames, capacityFrames };
}

/** Plays a ring on a device whose context has the "drain" bundle. */
export function createDrain(device: Device, setup: DrainSetup, take: TakeMessage): AudioWorkletNode {
  const options = { numberOfInputs: 0, outputChannelCount: [setup.channels], processorOptions: setup };
  const node = new AudioWorkletNode(device.context, DRAIN_PROCESSOR, options);
  watchProcessor(node, take);
  device.play(node);
  return node;
}
