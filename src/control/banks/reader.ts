// Reads a bank and its audio into a draft, which changes nothing until the library takes it.

import type { EncodedFile } from "../../protocol/decode-jobs.ts";
import { fileWarning } from "../../protocol/reports.ts";
import type { LoadHooks } from "../host.ts";
import { blames } from "../schema.ts";
import { BANK_LIMITS, type BankContents, parseBank, pathsOf } from "./format.ts";
import type { BankLibrary, Draft } from "./library.ts";
import { type BankMistake, findMistakes, MOST_MISTAKES, mistakeOf } from "./mistakes.ts";
import { type Declaration, type Json, parseSound } from "./sections.ts";
import {
  type BankProgress,
  type FetchSettings,
  type FoundSound,
  SoundFetch,
  samplesKey,
  sideBySide,
  type WantedSound,
} from "./sound-files.ts";

export interface Reading extends FetchSettings {
  readonly locales: readonly string[];
  /** JSON to take for what its file says. */
  readonly draft?: object | undefined;
  readonly onProgress?: ((progress: BankProgress) => void) | undefined;
}

/** A bank's contents, and the file that its paths are relative to. */
interface Document extends BankContents {
  readonly beside: EncodedFile | undefined;
}

/** A sound that has to be fetched. */
interface Job {
  readonly declaration: Declaration;
  readonly wanted: WantedSound;
  readonly before: FoundSound | undefined;
}

/** "zh-Hant-TW", "zh-Hant" and "zh". */
const widened = (locale: string): string[] =>
  Array.from(locale.matchAll(/[-_]|$/g), ({ index }) => locale.slice(0, index)).reverse();

export class BankReader {
  /** The bank, and the files that it named when it was last read, mistakes or not. */
  files: readonly EncodedFile[] = [];
  readonly #library: BankLibrary;
  readonly #owner: { readonly name: string };
  readonly #source: readonly EncodedFile[] | object;
  /** The last that the library took. */
  #taken: Document | undefined;

  /** `source` is the bank's file in its spellings, or its JSON. */
  constructor(library: BankLibrary, owner: { readonly name: string }, source: readonly EncodedFile[] | object) {
    this.#library = library;
    this.#owner = owner;
    this.#source = source;
  }

  /** What the library last took. */
  get json(): object | undefined {
    return this.#taken?.json;
  }

  /** Hands the draft to `take`, and then frees whatever audio the library has no use for. */
  async read(reading: Reading, take: (draft: Promise<Draft>) => Promise<void>): Promise<void> {
    const sounds = new Map<string, FoundSound>();
    const before = new Set(Array.from(this.#library.listings.values(), ({ sound }) => sound?.entry));
    const document = this.#readDocument(reading);
    try {
      await take(document.then((read) => this.#draft(read, reading, sounds)));
      this.#taken = await document;
    } finally {
      for (const [key, { entry }] of sounds)
        if (!before.has(entry) && this.#library.listings.get(key)?.sound?.entry !== entry) entry.unload();
    }
  }

  async #readDocument({ signal, fresh, changed, draft }: Reading): Promise<Document> {
    const [source, { name }] = [this.#source, this.#owner];
    const files = Array.isArray(source) ? (source as EncodedFile[]) : undefined;
    if (!draft && this.#taken && changed?.size === 0) return this.#taken;
    if (draft || !files) {
      const bytes = new TextEncoder().encode(JSON.stringify(draft ?? source));
      return { ...parseBank(name, bytes), beside: this.#taken?.beside ?? files?.[0] };
    }
    const request = { limit: BANK_LIMITS.bytes, fresh };
    const { bytes, index } = await this.#library.core.platform.decoding.read(files, request, {
      signal,
      onWarning() {},
    });
    return { ...parseBank(name, bytes), beside: files[index] };
  }

  /** A sound that fails is one more mistake. */
  async #draft(document: Document, reading: Reading, sounds: Map<string, FoundSound>): Promise<Draft> {
    const { core, loader } = this.#library;
    const mistakes = [...document.mistakes];
    const jobs = this.#plan(document, reading, sounds, mistakes);
    const fetch = new SoundFetch(core, loader, reading);
    const whole = jobs.flatMap(({ wanted }) => (wanted.settings.stream ? [] : wanted));
    const failures = new Map<Job, BankMistake>();
    await Promise.all([
      reading.onProgress && fetch.followProgress(whole, reading.onProgress),
      sideBySide(jobs, async (job) => {
        const { key, file, name } = job.declaration;
        try {
          if (!reading.signal.aborted && failures.size < MOST_MISTAKES)
            sounds.set(key, await fetch.fetch(job.wanted, job.before));
        } catch (error) {
          failures.set(job, mistakeOf(file, `sounds.${name}`, error, blames.has(error as Error) ? undefined : ".file"));
        }
      }),
    ]);
    mistakes.push(...jobs.flatMap((job) => failures.get(job) ?? []));
    return { owner: this.#owner, declarations: document.declarations, sounds, mistakes };
  }

  /** Settles the sounds that need no fetching, and returns the others. */
  #plan(document: Document, reading: Reading, sounds: Map<string, FoundSound>, mistakes: BankMistake[]): Job[] {
    const { core, loader, listings } = this.#library;
    const { declarations, fallbackLocale, beside } = document;
    const locales = reading.locales.flatMap(widened).concat(fallbackLocale ?? []);
    const held = new Map<string, FoundSound>();
    for (const { sound } of reading.fresh ? [] : listings.values())
      if (sound?.place && sound.entry.kind === "clip" && !sound.entry.unloaded)
        held.set(samplesKey(sound.wanted), sound);
    const [files, jobs] = [beside ? [beside] : [], [] as Job[]];
    for (const declaration of declarations) {
      const { key, file, name, json, section } = declaration;
      if (section !== "sounds" || mistakes.length >= MOST_MISTAKES) continue;
      const before = listings.get(key)?.owner === this.#owner ? listings.get(key)?.sound : undefined;
      const plan = (given: Json): void => {
        const settings = parseSound(given);
        const wanted = {
          name,
          settings,
          places: pathsOf(settings, locales).map((path) =>
            core.platform.locate(path, beside).map((file) => ({ ...file, watched: beside?.watched })),
          ),
        };
        const twin = before ? undefined : held.get(samplesKey(wanted));
        const isInUse = before?.place !== undefined && samplesKey(before.wanted) === samplesKey(wanted);
        files.push(...wanted.places.flat());
        if (twin) sounds.set(key, { ...twin, wanted, entry: loader.share(twin.entry, { ...settings, name }) });
        else if (!settings.lazy || isInUse) jobs.push({ declaration, wanted, before });
        else if (before?.entry.fetch && JSON.stringify(before.wanted) === JSON.stringify(wanted))
          sounds.set(key, before);
        else sounds.set(key, this.#standIn(key, wanted));
      };
      mistakes.push(...findMistakes(file, `sounds.${name}`, json, plan).mistakes);
    }
    this.files = files;
    return jobs;
  }

  /** A lazy sound, which loads when it is first used. After a failure, the next use tries again. */
  #standIn(key: string, wanted: WantedSound): FoundSound {
    const library = this.#library;
    const { core, loader } = library;
    let loading: Promise<void> | undefined;
    const load = async ({ signal }: LoadHooks): Promise<void> => {
      const fetch = new SoundFetch(core, loader, { signal: signal as AbortSignal, fresh: false });
      const found = await fetch.fetch(wanted, undefined);
      if (!library.supply(key, entry, found)) found.entry.unload();
    };
    const entry = loader.standIn({ ...wanted.settings, name: wanted.name }, () => {
      if (loading) return loading;
      loading = loader.cancellable({}, load);
      const awaited = loading
        .catch((error) => {
          loading = undefined;
          if (core.link.closed || library.listings.get(key)?.sound?.entry !== entry) return;
          library.giveUp(entry);
          core.link.warn(fileWarning(`"${wanted.name}" could not be loaded:`, error));
        })
        .finally(() => loader.reloads.delete(awaited));
      loader.reloads.add(awaited);
      return loading;
    });
    return { wanted, entry };
  }
}
