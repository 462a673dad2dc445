// Lists the system's audio devices.

import type { MiniaudioDevice } from "./adapters/miniaudio-addon.ts";
import { Child } from "./child.ts";
import { entriesOf, field, pactl } from "./pulse.ts";

/** A device that the system offers. */
export interface DeviceInfo {
  readonly kind: "output" | "input";
  /** The output type that knows it by this `id`. */
  readonly type: "default" | "naudiodon";
  /** What to give as `device`. */
  readonly id: string;
  /** For people. */
  readonly name: string;
  readonly isDefault: boolean;
  /** The most that it takes, where that is known. */
  readonly channels?: number;
  /** Its own, in hertz, where that is known. */
  readonly sampleRate?: number;
}

/** PulseAudio's and PipeWire's devices, which the addon of `@audio/speaker` can't list. */
async function serverDevices(): Promise<DeviceInfo[]> {
  const [info, sinks, sources] = await Promise.all([pactl("info"), pactl("list", "sinks"), pactl("list", "sources")]);
  const parse = (listing: string, kind: DeviceInfo["kind"], defaultId: string): DeviceInfo[] =>
    entriesOf(listing)
      .filter((entry) => field(entry, "Name") && ["", "n/a"].includes(field(entry, "Monitor of Sink")))
      .map((entry) => {
        const id = field(entry, "Name");
        const [channels, sampleRate] =
          field(entry, "Sample Specification")
            .match(/\d+(?=ch|Hz)/g)
            ?.map(Number) ?? [];
        const name = field(entry, "Description");
        return { kind, type: "default", id, name, isDefault: id === defaultId, channels, sampleRate };
      });
  return [
    ...parse(sinks, "output", field(info, "Default Sink")),
    ...parse(sources, "input", field(info, "Default Source")),
  ];
}

async function miniaudioDevices(): Promise<DeviceInfo[]> {
  const devices = await probe("miniaudioDevices");
  return devices.map(({ id, name, default: isDefault }) => ({ kind: "output", type: "default", id, name, isDefault }));
}

/** The devices of the type `"default"`. */
export const systemDevices = (): Promise<DeviceInfo[]> => serverDevices().catch(miniaudioDevices);

/** The outputs and inputs that the sound server and the installed libraries know of. It is empty where there are none. */
export async function listDevices(): Promise<DeviceInfo[]> {
  const lists = await Promise.allSettled([systemDevices(), probe("portAudioDevices")]);
  return lists.flatMap((list) => (list.status === "fulfilled" ? list.value : []));
}

/** What the probing process can find out. */
export interface Probes {
  miniaudioDevices(): MiniaudioDevice[];
  portAudioDevices(): Promise<DeviceInfo[]>;
}

export async function probe<Name extends keyof Probes>(name: Name): Promise<Awaited<ReturnType<Probes[Name]>>> {
  const child = new Child(new URL("./threads/probe.js", import.meta.url));
  const { result } = await child.ask<{ result: Awaited<ReturnType<Probes[Name]>> }>({ name });
  await child.kill();
  return result;
}
