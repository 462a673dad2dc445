// Makes what ships of a bank: an ordinary bank, whose sounds are Opus in few files with hashed names.

import { readFileSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { type BankMistake, bankError, mistakeOf } from "../control/banks/mistakes.ts";
import type { Json, SoundSettings } from "../control/banks/sections.ts";
import { abortSignal, callback, integer, list, number, optional, options, parse, text } from "../control/schema.ts";
import type { ParsedSpan } from "../control/sounds/source.ts";
import { TuttiError } from "../protocol/errors.ts";
import { decodeSound } from "./audio.ts";
import {
  type BankFile,
  bytesOf,
  filesOf,
  isFile,
  LOCALE,
  type Place,
  patternsOf,
  placesOfSound,
  readBank,
} from "./bank-file.ts";
import { type Converted, Converter, hashOf, type Job } from "./converter.ts";
import { DECLARATIONS_HEADER, declarationsOf } from "./declarations.ts";
import { OPUS_RATE } from "./opus-file.ts";
import { checkFolder, exists, publish, refusal, writeWhole } from "./output-folder.ts";
import { namesInEffects, type Play, playsOf, stemsOf } from "./uses.ts";

export { declarationsOf };

export interface BuildOptions {
  /** The path of the bank. The built one has the same name. */
  bank: string;
  outDir: string;
  /** The paths of other banks whose things it names, or that name its own. They are only read. */
  others?: readonly string[] | undefined;
  /** Keeps encoded sounds for the next build. Default: `node_modules/.cache/tutti` in the working folder. */
  cacheDir?: string | undefined;
  /** The path of the `.d.ts` file to write. Default: none. */
  declarations?: string | undefined;
  /** The loudness that each sound is brought to, in LUFS, as far as its peaks allow. Stems keep theirs. Default: as it is. */
  normalize?: number | undefined;
  /** In bits a second, for stereo. Mono gets two thirds. Default 96,000. */
  bitrate?: number | undefined;
  signal?: AbortSignal | undefined;
  /** Counts sounds. */
  onProgress?: ((done: number, total: number) => void) | undefined;
}

export const BITRATES = [16_000, 510_000] as const;
export const LOUDNESSES = [-70, 0] as const;

const buildOptions = options({
  bank: text(),
  outDir: text(),
  others: optional(list(text()), []),
  cacheDir: optional(text(), "node_modules/.cache/tutti"),
  declarations: optional(text()),
  normalize: optional(number(...LOUDNESSES)),
  bitrate: optional(integer(...BITRATES)),
  signal: optional(abortSignal),
  onProgress: optional(callback<(done: number, total: number) => void>()),
});

/** In bytes: the largest sound that is packed, and the largest pack, which is fetched again when any of it changes. */
const PACKING = { sound: 2 ** 18, pack: 2 ** 20 };

/** What a sound has become. */
interface BuiltSound {
  /** By locale. */
  readonly lines: Map<string, Converted>;
  /** What plays where no line does, or always. */
  plain?: Converted;
  /** Those that come before any plain file stay as they are. */
  readonly urls: string[];
}

/** Takes the first of a sound's files that can be read, for each locale. */
async function buildSound(bank: BankFile, job: Job, converter: Converter): Promise<BuiltSound> {
  const built: BuiltSound = { lines: new Map(), urls: [] };
  const failures = new Map<string | undefined, unknown>();
  const places = placesOfSound(bank, job.settings);
  for (const place of places) {
    const { name, path, locale } = place;
    if (!path) built.urls.push(name);
    if (!path || built.lines.has(locale as string) || !isFile(path)) continue;
    try {
      const converted = await converter.convert(place, job);
      failures.delete(locale);
      if (locale === undefined) built.plain = converted;
      else built.lines.set(locale, converted);
    } catch (error) {
      if (!(error instanceof TuttiError)) throw error;
      failures.set(locale, error);
    }
    if (built.plain) break;
  }
  if (failures.size > 0) throw [...failures.values()][0];
  if (built.plain || built.lines.size + built.urls.length > 0) return built;
  throw new TuttiError("not-found", `${patternsOf(job.settings).join(", ")}: there is no such file`);
}

const versionsOf = ({ lines, plain }: BuiltSound): Converted[] => [...lines.values(), ...(plain ? [plain] : [])];

/** Gives each sound its `file` and `bytes`, and adds the files' contents by name. */
function layOut(bank: BankFile, sounds: ReadonlyMap<string, BuiltSound>, files: Map<string, Uint8Array>) {
  const layout = new Map<string, { file: string | string[]; bytes: number[] | undefined }>();
  const nameFor = (stem: string, ...contents: (Uint8Array | string)[]): string =>
    `${stem.replace(/[^\w-]+/g, "-").slice(0, 60)}-${hashOf(...contents).slice(0, 10)}`;
  const names = new Map<string, string>();
  const packs: { size: number; parts: Uint8Array[]; sounds: Map<string, number[]> }[] = [];
  const packed = new Map<string, { pack: (typeof packs)[0]; range: number[] }>();
  for (const [name, { lines, plain, urls }] of sounds) {
    const { stream, lazy, bytes: range } = bank.sounds.get(name) as SoundSettings;
    const isOneFile = plain && lines.size + urls.length === 0;
    const hash = plain ? hashOf(plain.bytes) : "";
    if (isOneFile && !stream && !lazy && plain.extension === ".opus" && plain.bytes.length <= PACKING.sound) {
      const { length } = plain.bytes;
      if (!packed.has(hash)) {
        if ((packs.at(-1)?.size ?? Infinity) + length > PACKING.pack)
          packs.push({ size: 0, parts: [], sounds: new Map() });
        const pack = packs[packs.length - 1];
        packed.set(hash, { pack, range: [pack.size, pack.size + length] });
        pack.parts.push(plain.bytes);
        pack.size += length;
      }
      const place = packed.get(hash);
      place?.pack.sounds.set(name, place.range);
      continue;
    }
    const paths = [...urls];
    if (lines.size > 0) {
      const stem = nameFor(name, ...[...lines].flatMap(([locale, { bytes }]) => [locale, bytes]));
      const pattern = `${stem}.${LOCALE}${[...lines.values()][0].extension}`;
      for (const [locale, { bytes }] of lines) files.set(pattern.replace(LOCALE, locale), bytes);
      paths.push(pattern);
    }
    if (plain) {
      const file = names.get(hash) ?? nameFor(name, plain.bytes) + plain.extension;
      names.set(hash, file);
      files.set(file, plain.bytes);
      paths.push(file);
    }
    const bytes = isOneFile && !stream ? [0, plain.bytes.length] : paths.length === urls.length ? range : undefined;
    layout.set(name, { file: paths.length > 1 ? paths : paths[0], bytes: bytes && [...bytes] });
  }
  for (const { parts, sounds: ranges } of packs) {
    const file = `${nameFor("pack", ...parts)}.bin`;
    files.set(file, Buffer.concat(parts));
    for (const [name, bytes] of ranges) layout.set(name, { file, bytes });
  }
  return layout;
}

/** What one of a sound's frames has become, for each of its files. A span of `play` counts them as they are loaded. */
const ratiosOf = (all: readonly Converted["rates"][], most = Infinity): number[] =>
  all.map(([before, after]) => Math.min(most, after) / Math.min(most, before));

const countsFrames = (span: unknown): span is ParsedSpan =>
  typeof span === "object" &&
  ((span as ParsedSpan | null)?.startFrame ?? (span as ParsedSpan | null)?.endFrame) !== undefined;

/** For a sound of another bank, as that bank's build will have it. There are none if it is of no bank that is known. */
async function foreignRatios(name: string, others: readonly BankFile[], isExact: boolean): Promise<number[]> {
  const bank = others.find(({ sounds }) => sounds.has(name));
  const settings = bank?.sounds.get(name);
  if (!bank || !settings) return [];
  const places = placesOfSound(bank, settings);
  const file = places.find(({ path }) => path && isFile(path)) as Place | undefined;
  if (!file || isExact) return [1];
  const { sampleRate } = await decodeSound(file.name, bytesOf(file.path as string, settings), settings, undefined);
  return ratiosOf([[sampleRate, OPUS_RATE]], settings.maxSampleRate);
}

/** The text of the built bank, in which each span in frames has the ratio of the sounds that it is for. */
function rescaled(bank: BankFile, json: Json, ratios: ReadonlyMap<unknown, readonly number[]>): string {
  const mistakes: BankMistake[] = [];
  const rescale = (value: unknown, path: string): unknown => {
    if (typeof value !== "object" || value === null) return value;
    if (Array.isArray(value)) return value.map((item, i) => rescale(item, `${path}[${i}]`));
    const [ratio = 1, ...different] = new Set(ratios.get(value));
    if (different.length > 0 || Number.isNaN(ratio)) {
      const cause = different.length > 0 ? "sounds of different sample rates" : "a sound of another bank";
      const message = `${path} counts the frames of ${cause}, and building changes those. Give it in seconds`;
      mistakes.push({ file: bank.name, path, message });
    }
    const entries = Object.entries(value).map(([key, inner]) => [
      key,
      ratios.has(value) && key.endsWith("Frame")
        ? Math.round(inner * ratio)
        : rescale(inner, path ? `${path}.${key}` : key),
    ]);
    return Object.fromEntries(entries);
  };
  const result = JSON.stringify(rescale(json, ""));
  if (mistakes.length > 0) throw bankError(mistakes);
  return result;
}

/** It resolves with names in `outDir`. `files` has all that ship, the bank too. If it rejects, the last build is whole. */
export async function buildBank(given: BuildOptions): Promise<{ bank: string; files: string[] }> {
  const settings = parse("buildBank", buildOptions, given);
  const { outDir, declarations, signal, onProgress } = settings;
  const [bank, ...others] = await Promise.all([settings.bank, ...settings.others].map(readBank));
  if (bank.mistakes.length > 0) throw bankError(bank.mistakes);
  const source = resolve(bank.name);
  checkFolder(outDir, source);
  if (
    declarations &&
    exists(declarations) &&
    !readFileSync(declarations, "utf8").startsWith(DECLARATIONS_HEADER.trim())
  )
    throw refusal(declarations, "it exists, and no build wrote it");

  const [plays, exact] = [playsOf([bank, ...others]), namesInEffects([bank, ...others])];
  const stems = stemsOf([bank, ...others]);
  const converter = new Converter(join(settings.cacheDir, hashOf(source)), settings);
  const sounds = new Map<string, BuiltSound>();
  const mistakes: BankMistake[] = [];
  onProgress?.(0, bank.sounds.size);
  for (const [name, sound] of bank.sounds) {
    const job = { settings: sound, plays: plays.get(name) ?? [], isExact: exact.has(name), isStem: stems.has(name) };
    await buildSound(bank, job, converter).then(
      (built) => sounds.set(name, built),
      (error) => mistakes.push(mistakeOf(bank.name, `sounds.${name}`, error, ".file")),
    );
    if (signal?.aborted) throw new TuttiError("aborted", `${bank.name}: building was aborted`);
    onProgress?.(sounds.size + mistakes.length, bank.sounds.size);
  }
  if (mistakes.length > 0) throw bankError(mistakes);

  const ratios = new Map<unknown, number[]>();
  const note = (spans: readonly unknown[], more: readonly number[]): void => {
    for (const span of spans) ratios.set(span, [...new Set([...(ratios.get(span) ?? []), ...more])]);
  };
  const spansOf = (all: readonly Play[]): unknown[] =>
    all.flatMap(({ region, loop }) => [region, loop]).filter(countsFrames);
  for (const [name, all] of plays) {
    const [spans, built] = [spansOf(all), sounds.get(name)];
    if (spans.length === 0) continue;
    const rates = built && versionsOf(built).map((version) => version.rates);
    const found = rates
      ? ratiosOf(rates, bank.sounds.get(name)?.maxSampleRate)
      : await foreignRatios(name, others, exact.has(name));
    note(spans, found.length > 0 ? found : [built ? 1 : Number.NaN]);
  }
  const files = new Map<string, Uint8Array>();
  const layout = layOut(bank, sounds, files);
  const json: Record<string, unknown> = { ...bank.json, $schema: undefined };
  const sections = new Map<string, [string, Json][]>();
  for (const { section, name, json: own } of bank.declarations) {
    const built = section === "sounds" && sounds.get(name);
    const rates = built ? versionsOf(built).map((version) => version.rates) : [];
    if (built) note(Object.values(own.sprites ?? {}).filter(countsFrames), ratiosOf(rates));
    if (!sections.has(section)) sections.set(section, []);
    sections.get(section)?.push([name, built ? { ...own, ...layout.get(name) } : own]);
  }
  for (const [section, things] of sections) json[section] = Object.fromEntries(things);
  files.set(basename(source), Buffer.from(rescaled(bank, json, ratios)));

  const inputs = [bank, ...others].flatMap((each) => [each.name, ...filesOf(each).map(({ path }) => path)]);
  publish(outDir, source, files, inputs);
  if (declarations) writeWhole(declarations, declarationsOf(bank.declarations));
  converter.prune();
  return { bank: basename(source), files: [...files.keys()] };
}
