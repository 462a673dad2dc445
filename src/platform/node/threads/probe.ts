// A short-lived process that asks native libraries about devices, since they print, and may crash, when there are none.
import { loadAddon } from "../adapters/miniaudio-addon.ts";
import { portAudioDevices } from "../adapters/naudiodon.ts";
import { serve } from "../child.ts";
import type { Probes } from "../devices.ts";

const probes: Probes = {
  miniaudioDevices: () => loadAddon().devices?.() ?? [],
  portAudioDevices,
};

serve(async ({ name }: { name: keyof Probes }) => ({ result: await probes[name]() }));
