// Drafts a bank from the files in a folder.

import { basename, dirname, extname, join, posix, relative, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { BANK_VERSION, parseJson } from "../control/banks/format.ts";
import type { Json } from "../control/banks/sections.ts";
import type { Decoded } from "../protocol/decode-jobs.ts";
import { messageOf } from "../protocol/errors.ts";
import { MAX_CHANNELS } from "../protocol/limits.ts";
import { headOf } from "./audio.ts";
import { isFile, LOCALE, readJsonBytes } from "./bank-file.ts";
import { AUDIO_EXTENSIONS, filesUnder, isAudio, isJson } from "./folders.ts";
import { withSlashes } from "./serving.ts";
import { type Sprite, spriteMapOf } from "./sprite-maps.ts";

/** In seconds. A longer sound is streamed, since a minute of stereo takes 12 MB or more. */
const LONG = 20;
/** A take's number, as in `step-01`, `step_2`, `step3` or `step (4)`. */
const NUMBERED = /[\s_.-]*(\d+|\(\d+\))$/;

export interface DraftOptions {
  readonly folder: string;
  /** Where the bank is to be, which its paths are relative to. */
  readonly bank: string;
  readonly signal: AbortSignal;
  /** Told of what is left out. */
  onWarning(message: string): void;
}

/** One sound, in all the formats that it has. */
interface Recording {
  readonly paths: string[];
  readonly head: Decoded;
  readonly sprites: Map<string, Sprite>;
}

/** Something that a cue can play. */
interface Take {
  /** The name that its cue would have, with all its folders. */
  readonly path: string;
  readonly item: string | Json;
  readonly loops: boolean;
  readonly isLong: boolean;
}

const pathFrom = (from: string, to: string): string => withSlashes(relative(from, to));
const stemOf = (path: string): string => path.slice(0, path.length - extname(path).length);
const inOrder = new Intl.Collator("en", { numeric: true }).compare;

/** By path with no extension. */
async function findRecordings(files: readonly string[], options: DraftOptions): Promise<Map<string, Recording>> {
  const rank = (path: string): number => AUDIO_EXTENSIONS.indexOf(extname(path).toLowerCase());
  const recordings = new Map<string, Recording>();
  for (const path of files.filter(isAudio).sort((a, b) => inOrder(stemOf(a), stemOf(b)) || rank(a) - rank(b))) {
    options.signal.throwIfAborted();
    try {
      const steps = pathFrom(dirname(options.bank), path);
      if (/\p{Cc}/u.test(steps) || steps.includes(LOCALE) || !isFile(join(dirname(options.bank), steps)))
        throw new Error(`${path}: a bank can't spell its name`);
      const head = await headOf(path);
      const recording: Recording = recordings.get(stemOf(path)) ?? { paths: [], head, sprites: new Map() };
      recordings.set(stemOf(path), recording);
      recording.paths.push(path);
    } catch (error) {
      options.onWarning(`left out ${messageOf(error)}`);
    }
  }
  return recordings;
}

/** Gives a sprite map's sprites to its recording. Its paths are a page's, so their folders may mean nothing here. */
async function addSprites(
  path: string,
  recordings: Map<string, Recording>,
  { onWarning }: DraftOptions,
): Promise<void> {
  const read = readJsonBytes(path).then((bytes) => spriteMapOf(parseJson(path, bytes).json));
  const map = await read.catch(() => undefined);
  if (!map) return;
  const named = map.files.map((file) => stemOf(file.replaceAll("\\", "/").replace(/[?#].*/, "")));
  const near = [...named, ...named.map((file) => basename(file)), stemOf(basename(path))];
  const anywhere = [...recordings.keys()].filter((stem) => named.some((file) => basename(file) === basename(stem)));
  const stems = [...near.map((file) => join(dirname(path), file)), ...(anywhere.length === 1 ? anywhere : [])];
  const recording = recordings.get(stems.find((stem) => recordings.has(stem)) as string);
  if (!recording) return onWarning(`left out ${path}: the audio of its sprites is not in the folder`);
  const { frames, sampleRate } = recording.head;
  for (const sprite of map.sprites) {
    const [start, end] = [sprite.start, sprite.end].map((time) => Math.round(time * sampleRate));
    if (sprite.name && start >= 0 && start < Math.min(end, frames)) recording.sprites.set(sprite.name, sprite);
    else onWarning(`left out the sprite "${sprite.name}" of ${path}: it holds no audio`);
  }
}

/** Gives each path its last step as its name, unless another ends in the same. */
function shortNames(paths: readonly string[]): (path: string) => string {
  const counts = new Map<string, number>();
  for (const path of new Set(paths)) counts.set(posix.basename(path), (counts.get(posix.basename(path)) ?? 0) + 1);
  return (path) => (counts.get(posix.basename(path)) === 1 ? posix.basename(path) : path);
}

/** By path. Numbered takes make one cue. Long ones are pieces of music and loops are layers, so those stay apart. */
function groupTakes(takes: readonly Take[]): Map<string, Take[]> {
  const familyOf = ({ path, loops, isLong }: Take): string | undefined =>
    loops || isLong ? undefined : path.replace(NUMBERED, "").replace(/\/$/, "") || undefined;
  const sizes = new Map<string | undefined, number>();
  for (const take of takes) sizes.set(familyOf(take), (sizes.get(familyOf(take)) ?? 0) + 1);
  const apart = new Set(takes.flatMap((take) => (familyOf(take) ? [] : take.path)));
  const groups = new Map<string, Take[]>();
  for (const take of takes) {
    const family = familyOf(take);
    const path = family && (sizes.get(family) as number) > 1 && !apart.has(family) ? family : take.path;
    groups.get(path)?.push(take) ?? groups.set(path, [take]);
  }
  return groups;
}

/** The project's own copy, or else this package's. */
function schemaFrom(folder: string): string {
  for (let above = folder; ; above = dirname(above)) {
    const path = join(above, "node_modules/tutti-audio/bank.schema.json");
    if (isFile(path)) return pathFrom(folder, path).replace(/^(?!\.)/, "./");
    if (above === dirname(above))
      return pathFrom(folder, fileURLToPath(new URL("../../bank.schema.json", import.meta.url)));
  }
}

export async function draftBank(options: DraftOptions) {
  const [folder, home] = [resolve(options.folder), dirname(resolve(options.bank))];
  const files = filesUnder(options.folder);
  const recordings = await findRecordings(files, options);
  for (const path of files.filter(isJson)) await addSprites(path, recordings, options);

  const pathOf = (stem: string): string => pathFrom(folder, stem);
  const soundName = shortNames([...recordings.keys()].map(pathOf));
  const sounds = new Map<string, string | Json>();
  const takes: Take[] = [];
  for (const [stem, { paths, head, sprites }] of recordings) {
    const [path, sound] = [pathOf(stem), soundName(pathOf(stem))];
    const all = paths.map((each) => pathFrom(home, each));
    const file = all.length > 1 ? all : all[0];
    // A sprite must start at once, so its sheet stays in memory.
    const isLong = sprites.size === 0 && head.frames > LONG * head.sampleRate;
    const spans = [...sprites.values()].map(({ name, start, end }) => [name, { start, end }]);
    const more = {
      ...(isLong && { stream: true }),
      ...(head.channels.length > MAX_CHANNELS && { mono: true }),
      ...(spans.length > 0 && { sprites: Object.fromEntries(spans) }),
    };
    sounds.set(sound, all.length > 1 || Object.keys(more).length > 0 ? { file, ...more } : all[0]);
    if (sprites.size === 0) takes.push({ path, item: sound, loops: head.loop !== undefined, isLong });
    for (const { name, loop } of sprites.values())
      takes.push({ path: `${path}/${name}`, item: { sound, region: name }, loops: loop, isLong: false });
  }
  const groups = groupTakes(takes);
  const cueName = shortNames([...groups.keys()]);
  const cues = new Map<string, Json>();
  for (const [path, group] of groups) {
    const [{ item, loops }] = group;
    // A sound can be played by its own name.
    if (group.length === 1 && typeof item === "string" && !loops) continue;
    const name = group.length === 1 && typeof item === "string" ? item : cueName(path);
    cues.set(name, { sounds: group.map((take) => take.item), ...(loops && { defaults: { loop: true } }) });
  }
  return {
    $schema: schemaFrom(home),
    version: BANK_VERSION,
    sounds: Object.fromEntries(sounds),
    cues: Object.fromEntries(cues),
  };
}

/** JSON as a person would lay it out, with whatever fits on one line. */
export function layOutJson(value: unknown, indent = ""): string {
  if (typeof value !== "object" || value === null) return JSON.stringify(value);
  const isList = Array.isArray(value);
  const parts = Object.entries(value).map(
    ([key, inner]) => (isList ? "" : `${JSON.stringify(key)}: `) + layOutJson(inner, `${indent}  `),
  );
  const line = isList ? `[${parts.join(", ")}]` : parts.length > 0 ? `{ ${parts.join(", ")} }` : "{}";
  if (parts.length === 0 || (indent.length > 2 && line.length <= 90 && !line.includes("\n"))) return line;
  return `${line[0]}\n${parts.map((part) => `${indent}  ${part}`).join(",\n")}\n${indent}${line.at(-1)}`;
}
