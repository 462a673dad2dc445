import { type Backend, type BackendDevice, recordWith, run, USUAL_RATE } from "./programs.ts";

/** One of ffmpeg's input devices. */
interface Driver {
  readonly listArgs: readonly string[];
  parse(listing: string): BackendDevice[];
  inputArgs(id: string): string[];
}

const device = (id: string, name: string, isDefault: boolean): BackendDevice => ({
  id,
  name,
  isDefault,
  sampleRate: USUAL_RATE,
});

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

export const ffmpeg: Backend = {
  async list() {
    const { listArgs, parse } = ffmpegDriver(process.platform);
    const { stdout, stderr } = await run("ffmpeg", ["-hide_banner", "-nostdin", ...listArgs]);
    return parse(`${stdout}\n${stderr}`);
  },

  record({ id, sampleRate }, _followsDefault, hooks) {
    // Otherwise it studies the input before it passes any on.
    const atOnce = ["-probesize", "32", "-analyzeduration", "0"];
    const input = ffmpegDriver(process.platform).inputArgs(id);
    const output = ["-ac", "1", "-ar", String(sampleRate), "-f", "f32le", "-flush_packets", "1", "pipe:1"];
    const args = ["-loglevel", "error", "-nostdin", ...atOnce, ...input, ...output];
    return recordWith("ffmpeg", args, { overflow: /frame dropped/ }, hooks);
  },
};
