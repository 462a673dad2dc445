import { createRequire } from "node:module";
import { packageFailure } from "./packages.ts";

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
export const MOST_MILLISECONDS = 2000;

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
