import type { MiniaudioDevice } from "../adapters/miniaudio-addon.ts";
import { Child } from "./child.ts";
import type { DeviceInfo } from "./devices.ts";

/** What the probing process can find out. */
export interface Probes {
  miniaudioDevices(): MiniaudioDevice[];
  portAudioDevices(): Promise<DeviceInfo[]>;
}

export async function probe<Name extends keyof Probes>(name: Name): Promise<Awaited<ReturnType<Probes[Name]>>> {
  const child = new Child(new URL("../threads/probe.js", import.meta.url));
  const { result } = await child.ask<{ result: Awaited<ReturnType<Probes[Name]>> }>({ name });
  await child.kill();
  return result;
}
