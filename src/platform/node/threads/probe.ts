// A short-lived process that asks native libraries about devices, since they print, and may crash, when there are none.
import { readdirSync, readlinkSync } from "node:fs";
import { loadAddon } from "../adapters/miniaudio.ts";
import { portAudioDevices } from "../adapters/naudiodon.ts";
import { serve } from "../output/child.ts";
import type { Probes } from "../output/probe.ts";

function openFiles(): string[] {
  return readdirSync("/proc/self/fd").flatMap((number) => {
    try {
      return [readlinkSync(`/proc/self/fd/${number}`)];
    } catch {
      // The listing's own descriptor is closed by now.
      return [];
    }
  });
}

const probes: Probes = {
  // miniaudio falls back to a null device without a word. A real one shows in the files that it holds open.
  backend() {
    const addon = loadAddon();
    const before = openFiles();
    const handle = addon.open(48000, 2, 32, 20);
    const opened = openFiles().filter((file) => !before.includes(file));
    addon.close(handle);
    if (opened.some((file) => /^\/dev\/(snd|dsp)/.test(file))) return "card";
    return opened.some((file) => file.startsWith("socket:")) ? "server" : "none";
  },
  miniaudioDevices: () => loadAddon().devices?.() ?? [],
  portAudioDevices,
};

serve(async ({ name }: { name: keyof Probes }) => ({ result: await probes[name]() }));
