// Finds what is wrong with banks: what a mixer refuses, what is missing on disk or left over, and what sounds bad.

import { dirname, join, relative, resolve } from "node:path";
import { type BankError, type BankMistake, MOST_MISTAKES } from "../control/banks/mistakes.ts";
import type { SoundSettings } from "../control/banks/sections.ts";
import { toDb } from "../dsp/levels.ts";
import { createOfflineMixer } from "../index.ts";
import { identityOf } from "../platform/node/file-claims.ts";
import type { Decoded } from "../protocol/decode-jobs.ts";
import { messageOf } from "../protocol/errors.ts";
import { CLICK, clippingOf, decodeSound, headOf, isTooLong, jumpOf } from "./audio.ts";
import {
  type BankFile,
  bytesOf,
  filesOf,
  isFile,
  LOCALE,
  namesIn,
  patternsOf,
  placeIn,
  placesOfSound,
  readBank,
} from "./bank-file.ts";
import { filesUnder, isAudio, isJson, Speller } from "./folders.ts";
import { cut, loopsOf, namesInEffects, type Play, playsOf, type Stretch } from "./uses.ts";

/** The kinds of finding that a game can live with. */
export const BLEMISHES = ["unused", "clipping", "clicks"] as const;

export interface Finding extends BankMistake {
  /** Missing for a mistake. */
  readonly kind?: (typeof BLEMISHES)[number];
}

export interface CheckOptions {
  /** Paths. They are loaded side by side, into one mixer. */
  readonly banks: readonly string[];
  /** Those that define the game's own effects and sources. */
  readonly modules: readonly string[];
  readonly signal: AbortSignal;
  /** Counts files. */
  onProgress?(done: number, total: number): void;
}

/** In bytes. The mixer only has to have seen each sound. */
const MEMORY_BUDGET = 2 ** 28;

const about = (bank: BankFile, path: string, text: string): BankMistake => ({
  file: bank.name,
  path,
  message: `${path}: ${text}`,
});

function mistakesIn(file: string, error: unknown): readonly BankMistake[] {
  return (error as BankError).mistakes ?? [{ file, path: "", message: messageOf(error).replace(`${file}: `, "") }];
}

const localesOf = (bank: BankFile): string[] => [...new Set(filesOf(bank).flatMap(({ locale }) => locale ?? []))];

/** A line needs a file for the fallback locale, or with no fallback for each locale that any line has. */
function findMissing(bank: BankFile): BankMistake[] {
  const speller = new Speller();
  const onDisk = localesOf(bank);
  const mistakes: BankMistake[] = [];
  for (const [name, settings] of bank.sounds) {
    const patterns = patternsOf(settings);
    const has = placesOfSound(bank, settings).flatMap(({ locale }) => locale ?? []);
    const hasPlain = patterns.some((pattern) => !pattern.includes(LOCALE));
    const needed = hasPlain ? [] : bank.fallbackLocale ? [bank.fallbackLocale] : onDisk.length > 0 ? onDisk : [LOCALE];
    // After "pt-BR" a mixer tries "pt".
    const locales = [
      ...has,
      ...needed.filter((locale) => locale === bank.fallbackLocale || !has.includes(locale.split(/[-_]/)[0])),
    ];
    const paths = patterns.flatMap((pattern) =>
      pattern.includes(LOCALE) ? locales.map((locale) => pattern.replaceAll(LOCALE, locale)) : pattern,
    );
    for (const path of new Set(paths)) {
      const isLocal = placeIn(bank, path).path && !/^file:/i.test(path);
      const fault = isLocal && mistakes.length < MOST_MISTAKES && speller.faultOf(bank.name, path);
      if (fault) mistakes.push(about(bank, `sounds.${name}.file`, fault));
    }
  }
  return mistakes;
}

/** What a mixer makes of the banks. */
async function load(banks: readonly BankFile[], { modules, signal }: CheckOptions): Promise<BankMistake[]> {
  const mixer = await createOfflineMixer({ memoryBudget: MEMORY_BUDGET });
  // Damage is told of where each file is decoded.
  mixer.on("warning", () => {});
  try {
    for (const module of modules) await mixer.addModule(module);
    const refusals = await Promise.all(
      banks.map((bank) =>
        mixer.loadBank(bank.name, { locale: [...localesOf(bank), "en"], signal }).then(
          () => [],
          (error) => mistakesIn(bank.name, error),
        ),
      ),
    );
    signal.throwIfAborted();
    // A bank that is refused takes its names with it, which is no fault of those that use them.
    const lost = banks.map(
      ({ declarations }, i) =>
        new Set(refusals[i].length > 0 ? declarations.map(({ name }) => JSON.stringify(name)) : []),
    );
    const causes = refusals.flatMap((mistakes, i) =>
      mistakes.filter(({ message }) => {
        const name = /(?:got|named) ("(?:[^"\\]|\\.)*")/.exec(message)?.[1];
        return !name || lost[i].has(name) || !lost.some((names) => names.has(name));
      }),
    );
    return causes.length > 0 ? causes : refusals.flat();
  } finally {
    await mixer.close();
  }
}

/** Finds what would keep the banks from loading, here or from a server. */
export async function validateBanks(options: CheckOptions): Promise<{ banks: BankFile[]; mistakes: BankMistake[] }> {
  const banks: BankFile[] = [];
  const mistakes: BankMistake[] = [];
  // A shell's pattern may give one twice.
  for (const name of new Map(options.banks.map((path) => [resolve(path), path])).values()) {
    await readBank(name).then(
      (bank) => banks.push(bank),
      (error) => mistakes.push(...mistakesIn(name, error)),
    );
  }
  const missing = banks.flatMap(findMissing);
  const told = new Set(missing.map(({ file, path }) => `${file} ${path}`));
  const refused = (await load(banks, options)).filter(({ file, path }) => !told.has(`${file} ${path}`));
  return { banks, mistakes: [...mistakes, ...missing, ...refused] };
}

const seconds = (time: number): string => `${time.toFixed(3)} s`;

/** The sprites and spans that begin after a sound has ended. A mixer sees only those of the file that it has loaded. */
function straySpans(
  sound: Decoded,
  { sprites, maxSampleRate = Infinity }: SoundSettings,
  plays: readonly Play[],
): string[] {
  const whole: Stretch = [0, sound.frames / sound.sampleRate];
  const spans = plays.flatMap(({ region, loop }) => [region, loop]).filter((span) => typeof span === "object");
  const parts = [
    ...Object.entries(sprites).map(
      ([name, span]) => [`the sprite "${name}"`, cut(span, sound.sampleRate, whole)] as const,
    ),
    ...spans.map(
      (span) =>
        [`a cue's span ${JSON.stringify(span)}`, cut(span, Math.min(maxSampleRate, sound.sampleRate), whole)] as const,
    ),
  ];
  return [
    ...new Set(
      parts.flatMap(([what, [start, end]]) =>
        end > start ? [] : `ends at ${seconds(whole[1])}, and has nothing for ${what}`,
      ),
    ),
  ];
}

/** Decodes every file of every sound, the lazy ones' and each locale's too. */
async function findBadAudio(
  banks: readonly BankFile[],
  known: readonly BankMistake[],
  options: CheckOptions,
): Promise<Finding[]> {
  const { signal, onProgress } = options;
  const [plays, exact] = [playsOf(banks), namesInEffects(banks)];
  const jobs = banks.flatMap((bank) =>
    [...bank.sounds].flatMap(([name, settings]) =>
      placesOfSound(bank, settings).flatMap(({ name: file, path }) =>
        path && isFile(path) ? { bank, name, settings, file, path } : [],
      ),
    ),
  );
  const findings: Finding[] = [];
  for (const [index, { bank, name, settings, file, path }] of jobs.entries()) {
    const report = (text: string, kind?: Finding["kind"]): void =>
      void findings.push({ ...about(bank, `sounds.${name}`, text), ...(kind && { kind }) });
    const isKnown = (): boolean =>
      known.some(
        (other) => other.file === bank.name && other.path === `sounds.${name}.file` && other.message.includes(file),
      );
    const uses = plays.get(name) ?? [];
    onProgress?.(index, jobs.length);
    try {
      const sound = await decodeSound(file, bytesOf(path, settings), settings, signal, report);
      const isUnseen = settings.lazy || settings.stream || patternsOf(settings).join() !== file;
      if (isUnseen) for (const text of straySpans(sound, settings, uses)) report(`"${file}" ${text}`);
      const clipped = exact.has(name) ? [] : clippingOf(sound);
      const places = clipped.length === 1 ? "at" : `in ${clipped.length} places, first at`;
      if (clipped.length > 0) report(`"${file}" clips ${places} ${seconds(clipped[0])}`, "clipping");
      for (const loop of loopsOf(sound, settings, uses)) {
        const jump = jumpOf(sound, loop);
        const where = `where it loops from ${seconds(loop[1])} to ${seconds(loop[0])}`;
        if (jump >= CLICK) report(`"${file}" clicks ${where}, with a jump of ${toDb(jump).toFixed(0)} dB`, "clicks");
      }
    } catch (error) {
      signal.throwIfAborted();
      if (!isTooLong(error, settings) && !isKnown()) report(messageOf(error));
    }
  }
  return findings;
}

/** Looks under the banks' folders and beside their files. What any other bank there names is in use too. */
async function findUnused(banks: readonly BankFile[], known: readonly BankMistake[]): Promise<Finding[]> {
  const owners = new Map<string, BankFile>();
  for (const bank of banks) {
    const root = dirname(resolve(bank.name));
    const outside = filesOf(bank).flatMap(({ path }) => (relative(root, path).startsWith("..") ? dirname(path) : []));
    const beside = [...new Set(outside)].flatMap((folder) =>
      namesIn(folder).flatMap((name) => (name.startsWith(".") ? [] : join(folder, name))),
    );
    for (const path of [...filesUnder(root), ...beside]) if (!owners.has(path)) owners.set(path, bank);
  }
  const all = [...banks];
  for (const path of [...owners.keys()].filter(isJson))
    all.push(
      ...(await readBank(path).then(
        (bank) => [bank],
        () => [],
      )),
    );
  const used = new Set(all.flatMap(filesOf).map(({ path }) => identityOf(path)));
  const findings: Finding[] = [];
  for (const [path, bank] of owners) {
    if (!isAudio(path) || used.has(identityOf(path))) continue;
    const name = `"${relative(dirname(bank.name), path).replaceAll("\\", "/")}"`;
    const isMeant = known.some(({ message }) => message.includes(name));
    if (!isMeant && (await headOf(path).catch(() => undefined)))
      findings.push({ file: bank.name, path: "", message: `${name} is in no bank`, kind: "unused" });
  }
  return findings;
}

export async function checkBanks(options: CheckOptions): Promise<{ banks: BankFile[]; findings: Finding[] }> {
  const { banks, mistakes } = await validateBanks(options);
  const bad = await findBadAudio(banks, mistakes, options);
  // A sound whose options can't be read may well name one of the files.
  const isWhole =
    banks.length === new Set(options.banks.map((path) => resolve(path))).size &&
    banks.every((bank) => bank.mistakes.length === 0);
  return { banks, findings: [...mistakes, ...bad, ...(isWhole ? await findUnused(banks, mistakes) : [])] };
}
