// The default output: miniaudio, as prebuilt in `@audio/speaker`. Its assertions abort, so it has its own process.

import { readdirSync, readlinkSync } from "node:fs";
import { createRequire } from "node:module";
import type { DeviceFormat, DeviceInfo, OutputAdapter } from "../../../control/output-node.ts";
import { ADAPTIVE_BUFFERS } from "../../../protocol/audio-ring.ts";
import { PORT_AUDIO, packageFailure } from "../packages.ts";
import { dropShortBuffer, findStream, hasShortBuffer, isDetour, serverAddress, serverDevices } from "../pulse.ts";
import { noSuchOutput, systemOrder } from "./common.ts";
import { deviceFrames } from "./silent.ts";

interface Addon {
  open(rate: number, channels: number, bits: number, milliseconds: number, capture?: boolean, device?: string): object;
  writeSync(handle: object, samples: Float32Array): number;
  /** With `capture`: takes the frames that have been played since the last call, silence included. */
  read(handle: object, samples: Float32Array): number;
  /** Starts a device that has been given any audio. */
  flush(handle: object): void;
  close(handle: object): void;
  /** The package calls it where it is, but the builds up to 2.3 lack it, and ignore `device`. */
  devices?(): { id: string; name: string; default: boolean }[];
}

const PACKAGE = "@audio/speaker";
/** The longest ring that the addon makes. */
const MOST_MILLISECONDS = 2000;
/** The one layout with a back pair that miniaudio labels rightly everywhere: L, R, C, BL and BR. */
const CHANNELS_WITHOUT_LFE = 5;

/** Frames that lie beyond the addon's ring: as many as PulseAudio has been asked for, and otherwise about 20 ms. */
export function backendFrames(sampleRate: number): number {
  const milliseconds = Math.min(MOST_MILLISECONDS, Number(process.env.PULSE_LATENCY_MSEC) || 20);
  return Math.round((milliseconds * sampleRate) / 1000);
}

/** The package's own `write` waits on libuv's pool and on short sleeps, so its addon is used directly. */
function loadAddon(): Addon {
  try {
    const entry = createRequire(import.meta.url).resolve(PACKAGE);
    return createRequire(entry)(`${PACKAGE}-${process.platform}-${process.arch}`);
  } catch (thrown) {
    throw packageFailure(PACKAGE, thrown);
  }
}

export function miniaudioDevices(): DeviceInfo[] {
  // A build that can't list devices plays to the system's own choice. On Linux there may well be none.
  const systemChoice = process.platform === "linux" ? [] : [{ id: "default", name: "Default", default: true }];
  const devices = loadAddon().devices?.() ?? systemChoice;
  return devices.map(({ id, name, default: isDefault }) => ({ kind: "output", type: "default", id, name, isDefault }));
}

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

/** miniaudio falls back to a null device without a word. On Linux a real one shows in the files that it holds open. */
async function findBackend(): Promise<"card" | "server" | undefined> {
  const addon = loadAddon();
  if (process.platform !== "linux") return addon.devices?.().length === 0 ? undefined : "card";
  const before = openFiles();
  const handle = addon.open(48000, 2, 32, 20);
  const opened = openFiles().filter((file) => !before.includes(file));
  // The detour needs a plugin that may not be installed.
  const isOnServer = isDetour ? await findStream() : opened.some((file) => file.startsWith("socket:"));
  addon.close(handle);
  if (opened.some((file) => /^\/dev\/(snd|dsp)/.test(file))) return "card";
  return isOnServer ? "server" : undefined;
}

/** The channels that miniaudio can play in their right places. Throws if it would play to nowhere. */
export async function findLayout(channels: number): Promise<Pick<DeviceFormat, "channels" | "speakers">> {
  const backend = await findBackend();
  if (!backend) throw new Error("no audio device was found");
  if (backend === "card") dropShortBuffer();
  if (channels <= 2) return { channels };
  // It takes four channels for L, R, C and a back centre.
  if (backend === "card") return { channels: channels === 4 ? CHANNELS_WITHOUT_LFE : channels };
  if (isDetour) return { channels, speakers: systemOrder(channels) };
  return { channels: (await serverAddress()) ? CHANNELS_WITHOUT_LFE : 2 };
}

async function checkListed(device: string): Promise<void> {
  const onServer = await serverDevices().catch(() => undefined);
  if ((onServer ?? miniaudioDevices()).some(({ kind, id }) => kind === "output" && id === device)) return;
  if (onServer || loadAddon().devices) throw noSuchOutput(device);
  const advice = `leave out the device, or run "npm install ${PORT_AUDIO[0]}" and use the type "naudiodon"`;
  throw new Error(`${PACKAGE} can't choose a device on this system; ${advice}`);
}

export default {
  name: "default",
  async open({ sampleRate, channels: wanted, bufferFrames, options: { device }, underrun }) {
    const addon = loadAddon();
    if (device !== undefined) await checkListed(device);
    const { channels, speakers } = await findLayout(wanted);
    // It holds the renderer's whole lead, and two of miniaudio's helpings, each three quarters of a server's latency.
    const helpings = process.env.PULSE_LATENCY_MSEC ? Math.ceil(1.5 * backendFrames(sampleRate)) : 0;
    const least = Math.max(deviceFrames(sampleRate, bufferFrames), ADAPTIVE_BUFFERS * bufferFrames, helpings);
    const capacity = Math.min(least, sampleRate);
    // Past the detour the server chooses by `PULSE_SINK`, and ALSA knows no device of that name.
    const id = isDetour ? "" : (device ?? "");
    const played = new Float32Array(capacity * channels);
    let handle: object;
    let queued: number;
    let takenAt: number;
    let beyondRing: number;

    function start(silentFrames: number): void {
      // Its ring has room for the deepest lead, and only what it captures tells how full that is.
      handle = addon.open(sampleRate, channels, 32, MOST_MILLISECONDS, true, id);
      queued = addon.writeSync(handle, new Float32Array(silentFrames * channels));
      takenAt = Number.POSITIVE_INFINITY;
      beyondRing = backendFrames(sampleRate);
      // A server fills its own buffer as a stream starts, and had better do so with silence.
      addon.flush(handle);
    }

    /** A stream's buffer can't grow, so a new stream follows on from what the old one has yet to play. */
    function lengthenBuffer(): void {
      const old = handle;
      setTimeout(() => addon.close(old), (1000 * (queued + 2 * beyondRing)) / sampleRate);
      dropShortBuffer();
      start(queued + capacity);
    }

    start(1);
    return {
      sampleRate,
      channels,
      speakers,
      bufferFrames: capacity,
      get latencyFrames() {
        return capacity + beyondRing;
      },
      queuedFrames() {
        let taken = 0;
        for (let frames = addon.read(handle, played); frames > 0; frames = addon.read(handle, played)) taken += frames;
        const left = queued - taken;
        queued = Math.max(0, left);
        if (taken === 0) return left;
        // If miniaudio's own thread is held up, the system's buffer runs dry and the ring does not.
        const now = performance.now();
        const hasRunDry = left >= 0 && ((now - takenAt) * sampleRate) / 1000 - taken > beyondRing;
        takenAt = now;
        if (!hasRunDry) return left;
        underrun();
        if (hasShortBuffer()) lengthenBuffer();
        return queued;
      },
      write(samples: Float32Array) {
        const frames = addon.writeSync(handle, samples);
        queued += frames;
        return frames;
      },
      // The stream plays on, since starting it again would delay the next sound.
      rest() {},
      close: () => addon.close(handle),
    };
  },
} satisfies OutputAdapter<{ device?: string }>;
