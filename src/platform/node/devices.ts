// Lists the system's audio devices.

import type { DeviceInfo } from "../../control/output-node.ts";
import { Child } from "./child.ts";
import { serverDevices } from "./pulse.ts";

/** Asks the library of an output type. That takes a process, since it prints, and may crash, when there is no device. */
export async function probe(type: DeviceInfo["type"]): Promise<DeviceInfo[]> {
  const child = new Child("platform/node/threads/probe.js");
  return child.ask<DeviceInfo[]>({ type }).finally(() => child.kill());
}

/** The devices of the type `"default"`. */
export const systemDevices = (): Promise<DeviceInfo[]> => serverDevices().catch(() => probe("default"));

/** The outputs and inputs that the sound server and the installed libraries know of. It is empty where there are none. */
export async function listDevices(): Promise<DeviceInfo[]> {
  const lists = await Promise.allSettled([systemDevices(), probe("naudiodon")]);
  return lists.flatMap((list) => (list.status === "fulfilled" ? list.value : []));
}
