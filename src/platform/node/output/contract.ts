import type { OutputAdapter } from "../../../control/output-node.ts";
import { callback, check, integer, listOf, number, optional, text, wrong } from "../../../control/schema.ts";
import { LAYOUTS } from "../../../dsp/channel-layouts.ts";
import { MAX_CHANNELS } from "../../../protocol/limits.ts";
import { nodeImporter } from "../packages.ts";
import type { Device } from "./pump.ts";

export function checkAdapter(name: string, adapter: OutputAdapter): OutputAdapter {
  check(`${name}.open`, callback(), adapter?.open);
  check(`${name}.name`, text(), adapter.name);
  return adapter;
}

export async function importAdapter(url: string): Promise<OutputAdapter> {
  const exported: { default?: OutputAdapter } = await nodeImporter(url);
  // Where tsx takes a module for CommonJS, its default export lies one level down.
  const adapter = (exported.default as typeof exported | undefined)?.default ?? exported.default;
  return checkAdapter("The module's default", adapter as OutputAdapter);
}

export function checkDevice(device: Device): Device {
  check("device.close", callback(), device?.close);
  check("device.write or device.start", callback(), "write" in device ? device.write : device.start);
  if ("write" in device) {
    check("device.queuedFrames", optional(callback()), device.queuedFrames);
    check("device.rest", optional(callback()), device.rest);
  }
  check("device.id", optional(text()), device.id);
  check("device.sampleRate", number(3000, 768000), device.sampleRate);
  const layout = LAYOUTS[check("device.channels", integer(1, MAX_CHANNELS), device.channels)];
  const most = 10 * device.sampleRate;
  const wouldRatherWait = "write" in device && !device.queuedFrames && device.bufferFrames === Number.POSITIVE_INFINITY;
  if (!wouldRatherWait) check("device.bufferFrames", number(1, most), device.bufferFrames);
  check("device.latencyFrames", number(0, most), device.latencyFrames);
  const { speakers = layout } = device;
  if (speakers?.length !== layout.length || !layout.every((speaker) => speakers.includes(speaker))) {
    throw wrong("device.speakers", `${listOf(layout)} in some order`, speakers);
  }
  return device;
}
