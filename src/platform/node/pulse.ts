// PulseAudio and PipeWire: their devices, the way that a device process reaches them, and where they move its stream.
import { execFile, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import type { DeviceInfo } from "../../control/output-node.ts";

/** libpulse makes a property of each such variable, under ALSA's plugin too. Containers repeat process ids. */
const TAG_VARIABLE = "PULSE_PROP_tutti.stream";
/** ALSA's plugin for the server stalls if the server's buffer is not the one that it asked for. */
export const ALSA_ENVIRONMENT = { PULSE_LATENCY_MSEC: undefined };
/** Left to itself, miniaudio asks for 25 ms and takes 19 at a time. With this it takes 10, as on other systems. */
const SHORT_BUFFER = { PULSE_LATENCY_MSEC: "13", TUTTI_PULSE_SHORT: "1" };
/** What miniaudio takes its caller's channels for, in ALSA's names. It blends them for a device that has any others. */
const ASSUMED_MAPS: Record<number, string> = {
  4: "FL,FR,FC,RC",
  6: "FL,FR,FC,LFE,SL,SR",
  8: "FL,FR,FC,LFE,RL,RR,SL,SR",
};
/** `pactl` ignores a broken pipe, so a shell ends it when its input closes, however this process has ended. */
const SUBSCRIBE = "pactl subscribe & read line; kill $!";

/** Whether this is a device process in which miniaudio reaches the server by way of ALSA. */
export const isDetour = process.env.TUTTI_PULSE_SERVER !== undefined;

/** In a device process: whether its streams get a short buffer on the server that its user has not asked for. */
export const hasShortBuffer = (): boolean => process.env.TUTTI_PULSE_SHORT !== undefined;

/** Streams that are opened from now on get the usual buffer. */
export function dropShortBuffer(): void {
  if (hasShortBuffer()) for (const name of Object.keys(SHORT_BUFFER)) delete process.env[name];
}

/** Its labels are translated, and the devices' names are not. */
function pactlEnvironment(): NodeJS.ProcessEnv {
  const { PULSE_SERVER, TUTTI_PULSE_SERVER = PULSE_SERVER } = process.env;
  return { ...process.env, PULSE_SERVER: TUTTI_PULSE_SERVER, LC_ALL: "C.UTF-8", LANGUAGE: "C" };
}

/** Rejects where there is no server, or no `pactl`. */
async function pactl(...args: string[]): Promise<string> {
  return (await promisify(execFile)("pactl", args, { env: pactlEnvironment(), timeout: 5000 })).stdout;
}

/** The entries of a `pactl list`, each with its heading. */
const list = async (kind: string): Promise<string[]> => (await pactl("list", kind).catch(() => "")).split(/^(?=\S)/m);

/** The number in an entry's heading. */
const indexOf = (entry: string): string | undefined => entry.match(/^.*#(\d+)/)?.[1];

const field = (text: string, label: string): string => text.match(new RegExp(`^\\t?${label}: (.*)$`, "m"))?.[1] ?? "";

/** It is empty where no server answers. */
export const serverAddress = async (): Promise<string> => field(await pactl("info").catch(() => ""), "Server String");

/** Rejects where no server answers. */
export async function serverDevices(): Promise<DeviceInfo[]> {
  const [info, sinks, sources] = await Promise.all([pactl("info"), list("sinks"), list("sources")]);
  const parse = (entries: string[], kind: DeviceInfo["kind"], defaultLabel: string): DeviceInfo[] =>
    entries
      .filter((entry) => field(entry, "Name") && ["", "n/a"].includes(field(entry, "Monitor of Sink")))
      .map((entry) => {
        const [id, name, format] = ["Name", "Description", "Sample Specification"].map((label) => field(entry, label));
        const [channels, sampleRate] = format.match(/\d+(?=ch|Hz)/g)?.map(Number) ?? [];
        return { kind, type: "default", id, name, isDefault: id === field(info, defaultLabel), channels, sampleRate };
      });
  return [...parse(sinks, "output", "Default Sink"), ...parse(sources, "input", "Default Source")];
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

/** What a built-in output plays through on Linux. */
export type SoundLibrary = { name: "alsa" } | { name: "miniaudio"; sink?: string | undefined; isPrompt?: boolean };

/**
 * Starts a device process in the environment that its library needs. The process can't set that itself, since in Bun
 * native code does not see changes to `process.env`.
 */
export async function startForServer<Started>(
  library: SoundLibrary,
  channels: number,
  start: (environment: NodeJS.ProcessEnv) => Promise<Started>,
): Promise<Started> {
  const tag = { [TAG_VARIABLE]: randomUUID() };
  if (library.name === "alsa") return start({ ...tag, ...ALSA_ENVIRONMENT });
  const direct = { ...tag, PULSE_SINK: library.sink ?? process.env.PULSE_SINK };
  const server = channels > 2 && (await serverAddress());
  if (!server) return start({ ...direct, ...(library.isPrompt && !process.env.PULSE_LATENCY_MSEC && SHORT_BUFFER) });
  // miniaudio labels 4, 6 and 8 channels for a server as AIFF does, with no LFE or rear pair, which no reordering mends.
  // When it finds no server it turns to ALSA, whose plugin for that same server labels them rightly.
  const folder = mkdtempSync(join(tmpdir(), "tutti-alsa-"));
  const config = join(folder, "alsa.conf");
  const detour = { PULSE_SERVER: "unix:/dev/null", TUTTI_PULSE_SERVER: server, ALSA_CONFIG_PATH: config };
  try {
    writeFileSync(config, detourConfig(channels));
    return await start({ ...direct, ...ALSA_ENVIRONMENT, ...detour });
  } catch {
    return await start(direct);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** In a device process: the entry of its stream, if it has one. */
export async function findStream(): Promise<string | undefined> {
  return (await list("sink-inputs")).findLast((entry) => entry.includes(`"${process.env[TAG_VARIABLE]}"`));
}

/**
 * In a device process, for its lifetime. The server moves a stream without a word to our libraries, so this resolves
 * with the sink that it is on, and from then on tells `moved` of each other.
 */
export async function followStream(moved: (id: string) => void): Promise<string | undefined> {
  if (!process.env[TAG_VARIABLE]) return undefined;
  let stream: string | undefined;
  let id: string | undefined;
  let isQueued = false;
  const look = async (): Promise<void> => {
    const before = id;
    isQueued = false;
    stream = await findStream();
    const sink = stream && (await list("sinks")).find((entry) => indexOf(entry) === field(stream as string, "Sink"));
    if (sink) id = field(sink, "Name");
    if (before !== undefined && id !== before) moved(id as string);
  };
  // Detached, since a game may play on after a Ctrl-C.
  const options = { env: pactlEnvironment(), detached: true };
  const shell = spawn("/bin/sh", ["-c", SUBSCRIBE], { ...options, stdio: ["pipe", "pipe", "ignore"] });
  // Moves then go unreported, which is no reason to stop the sound.
  shell.on("error", () => {});
  let looks = look();
  createInterface(shell.stdout).on("line", (line) => {
    // A look starts processes, so a burst of events, as from a dragged volume slider, shares one.
    if (isQueued || !line.includes(" on sink-input #") || (stream && indexOf(stream) !== indexOf(line))) return;
    isQueued = true;
    looks = looks.then(look);
  });
  await looks;
  if (id === undefined) shell.stdin.destroy();
  return id;
}
