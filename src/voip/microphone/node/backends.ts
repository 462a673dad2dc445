// The ways to capture in Node, and the choice among them.
import { messageOf, TuttiError } from "../../../platform/addon.ts";
import { ALSA_ENVIRONMENT, Child, PORT_AUDIO, probe, systemDevices } from "../../../platform/node/addon.ts";
import { denialIn, type Flow } from "../device-keeper.ts";
import { BACKENDS, type MicrophoneBackend, type MicrophoneDevice } from "../types.ts";
import { type RecorderHooks, recordWith, run } from "./programs.ts";

interface BackendDevice extends MicrophoneDevice {
  /** In hertz, where it is known. */
  readonly sampleRate?: number;
}

/** Each captures in a process of its own, so that no driver can crash or hang the game's. */
interface Backend {
  /** What to install. */
  readonly hint: string;
  /** Whether an empty list means that there is no microphone, so that no other backend is tried. */
  readonly isConclusive?: boolean;
  /** Rejects with the reason if the backend can't be used here. */
  list(): Promise<BackendDevice[]>;
  /** With `followsDefault`, the device is the default, and was not asked for by its id. */
  record(device: Required<BackendDevice>, hooks: RecorderHooks, followsDefault: boolean): Flow;
}

const USUAL_RATE = 48000;

const isInput = ({ kind }: { kind: string }): boolean => kind === "input";

const PAREC_MESSAGES = {
  overflow: /^Stream overrun/,
  moved: /^Stream moved/,
  routine: /^(Time:|Opening|Connection established|Connected to|Stream (successfully|started|buffer)|Buffer|Using)/,
};

/** PulseAudio, and PipeWire through its PulseAudio server. */
const parec: Backend = {
  hint: "pulseaudio-utils",
  // Others would take the server's default, which is then the monitor of an output: the player's own sound.
  isConclusive: true,

  async list() {
    // The list alone does not say why it is empty.
    const { succeeded, stderr } = await run("pactl", ["info"]);
    if (!succeeded) throw new Error(`the sound server gives "${stderr.trim().split("\n")[0]}"`);
    return (await systemDevices()).filter(isInput);
  },

  record({ id, sampleRate }, hooks, followsDefault) {
    const format = ["--raw", "--format=float32le", "--channels=1", `--rate=${sampleRate}`, "--latency-msec=4"];
    const device = followsDefault ? [] : [`--device=${id}`];
    // The server moves the stream of an unplugged device to another, and only `--verbose` tells of that.
    const args = ["--verbose", "--client-name=Tutti", "--stream-name=Microphone", ...format, ...device];
    return recordWith("parec", args, PAREC_MESSAGES, hooks);
  },
};

/** Reads `arecord -L`. Of a card's many aliases, `plughw` is the one that converts to any format. */
export function parseAlsaDevices(listing: string): BackendDevice[] {
  const entries = listing.matchAll(/^(default|plughw:.*)$(?:\n[ \t]+(.*))?/gm);
  return Array.from(entries, ([, id, name = id]) => ({ id, name, isDefault: id === "default" }));
}

/** ALSA. */
const arecord: Backend = {
  hint: "alsa-utils",
  async list() {
    const devices = parseAlsaDevices((await run("arecord", ["-L"])).stdout);
    if (devices.length !== 1) return devices;
    // With no card, "default" is listed whether or not anything stands behind it.
    const { succeeded } = await run("arecord", ["--file-type=raw", "--period-time=10000", "--samples=1", "/dev/null"]);
    return succeeded ? devices : [];
  },

  record({ id, sampleRate }, hooks) {
    const format = ["--file-type=raw", "--format=FLOAT_LE", "--channels=1", `--rate=${sampleRate}`];
    // In microseconds. A long buffer adds no delay to capture. `--quiet` would hide overruns.
    const timing = ["--period-time=10000", "--buffer-time=500000"];
    const messages = { overflow: /^overrun!!!/, routine: /^Recording raw data/ };
    return recordWith("arecord", [`--device=${id}`, ...format, ...timing], messages, hooks);
  },
};

/** The PortAudio process's first message. */
export interface PortAudioSetup {
  readonly name: string;
  readonly sampleRate: number;
}

/** PortAudio, through `naudiodon` or `naudiodon2`. */
const naudiodon: Backend = {
  hint: `naudiodon ("npm install ${PORT_AUDIO[0]}")`,
  list: async () => (await probe("naudiodon")).filter(isInput),

  record({ id, sampleRate }, hooks) {
    const child = new Child("voip/microphone/node/threads/portaudio.js", ALSA_ENVIRONMENT);
    child.process.on("message", (message) => {
      if (message instanceof Float32Array) hooks.samples(message);
    });
    const ended = child.ask({ name: id, sampleRate } satisfies PortAudioSetup).then(() => child.ended, messageOf);
    return { ended, stop: () => void child.kill() };
  },
};

/** One of ffmpeg's input devices. */
interface Driver {
  readonly listArgs: readonly string[];
  parse(listing: string): BackendDevice[];
  inputArgs(id: string): string[];
}

const device = (id: string, name: string, isDefault: boolean): BackendDevice => ({ id, name, isDefault });

const avfoundation: Driver = {
  listArgs: ["-f", "avfoundation", "-list_devices", "true", "-i", ""],
  // The numbers change as devices come and go, so they go by the unique id that newer versions print, or else by name.
  // The list does not say which is the default.
  parse(listing) {
    const [, audio = ""] = listing.split("AVFoundation audio devices:");
    const entries = audio.matchAll(/^\[.*?\] \[\d+\] (.+?)(?: {2}\[(uid:.*?)\](?: \[serial:.*\])?)?$/gm);
    const found = Array.from(entries, ([, name, id = name]) => device(id, name, false));
    return found.length > 0 ? [device("default", "Default", true), ...found] : [];
  },
  inputArgs: (id) =>
    id.startsWith("uid:")
      ? ["-f", "avfoundation", "-audio_device_id", id, "-i", "none:none"]
      : ["-f", "avfoundation", "-i", `none:${id}`],
};

const dshow: Driver = {
  listArgs: ["-f", "dshow", "-list_devices", "true", "-i", "dummy"],
  // Older versions put audio devices under a heading, and newer ones tag each. DirectShow has no default.
  parse(listing) {
    const heading = listing.indexOf("DirectShow audio devices");
    return [...listing.matchAll(/^\[.*?\] +"(.*)"(?: \((.*)\))?\r?\n\[.*?\] +Alternative name "(.*)"/gm)]
      .filter(({ 2: tags, index }) => tags?.includes("audio") ?? (heading >= 0 && index > heading))
      .map(([, name, , id], index) => device(id, name, index === 0));
  },
  // In milliseconds. Its own choice is half a second.
  inputArgs: (id) => ["-f", "dshow", "-audio_buffer_size", "20", "-i", `audio=${id}`],
};

const pulse: Driver = {
  listArgs: ["-sources", "pulse"],
  parse: (listing) =>
    Array.from(listing.matchAll(/^([* ]) (\S+) \[(.*)\]/gm), ([, mark, id, name]) =>
      device(id, name, mark === "*"),
    ).filter(({ id }) => !id.endsWith(".monitor")),
  // 10 ms of 16-bit samples, in bytes.
  inputArgs: (id) => ["-f", "pulse", "-name", "Tutti", "-channels", "1", "-fragment_size", "960", "-i", id],
};

export const ffmpegDriver = (platform: string): Driver =>
  platform === "darwin" ? avfoundation : platform === "win32" ? dshow : pulse;

const ffmpeg: Backend = {
  hint: "ffmpeg",
  async list() {
    const { listArgs, parse } = ffmpegDriver(process.platform);
    const { stdout, stderr } = await run("ffmpeg", ["-hide_banner", "-nostdin", ...listArgs]);
    return parse(`${stdout}\n${stderr}`);
  },

  record({ id, sampleRate }, hooks) {
    // Otherwise it studies the input before it passes any on.
    const atOnce = ["-probesize", "32", "-analyzeduration", "0"];
    const input = ffmpegDriver(process.platform).inputArgs(id);
    const output = ["-ac", "1", "-ar", String(sampleRate), "-f", "f32le", "-flush_packets", "1", "pipe:1"];
    const args = ["-loglevel", "error", "-nostdin", ...atOnce, ...input, ...output];
    return recordWith("ffmpeg", args, { overflow: /frame dropped/ }, hooks);
  },
};

const BY_NAME: Record<MicrophoneBackend, Backend> = { parec, arecord, naudiodon, ffmpeg };

const preferred = (): readonly MicrophoneBackend[] =>
  ["darwin", "win32"].includes(process.platform) ? ["naudiodon", "ffmpeg"] : BACKENDS;

export interface FoundBackend {
  readonly name: MicrophoneBackend;
  readonly backend: Backend;
  /** At least one. */
  readonly devices: readonly Required<BackendDevice>[];
}

export const describe = ({ id, name, isDefault }: MicrophoneDevice): MicrophoneDevice => ({ id, name, isDefault });

/** Yields the backends that find a device, best first. A refusal is never worked round through another. */
async function* search(names: readonly MicrophoneBackend[], reasons: string[]): AsyncGenerator<FoundBackend> {
  for (const name of names) {
    const backend = BY_NAME[name];
    try {
      const devices = (await backend.list()).map((each) => ({
        ...describe(each),
        sampleRate: each.sampleRate ?? USUAL_RATE,
      }));
      if (devices.length > 0) {
        yield { name, backend, devices };
        continue;
      }
      reasons.push(`${name} lists none`);
      if (backend.isConclusive) return;
    } catch (thrown) {
      const denial = denialIn(messageOf(thrown));
      if (denial) throw denial;
      reasons.push(messageOf(thrown));
    }
  }
}

/** The named backend, or the first that finds a device. */
export async function findBackend(only: MicrophoneBackend | undefined): Promise<FoundBackend> {
  const names = only ? [only] : preferred();
  const reasons: string[] = [];
  for await (const found of search(names, reasons)) return found;
  const hint = names.map((name) => BY_NAME[name].hint).join(" or ");
  throw new TuttiError(
    "device-failed",
    `No microphone was found: ${reasons.join("; ")}. Capture needs a device, and ${hint}.`,
  );
}

/** Every backend that finds a device, up to any that refuses. */
export async function findBackends(): Promise<FoundBackend[]> {
  const all: FoundBackend[] = [];
  try {
    for await (const found of search(preferred(), [])) all.push(found);
  } catch {
    // A list has no place for the refusal, and opening a microphone reports it.
  }
  return all;
}
