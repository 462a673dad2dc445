import { createRequire } from "node:module";
import type { OutputAdapter } from "../../../control/output-node.ts";
import { systemDevices } from "../output/devices.ts";
import { probe } from "../output/probe.ts";
import { packageFailure } from "./packages.ts";
import { deviceFrames } from "./silent.ts";

export interface MiniaudioDevice {
  id: string;
  name: string;
  default: boolean;
}

interface Addon {
  open(rate: number, channels: number, bits: number, milliseconds: number, capture?: boolean, device?: string): object;
  writeSync(handle: object, samples: Float32Array): number;
  close(handle: object): void;
  /** Older builds lack it, and can't choose a device either. */
  devices?(): MiniaudioDevice[];
}

const PACKAGE = "@audio/speaker";
/** The longest ring that the addon makes. */
const MOST_MILLISECONDS = 2000;

/** Frames that lie beyond the addon's ring. PulseAudio reports 13 to 20 ms, unless its user has asked for more. */
export function backendFrames(sampleRate: number): number {
  const milliseconds = Math.min(MOST_MILLISECONDS, Math.max(20, Number(process.env.PULSE_LATENCY_MSEC) || 0));
  return Math.round((milliseconds * sampleRate) / 1000);
}

/**
 * The package's own `write` queues in libuv's pool, where a game's work can hold it up for half a second, so its addon
 * is used directly.
 */
export function loadAddon(): Addon {
  try {
    const entry = createRequire(import.meta.url).resolve(PACKAGE);
    return createRequire(entry)(`${PACKAGE}-${process.platform}-${process.arch}`);
  } catch (thrown) {
    throw packageFailure(PACKAGE, thrown);
  }
}

/** How many of the channels miniaudio can play in their right places. Throws if it would play to nowhere. */
export async function usableChannels(wanted: number): Promise<number> {
  const listed = (): string => (loadAddon().devices?.().length === 0 ? "none" : "card");
  const backend = process.platform === "linux" ? await probe("backend") : listed();
  if (backend === "none") throw new Error("no audio device was found");
  // It gives PulseAudio a surround map without rear speakers or LFE, and no reordering can mend that.
  return backend === "server" ? Math.min(2, wanted) : wanted;
}

/** Only in a process of its own, since it changes the environment. */
async function select(device: string): Promise<void> {
  if (!(await systemDevices()).some(({ kind, id }) => kind === "output" && id === device)) {
    throw new Error(`there is no output ${JSON.stringify(device)}; "tutti devices" lists them`);
  }
  process.env.PULSE_SINK = device;
}

/** The default output: miniaudio, as prebuilt in `@audio/speaker`. */
const miniaudio: OutputAdapter<{ device?: string }> = {
  name: "default",
  async open({ sampleRate, channels: wanted, bufferFrames, options: { device } }) {
    const addon = loadAddon();
    if (device !== undefined) await select(device);
    const channels = await usableChannels(wanted);
    const frames = Math.max(deviceFrames(sampleRate, bufferFrames), backendFrames(sampleRate));
    const milliseconds = Math.floor((1000 * frames) / sampleRate);
    const handle = addon.open(sampleRate, channels, 32, milliseconds, false, device ?? "");
    const capacity =
      2 ** Math.ceil(Math.log2(Math.floor((sampleRate * Math.min(milliseconds, MOST_MILLISECONDS)) / 1000)));
    return {
      sampleRate,
      channels,
      bufferFrames: capacity,
      latencyFrames: capacity + backendFrames(sampleRate),
      write: (samples: Float32Array) => addon.writeSync(handle, samples),
      close: () => addon.close(handle),
    };
  },
};

export default miniaudio;
