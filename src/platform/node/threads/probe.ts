// A short-lived process that asks native libraries about devices, since they print, and may crash, when there are none.
import { loadAddon } from "../adapters/miniaudio-addon.ts";
import { portAudioDevices } from "../adapters/naudiodon.ts";
import { serve } from "../output/child.ts";
import type { Probes } from "../output/probe.ts";

const probes: Probes = {
  miniaudioDevices: () => loadAddon().devices?.() ?? [],
  portAudioDevices,
};

serve(async ({ name }: { name: keyof Probes }) => ({ result: await probes[name]() }));
