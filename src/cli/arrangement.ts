// What `play` and `mix` share: their options, and the loading and scheduling of their files.

import { statSync } from "node:fs";
import { Cue } from "../control/voices/cue.ts";
import { reverb } from "../effects.ts";
import { createOfflineMixer, db, type Mixer, type OfflineMixerOptions, type Sound } from "../index.ts";
import { UsageError } from "./command.ts";
import { loadBanks, loadNamed, playCue } from "./cues.ts";
import {
  assignment,
  COMMON,
  describeOptions,
  integerIn,
  level,
  MODULE,
  numberIn,
  type Options,
  on,
  oneOf,
  parse,
  path,
  time,
  type Values,
} from "./options.ts";
import { clock } from "./terminal.ts";

type Room = keyof NonNullable<typeof reverb.definition.presets>;
const ROOMS = Object.keys(reverb.definition.presets ?? {}) as Room[];
const ROOM_LIST = `${ROOMS.slice(0, 4).join(", ")},\n${ROOMS.slice(4).join(", ")}`;
/** The mixer's own limit. */
const MAX_FILES = 8192;
/** As many as a game has by default, since a cue can take any number. */
const BANK_VOICES = 512;

const GENERAL = {
  volume: { short: "v", value: "LEVEL", reader: level, help: "Volume of the whole mix (default 1)" },
  duration: { short: "d", value: "TIME", reader: time, help: "End after this long at the latest" },
  "fade-out": { value: "TIME", reader: time, help: "Fade over the last part of --duration" },
  loop: { short: "l", reader: on, help: "Repeat every file, by its loop points if it has any" },
  reverb: { value: "ROOM", reader: oneOf(ROOMS), help: `Add reverb: ${ROOM_LIST}` },
  wet: { value: "LEVEL", reader: level, help: "Volume of the reverb (default 0.3)" },
  rate: { short: "r", value: "HERTZ", reader: integerIn(8000, 192000), help: "Sample rate (default 48000)" },
  channels: { short: "c", value: "COUNT", reader: oneOf([1, 2, 4, 6, 8]), help: "1, 2, 4, 6 or 8 (default 2)" },
  "no-limiter": { reader: on, help: "Let peaks rise above full scale" },
  set: { value: "NAME=VALUE", many: true, reader: assignment, help: "Set one of a bank's parameters" },
  locale: { value: "LOCALE", reader: path, help: "Choose the language of a bank's lines" },
  module: MODULE,
  ...COMMON,
} satisfies Options;

const PER_FILE = {
  gain: { short: "g", value: "LEVEL", reader: level, help: "Its volume (default 1)" },
  pan: { value: "PLACE", reader: numberIn(-1, 1), help: "From -1 for left to 1 for right" },
  pitch: { value: "RATIO", reader: numberIn(0.01, 64), help: "Its speed: 2 is an octave up" },
  at: { value: "TIME", reader: time, help: "When it comes in" },
  skip: { value: "TIME", reader: time, help: "How much of its start to leave out" },
} satisfies Options;

export type FileRequest = Values<typeof PER_FILE> & { name: string };
export type Request = Values<typeof GENERAL> & { files: FileRequest[]; banks: string[] };

/** Gives `undefined` once it has shown the help instead. */
export function readRequest<O extends Options>(
  args: string[],
  usage: string,
  own: O,
): (Request & Values<O>) | undefined {
  const general = { ...own, ...GENERAL };
  const { values, files: all } = parse(args, general, PER_FILE);
  const isBank = ({ name }: FileRequest): boolean => /\.json$|^https?:.*\.json[?#]/i.test(name);
  // What follows a bank and comes before the first cue is for all.
  const forAll = Object.assign({}, ...all.filter(isBank));
  const files: FileRequest[] = all.flatMap((file) => (isBank(file) ? [] : { ...forAll, ...file }));
  const banks = all.filter(isBank).map(({ name }) => name);
  const request = { ...values, files, banks } as Request & Values<O>;
  if (request.help) {
    console.log(`Usage: ${usage}\n\nOptions:\n${describeOptions(general)}\n`);
    console.log(`After a file for that file, or before the first for all:\n${describeOptions(PER_FILE)}\n`);
    console.log("A FILE that ends in .json is a bank, and the names of its cues and sounds can stand for files.");
    console.log("A LEVEL is a ratio (0.5) or decibels (-6dB). A TIME is 1.5 or 1:30.");
    return undefined;
  }
  if (banks.length > 0 && files.length === 0) throw new UsageError(`name a cue or a sound after ${banks[0]}`);
  const stray = banks.length === 0 && (["set", "locale", "module"] as const).find((name) => request[name]);
  if (stray) throw new UsageError(`--${stray} needs a bank`);
  if (files.length === 0) throw new UsageError(`no file was given; usage: ${usage}`);
  if (files.length > MAX_FILES) throw new UsageError(`${files.length} files were given, and the limit is ${MAX_FILES}`);
  if (request.duration === 0) throw new UsageError("--duration must be more than 0");
  if (request.wet !== undefined && !request.reverb) throw new UsageError("--wet needs --reverb");
  if ((request["fade-out"] ?? 0) > (request.duration ?? 0)) {
    throw new UsageError("--fade-out needs a --duration that is at least as long");
  }
  return request;
}

export function mixerOptionsFor(request: Request): OfflineMixerOptions {
  const { rate = 48000, channels = 2, files, banks } = request;
  const maxVoices = Math.max(files.length, banks.length > 0 ? BANK_VOICES : 0);
  return { sampleRate: rate, channels, maxVoices, limiter: !request["no-limiter"] };
}

/** Whether sound may go on after the last voice has ended. A bank has effects of its own. */
export const mayRing = ({ reverb, banks }: Request): boolean => reverb !== undefined || banks.length > 0;

/** A reverb's tail is over once it is below this. */
export const SILENCE = db(-80);
/** A mixer has room for only so many streams, so beyond these the smallest files are held in memory. */
const MOST_STREAMS = 48;
/** Takes the click out of a cut. */
const SHORTEST_FADE = 0.02;

/** Files that have been scheduled. Times are seconds from the start of the mix. */
export interface Arrangement {
  /** By the files' headers, which may only be estimates. Infinite if they loop. */
  readonly length: number;
  /** Resolves after the last file. It never rejects, and gives the first file that did not play through. */
  readonly ended: Promise<string | undefined>;
}

function sizeOf(name: string): number {
  try {
    return statSync(name).size;
  } catch {
    // A URL, or a file whose load will say what is wrong.
    return Number.MAX_SAFE_INTEGER;
  }
}

/** A stream's duration may be an estimate, so only playing it tells. */
async function endsBefore(name: string, offset: number): Promise<boolean> {
  const probe = await createOfflineMixer();
  const voice = probe.play(await probe.load(name, { stream: true }), { offset });
  await probe.render(0.05);
  await probe.close();
  return (await voice.ended) === "finished";
}

/** In turn, so that the error is always that of the first bad file. */
export async function loadFiles(mixer: Mixer, request: Request, signal: AbortSignal): Promise<(Sound | Cue)[]> {
  const { files, banks } = request;
  await loadBanks(mixer, request, signal);
  const bySize = files.map((file) => ({ file, size: sizeOf(file.name) })).sort((a, b) => b.size - a.size);
  const streamed = new Set(bySize.slice(0, MOST_STREAMS).map(({ file }) => file));
  const sounds: (Sound | Cue)[] = [];
  for (const file of files) {
    const named = banks.length > 0 && (await loadNamed(mixer, file.name));
    if (named) {
      sounds.push(named);
      continue;
    }
    const sound = await mixer.load(file.name, { stream: streamed.has(file), signal });
    if (file.skip && file.skip >= sound.duration && (await endsBefore(file.name, file.skip))) {
      throw new Error(`${file.name}: --skip passes its end, at about ${clock(sound.duration)}`);
    }
    sounds.push(sound);
  }
  return sounds;
}

/** `start` is in `mixer.time`. */
export function arrange(mixer: Mixer, sounds: readonly (Sound | Cue)[], request: Request, start: number): Arrangement {
  const { files, volume = 1, loop = false, wet = 0.3, duration } = request;
  // A bank's voices go where it sends them.
  const all = request.banks.length > 0 ? mixer.master : mixer.createSubmix({ volume });
  if (all === mixer.master) all.configure({ volume: volume * all.volume.value });
  const room = request.reverb && reverb({ preset: request.reverb, mix: 1 });
  const sends = room ? [{ to: mixer.createSubmix({ parent: all, effects: [room] }), volume: wet }] : [];
  if (duration !== undefined) {
    const seconds = Math.max(request["fade-out"] ?? 0, Math.min(SHORTEST_FADE, duration / 2));
    all.volume.to(0, { at: start + duration - seconds, seconds });
  }
  let length = loop ? Number.POSITIVE_INFINITY : 0;
  const endings = files.map(({ name, gain = 1, pan, pitch = 1, at = 0, skip = 0 }, index) => {
    const sound = sounds[index];
    const options = { volume: gain, pan, pitch, at: start + at, offset: skip, loop, sends };
    const { ended, seconds } =
      sound instanceof Cue
        ? playCue(mixer, sound, options)
        : { ended: mixer.play(sound, { ...options, submix: all }).ended, seconds: (sound.duration - skip) / pitch };
    length = Math.max(length, at + seconds);
    return ended.then((reason) =>
      reason === "finished" ? undefined : `${name}: it did not play to its end (${reason})`,
    );
  });
  return { length, ended: Promise.all(endings).then((problems) => problems.find(Boolean)) };
}
