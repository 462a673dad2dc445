import { checkFunction, checkInteger, checkName, checkNumber, listOf, wrong } from "../../../control/check.ts";
import type { OutputAdapter } from "../../../control/output-node.ts";
import { LAYOUTS } from "../../../dsp/channel-layouts.ts";
import { MAX_CHANNELS } from "../../../protocol/limits.ts";
import { nodeImporter } from "../packages.ts";
import type { Device } from "./pump.ts";

export function checkAdapter(name: string, adapter: OutputAdapter): OutputAdapter {
  checkFunction(`${name}.open`, adapter?.open);
  checkName(`${name}.name`, adapter.name);
  return adapter;
}

export async function importAdapter(url: string): Promise<OutputAdapter> {
  const exported: { default?: OutputAdapter } = await nodeImporter(url);
  // Where tsx takes a module for CommonJS, its default export lies one level down.
  const adapter = (exported.default as typeof exported | undefined)?.default ?? exported.default;
  return checkAdapter("The module's default", adapter as OutputAdapter);
}

export function checkDevice(device: Device): Device {
  checkFunction("device.close", device?.close);
  checkFunction("device.write or device.start", "write" in device ? device.write : device.start);
  if (device.id !== undefined) checkName("device.id", device.id);
  checkNumber("device.sampleRate", device.sampleRate, 3000, 768000);
  const layout = LAYOUTS[checkInteger("device.channels", device.channels, 1, MAX_CHANNELS)];
  const most = 10 * device.sampleRate;
  const wouldRatherWait = "write" in device && device.bufferFrames === Number.POSITIVE_INFINITY;
  if (!wouldRatherWait) checkNumber("device.bufferFrames", device.bufferFrames, 1, most);
  checkNumber("device.latencyFrames", device.latencyFrames, 0, most);
  const { speakers = layout } = device;
  if (speakers?.length !== layout.length || !layout.every((speaker) => speakers.includes(speaker))) {
    throw wrong("device.speakers", `${listOf(layout)} in some order`, speakers);
  }
  return device;
}
