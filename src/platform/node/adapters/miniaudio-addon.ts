// The addon of `@audio/speaker`, and how it can reach the speakers. Finding that changes the environment, so it needs a process of its own.

import { mkdtempSync, readdirSync, readlinkSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { DeviceFormat } from "../../../control/output-node.ts";
import { packageFailure } from "../packages.ts";
import { field, findStream, pactl } from "../pulse.ts";
import { keepAlsaBuffer, systemOrder } from "./streams.ts";

export interface MiniaudioDevice {
  id: string;
  name: string;
  default: boolean;
}

interface Addon {
  open(rate: number, channels: number, bits: number, milliseconds: number, capture?: boolean, device?: string): object;
  writeSync(handle: object, samples: Float32Array): number;
  /** With `capture`: takes the frames that have been played since the last call, silence included. */
  read(handle: object, samples: Float32Array): number;
  /** Starts a device that has been given any audio. */
  flush(handle: object): void;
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

/** The channels that miniaudio can play in their right places. */
export interface Route extends Pick<DeviceFormat, "channels" | "speakers"> {
  /** Whether it leads to a sound server by way of ALSA. */
  readonly isDetour?: boolean;
  /** A device that is opened within `open` takes the route. */
  take<Opened>(open: () => Opened | Promise<Opened>): Promise<Opened>;
}

/** What miniaudio takes its caller's channels for, in ALSA's names. It blends them for a device that has any others. */
const ASSUMED_MAPS: Record<number, string> = {
  4: "FL,FR,FC,RC",
  6: "FL,FR,FC,LFE,SL,SR",
  8: "FL,FR,FC,LFE,RL,RR,SL,SR",
};
/** The one surround map that miniaudio gives a server rightly: L, R, C, BL and BR. */
const CHANNELS_WITHOUT_LFE = 5;

const directly: Route["take"] = async (open) => open();
const openTrial = (channels: number): object => loadAddon().open(48000, channels, 32, 20);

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
function findBackend(): "card" | "server" | "none" {
  const addon = loadAddon();
  if (process.platform !== "linux") return addon.devices?.().length === 0 ? "none" : "card";
  const before = openFiles();
  const handle = openTrial(2);
  const opened = openFiles().filter((file) => !before.includes(file));
  addon.close(handle);
  if (opened.some((file) => /^\/dev\/(snd|dsp)/.test(file))) return "card";
  return opened.some((file) => file.startsWith("socket:")) ? "server" : "none";
}

/** A device that claims the map that miniaudio assumes, so that each channel reaches the plugin untouched. */
function detourConfig(channels: number): string {
  const table = Array.from({ length: channels }, (_, channel) => `ttable.${channel}.${channel} 1`).join(" ");
  // The address stays out of the text, where it would have to be quoted.
  const plugin = 'type pulse server { @func getenv vars [ TUTTI_PULSE_SERVER ] default "" }';
  // Only a route can claim a map. It needs mapped memory below it, and takes floats only through a plug.
  const slave = `slave { channels ${channels} format S32 pcm { type mmap_emul slave.pcm { ${plugin} } } }`;
  const route = `type route chmap [ "${ASSUMED_MAPS[channels]}" ] ${table} ${slave}`;
  return `pcm.default { type plug slave { channels ${channels} format S32 pcm { ${route} } } }`;
}

/**
 * miniaudio labels 4, 6 and 8 channels for a server as AIFF does, with no LFE or rear pair, which no reordering mends.
 * When it finds no server it turns to ALSA, whose plugin for that same server labels them rightly.
 */
function detourTo(server: string, channels: number): Route["take"] {
  return async (open) => {
    const folder = mkdtempSync(join(tmpdir(), "tutti-alsa-"));
    const config = join(folder, "alsa.conf");
    const before = { ...process.env };
    const changes = { PULSE_SERVER: "unix:/dev/null", TUTTI_PULSE_SERVER: server, ALSA_CONFIG_PATH: config };
    try {
      writeFileSync(config, detourConfig(channels));
      Object.assign(process.env, changes);
      keepAlsaBuffer();
      return await open();
    } finally {
      for (const name of Object.keys(changes)) delete process.env[name];
      Object.assign(process.env, before);
      rmSync(folder, { recursive: true, force: true });
    }
  };
}

/** The plugin may not be installed, and miniaudio would not say so. */
async function reachesServer(take: Route["take"], channels: number): Promise<boolean> {
  const handle = await take(() => openTrial(channels));
  const stream = await findStream();
  loadAddon().close(handle);
  return stream !== undefined;
}

/** Throws if miniaudio would play to nowhere. */
export async function findRoute(channels: number): Promise<Route> {
  const backend = findBackend();
  if (backend === "none") throw new Error("no audio device was found");
  if (backend === "card" || channels <= 2) return { channels, take: directly };
  const server = field(await pactl("info").catch(() => ""), "Server String");
  if (!server) return { channels: 2, take: directly };
  const take = detourTo(server, channels);
  const isOpen = await reachesServer(take, channels).catch(() => false);
  if (!isOpen) return { channels: CHANNELS_WITHOUT_LFE, take: directly };
  return { channels, speakers: systemOrder(channels), isDetour: true, take };
}
