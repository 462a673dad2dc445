// A bank as the game has it: reading it, reading it again, and watching its files.

import type { EncodedFile } from "../../protocol/decode-jobs.ts";
import { messageOf, TuttiError } from "../../protocol/errors.ts";
import { fileWarning } from "../../protocol/reports.ts";
import type { LoadHooks } from "../host.ts";
import {
  abortSignal,
  blames,
  boolean,
  callback,
  check,
  convert,
  either,
  type Input,
  isObject,
  list,
  optional,
  options,
  parse,
  wrong,
} from "../schema.ts";
import { BANK_LIMITS, type BankContents, localeName, parseBank, pathsOf } from "./format.ts";
import { BankLibrary, type Draft, type Listing } from "./library.ts";
import { type BankMistake, findMistakes, MOST_MISTAKES, mistakeOf } from "./mistakes.ts";
import { type Json, parseSound } from "./sections.ts";
import {
  type BankProgress,
  type FetchSettings,
  type FoundSound,
  SoundFetch,
  samplesKey,
  sideBySide,
  type WantedSound,
} from "./sound-files.ts";

export { BankLibrary };

/** A bank whose server tells when it changes. Importing one through `tutti-audio/vite` gives this. */
export interface LiveBank {
  readonly url: string;
  /** Calls the listener after each change, with the URLs of the files, until the function that it returns is called. */
  watch?(listener: (changed?: readonly string[]) => void): () => void;
}

/** A bank's path or URL, or its JSON as an object, whose paths are then relative to the page or the working folder. */
export type BankSource = string | URL | LiveBank | { readonly version: number; readonly [section: string]: unknown };

const locales = convert(either("a locale, or a list of them", localeName, list(localeName)), (given) => [given].flat());

const bankOptions = options({
  /** What `{locale}` in a path stands for, or several to try in turn. After `"pt-BR"` comes `"pt"`, and last the bank's `fallbackLocale`. */
  locale: optional(locales, []),
  /** Called as the audio comes. */
  onProgress: optional(callback<(progress: BankProgress) => void>()),
  /** Aborting rejects with the code `"aborted"`, and leaves nothing of the bank. */
  signal: optional(abortSignal),
  /** In Node: reload whenever the bank or one of its files is saved. A mistake is then a `"bad-bank"` warning. Default false. */
  watch: optional(boolean, false),
});

/** For `mixer.loadBank`. */
export interface BankOptions extends Input<typeof bankOptions> {}

/** In milliseconds. A program that saves a file writes it in pieces. */
const SETTLING_TIME = 80;

interface Reading extends FetchSettings {
  readonly onProgress?: ((progress: BankProgress) => void) | undefined;
}

/** A bank that has been loaded. The mixer finds what it has made by name. */
export class Bank {
  /** The path or URL that it came from, or a stand-in. */
  readonly name: string;
  readonly #library: BankLibrary;
  readonly #source: readonly EncodedFile[] | object;
  /** Aborted when it is unloaded. */
  readonly #life = new AbortController();
  #locales: readonly string[];
  /** Settles when the last change has. */
  #changing: Promise<unknown> = Promise.resolve();
  /** What the last reading made of it, mistakes or not. */
  #last:
    | { readonly beside: EncodedFile | undefined; readonly contents: BankContents; files: EncodedFile[] }
    | undefined;
  /** The last contents that were taken. */
  #taken: { readonly beside: EncodedFile | undefined; readonly contents: BankContents } | undefined;

  private constructor(library: BankLibrary, source: BankSource, chosen: readonly string[]) {
    const place = typeof source === "string" || source instanceof URL ? source : (source as LiveBank | undefined)?.url;
    if (!place && !(isObject(source) && !(source instanceof Promise)))
      throw wrong("source", "the path or URL of a bank, or its JSON", source);
    this.name = place ? String(place) : "the bank";
    this.#library = library;
    this.#source = place ? library.core.platform.locate(place) : (source as object);
    this.#locales = chosen;
  }

  /** @internal */
  static async load(library: BankLibrary, source: BankSource, given: BankOptions): Promise<Bank> {
    const { link, platform } = library.core;
    const { locale, signal, watch, onProgress: delegate } = parse("loadBank", bankOptions, given);
    const bank = new Bank(library, source, locale);
    const onProgress =
      delegate && ((progress: BankProgress) => link.callDelegate("onProgress", () => delegate(progress)));
    if (watch && !(platform.watchFiles && Array.isArray(bank.#source) && "path" in bank.#source[0]))
      throw wrong("watch", "left out but for a file in Node. In a browser, tutti-audio/vite watches", watch);
    await bank.#withDraft(signal, { fresh: false, onProgress }, (draft, own) => library.add(draft, own));
    const stop = watch
      ? bank.#watchFiles()
      : (source as LiveBank).watch?.((changed) => void bank.#follow(changed && new Set(changed)));
    if (stop) bank.#life.signal.addEventListener("abort", stop);
    return bank;
  }

  /** The first of the locales that it was given, if any. */
  get locale(): string | undefined {
    return this.#locales[0];
  }

  get unloaded(): boolean {
    return this.#life.signal.aborted;
  }

  /** @internal What it has now. */
  get listings(): Listing[] {
    return [...this.#library.listings.values()].filter(({ owner }) => owner === this);
  }

  /** Reads its files again, and changes what has changed, under playing voices. If it rejects, nothing has changed. */
  reload(): Promise<void> {
    return this.#inTurn(() => this.#update({ fresh: true }));
  }

  /** Loads the sounds that have `{locale}` in another. A line that is playing plays to its end. If it rejects, nothing has changed. */
  async setLocale(locale: string | readonly string[]): Promise<void> {
    const chosen = check("locale", locales, locale);
    return this.#inTurn(async () => {
      const before = this.#locales;
      this.#locales = chosen;
      await this.#update({ fresh: false, changed: new Set() }).catch((error) => {
        this.#locales = before;
        throw error;
      });
    });
  }

  /** Stops its voices, and frees its names and its audio. What another bank names stays until that is unloaded too. */
  unload(): void {
    if (this.unloaded) return;
    this.#life.abort();
    this.#library.remove(this);
  }

  #inTurn(change: () => Promise<void>): Promise<void> {
    const done = this.#changing.then(change);
    this.#changing = done.catch(() => {});
    return done;
  }

  #update(reading: Omit<Reading, "signal">): Promise<void> {
    return this.#withDraft(this.#life.signal, reading, async (read, signal) => {
      const draft = await read;
      if (signal.aborted) throw new TuttiError("aborted", `${this.name}: it was unloaded`);
      this.#library.update([draft]);
    });
  }

  /** Whatever audio `use` has not taken is freed afterwards. */
  #withDraft(
    outer: AbortSignal | undefined,
    reading: Omit<Reading, "signal">,
    use: (draft: Promise<Draft>, signal: AbortSignal) => Promise<void>,
  ): Promise<void> {
    const library = this.#library;
    return library.loader.cancellable({ signal: outer }, async ({ signal = this.#life.signal }) => {
      const sounds = new Map<string, FoundSound>();
      const before = new Set(Array.from(library.listings.values(), ({ sound }) => sound?.entry));
      try {
        await use(this.#read({ ...reading, signal }, sounds), signal);
        this.#taken = this.#last;
      } finally {
        for (const [key, { entry }] of sounds)
          if (library.listings.get(key)?.sound?.entry !== entry && !before.has(entry)) entry.unload();
      }
    });
  }

  async #readContents({
    signal,
    fresh,
    changed,
  }: Reading): Promise<{ beside: EncodedFile | undefined; contents: BankContents }> {
    const source = this.#source;
    if (this.#taken && changed?.size === 0) return this.#taken;
    if (!Array.isArray(source))
      return { beside: undefined, contents: parseBank(this.name, new TextEncoder().encode(JSON.stringify(source))) };
    const { decoding } = this.#library.core.platform;
    const { bytes, index } = await decoding.read(
      source,
      { limit: BANK_LIMITS.bytes, fresh },
      { signal, onWarning() {} },
    );
    return { beside: source[index], contents: parseBank(this.name, bytes) };
  }

  /** It rejects only if the bank can't be read at all, and not before its loads have ended. */
  async #read(reading: Reading, sounds: Map<string, FoundSound>): Promise<Draft> {
    const { core, loader, listings } = this.#library;
    const { beside, contents } = await this.#readContents(reading);
    const { declarations, fallbackLocale } = contents;
    const chosen = this.#locales.flatMap((locale) => [locale, locale.split(/[-_]/)[0]]).concat(fallbackLocale ?? []);
    const mistakes = [...contents.mistakes];
    const held = new Map<string, FoundSound>();
    for (const { sound } of listings.values())
      if (sound?.entry.kind === "clip" && sound.place && !sound.entry.unloaded)
        held.set(samplesKey(sound.wanted), sound);
    const jobs: { key: string; root: string; wanted: WantedSound; before: FoundSound | undefined }[] = [];
    this.#last = { beside, contents, files: [] };
    for (const { key, name, json, section } of declarations) {
      if (section !== "sounds" || mistakes.length >= MOST_MISTAKES) continue;
      const before = listings.get(key)?.sound;
      const plan = (given: Json): void => {
        const settings = parseSound(given);
        const wanted = {
          name,
          settings,
          places: pathsOf(settings, chosen).map((path) => core.platform.locate(path, beside)),
        };
        const twin = !before && !reading.fresh && held.get(samplesKey(wanted));
        this.#last?.files.push(...wanted.places.flat());
        if (twin) sounds.set(key, { ...twin, wanted, entry: loader.share(twin.entry, { ...settings, name }) });
        else if (!settings.lazy || (before?.place && samplesKey(before.wanted) === samplesKey(wanted)))
          jobs.push({ key, root: `sounds.${name}`, wanted, before });
        else if (before?.entry.fetch && JSON.stringify(before.wanted) === JSON.stringify(wanted))
          sounds.set(key, before);
        else sounds.set(key, this.#standIn(key, wanted));
      };
      mistakes.push(...findMistakes(this.name, `sounds.${name}`, json, plan).mistakes);
    }
    const fetch = new SoundFetch(core, loader, reading);
    const whole = jobs.flatMap(({ wanted }) => (wanted.settings.stream ? [] : wanted));
    const failures = new Map<string, BankMistake>();
    await Promise.all([
      reading.onProgress && fetch.followProgress(whole, reading.onProgress),
      sideBySide(jobs, async ({ key, root, wanted, before }) => {
        try {
          if (!reading.signal.aborted && failures.size < MOST_MISTAKES)
            sounds.set(key, await fetch.fetch(wanted, before));
        } catch (error) {
          failures.set(key, mistakeOf(this.name, root, error, blames.has(error as Error) ? undefined : ".file"));
        }
      }),
    ]);
    mistakes.push(...jobs.flatMap(({ key }) => failures.get(key) ?? []));
    return { owner: this, declarations, sounds, mistakes };
  }

  /** A lazy sound, which loads when it is first used. After a failure, the next use tries again. */
  #standIn(key: string, wanted: WantedSound): FoundSound {
    const library = this.#library;
    const { core, loader } = library;
    let loading: Promise<void> | undefined;
    const load = async ({ signal }: LoadHooks): Promise<void> => {
      const found = await new SoundFetch(core, loader, { signal: signal as AbortSignal, fresh: false }).fetch(
        wanted,
        undefined,
      );
      if (!library.supply(key, entry, found)) found.entry.unload();
    };
    const entry = loader.standIn({ ...wanted.settings, name: wanted.name }, () => {
      if (loading) return loading;
      loading = loader.cancellable({}, load);
      const awaited = loading
        .catch((error) => {
          loading = undefined;
          library.giveUp(entry);
          if (!core.link.closed) core.link.warn(fileWarning(`"${wanted.name}" could not be loaded:`, error));
        })
        .finally(() => loader.reloads.delete(awaited));
      loader.reloads.add(awaited);
      return loading;
    });
    return { wanted, entry };
  }

  /** Reloads after a change that the game did not ask for. Resolves with whether the bank was taken. */
  async #follow(changed: ReadonlySet<string> | undefined): Promise<boolean> {
    const { link } = this.#library.core;
    try {
      await this.#inTurn(() => this.#update({ fresh: true, changed }));
      return true;
    } catch (error) {
      if (!link.closed && !this.unloaded) link.warn({ code: "bad-bank", message: messageOf(error) });
      return false;
    }
  }

  /** Returns a function that ends it. */
  #watchFiles(): () => void {
    const { platform, link } = this.#library.core;
    let changed = new Set<string>();
    let timer: ReturnType<typeof setTimeout> | undefined;
    let stop: (() => void) | undefined;
    const end = (): void => {
      clearTimeout(timer);
      stop?.();
    };
    const reload = async (): Promise<void> => {
      const saved = changed;
      changed = new Set();
      // What was saved beside a mistake has yet to be heard.
      if (!(await this.#follow(saved))) for (const path of saved) changed.add(path);
      watch();
    };
    const watch = (): void => {
      const old = stop;
      const paths = [...(this.#source as EncodedFile[]), ...(this.#last?.files ?? [])].flatMap((file) =>
        "path" in file ? file.path : [],
      );
      stop =
        link.closed || this.unloaded
          ? undefined
          : platform.watchFiles?.(paths, (path) => {
              changed.add(path);
              clearTimeout(timer);
              timer = setTimeout(reload, SETTLING_TIME);
            });
      old?.();
    };
    watch();
    return end;
  }
}
