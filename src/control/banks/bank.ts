// A bank as the game has it.

import { Command } from "../../protocol/commands.ts";
import type { EncodedFile } from "../../protocol/decode-jobs.ts";
import { messageOf, TuttiError } from "../../protocol/errors.ts";
import { takingTurns } from "../../protocol/requests.ts";
import type { FileWatcher } from "../host.ts";
import {
  abortSignal,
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
import { localeName } from "./format.ts";
import type { BankLibrary, Draft, Listing } from "./library.ts";
import { BankReader, type Reading } from "./reader.ts";
import { type BankProgress, placeOf } from "./sound-files.ts";

/** @internal */
export { BankLibrary } from "./library.ts";

/** A bank whose server tells when it changes. Importing one through `tutti-audio/vite` gives this. */
export interface LiveBank {
  readonly url: string;
  /** @internal JSON to take for what its file says. */
  readonly draft?: object;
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

/** A bank that has been loaded. The mixer finds what it has made by name. */
export class Bank {
  /** The path or URL that it came from, or a stand-in. */
  readonly name: string;
  readonly #library: BankLibrary;
  readonly #reader: BankReader;
  /** Aborted when it is unloaded. */
  readonly #life = new AbortController();
  #locales: readonly string[];
  readonly #inTurn = takingTurns();
  /** The files that were saved beside a mistake, and so have yet to be heard. */
  #unheard: readonly string[] = [];

  private constructor(
    library: BankLibrary,
    name: string,
    source: readonly EncodedFile[] | object,
    chosen: readonly string[],
  ) {
    this.name = name;
    this.#library = library;
    this.#reader = new BankReader(library, this, source);
    this.#locales = chosen;
  }

  /** @internal */
  static async load(library: BankLibrary, source: BankSource, given: BankOptions): Promise<Bank> {
    const { link, platform } = library.core;
    const { locale, signal, watch, onProgress: delegate } = parse("loadBank", bankOptions, given);
    const place = typeof source === "string" || source instanceof URL ? source : (source as LiveBank | undefined)?.url;
    if (!place && (!isObject(source) || source instanceof Promise))
      throw wrong("source", "the path or URL of a bank, or its JSON", source);
    // An offline mixer waits for its streams, so they must not wait for it.
    const watched =
      (watch || (source as LiveBank | undefined)?.watch !== undefined) && link.host.takenFrame === Infinity;
    const files = place ? platform.locate(place).map((file) => ({ ...file, watched })) : undefined;
    if (watch && !(files && "path" in files[0]))
      throw wrong("watch", "left out but for a file in Node. In a browser, tutti-audio/vite watches", watch);
    const bank = new Bank(library, String(place || "the bank"), files ?? (source as object), locale);
    const onProgress =
      delegate && ((progress: BankProgress) => link.callDelegate("onProgress", () => delegate(progress)));
    await bank.#read(
      signal,
      { fresh: false, locales: locale, onProgress, draft: place ? (source as LiveBank).draft : undefined },
      (draft, own) => library.add(draft, own),
    );
    await bank.#prepareEffects(signal);
    const stop = watch ? bank.#watchFiles() : (source as LiveBank).watch?.((changed) => void bank.#follow(changed));
    if (stop) library.watches.set(bank, stop);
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

  /** @internal What it says, once it has loaded. */
  get json(): object {
    return this.#reader.json as object;
  }

  /** @internal Takes other JSON for what its file says, until it is next read. With `fresh` its sounds are read again too. */
  redraft(draft: object, fresh = false): Promise<void> {
    return this.#change(() => ({ fresh, locales: this.#locales, draft, changed: fresh ? undefined : new Set() }));
  }

  /** Reads its files again, and changes what has changed, under playing voices. If it rejects, nothing has changed. */
  reload(): Promise<void> {
    return this.#change(() => ({ fresh: true, locales: this.#locales }));
  }

  /** Loads the sounds that have `{locale}` in another. A line that is playing plays to its end. If it rejects, nothing has changed. */
  async setLocale(locale: string | readonly string[]): Promise<void> {
    const chosen = check("locale", locales, locale);
    return this.#change(() => ({ fresh: false, locales: chosen, changed: new Set() }));
  }

  /** Stops its voices, and frees its names and its audio. What another bank names stays until that is unloaded too. */
  unload(): void {
    if (this.unloaded) return;
    this.#life.abort();
    this.#library.remove(this);
  }

  /** Changes take turns, and `plan` is asked when this one's has come. */
  #change(plan: () => Omit<Reading, "signal">): Promise<void> {
    return this.#inTurn(() => {
      const reading = plan();
      return this.#read(this.#life.signal, reading, async (read, signal) => {
        const draft = await read;
        if (signal.aborted) throw new TuttiError("aborted", `${this.name}: it was unloaded`);
        this.#library.update([draft]);
        this.#locales = reading.locales;
        if (reading.fresh) this.#unheard = [];
      });
    });
  }

  /** It ends early on the `outer` signal, and when the mixer closes. */
  #read(
    outer: AbortSignal | undefined,
    reading: Omit<Reading, "signal">,
    take: (draft: Promise<Draft>, signal: AbortSignal) => Promise<void>,
  ): Promise<void> {
    return this.#library.loader.cancellable({ signal: outer }, (hooks) => {
      const signal = hooks.signal as AbortSignal;
      return this.#reader.read({ ...reading, signal }, (draft) => take(draft, signal));
    });
  }

  /** Reloads after files have been saved. Without their names, any may have been. */
  async #follow(saved: readonly string[] | undefined): Promise<void> {
    const { link } = this.#library.core;
    await this.#change(() => {
      this.#unheard = [...this.#unheard, ...(saved ?? this.#reader.files.map(placeOf))];
      return {
        fresh: true,
        locales: this.#locales,
        changed: this.#unheard.length > 0 ? new Set(this.#unheard) : undefined,
      };
    }).catch((error) => {
      if (!link.closed && !this.unloaded) link.warn({ code: "bad-bank", message: messageOf(error) });
    });
  }

  /** Waits for its submixes' effects, which would otherwise all be made in the block of the first plays. */
  async #prepareEffects(signal: AbortSignal | undefined): Promise<void> {
    if (!this.listings.some(({ section }) => section === "submixes")) return;
    while (!signal?.aborted) if (!(await this.#library.core.link.ask(Command.PrepareEffect, {}))) break;
    if (!signal?.aborted) return;
    this.unload();
    throw new TuttiError("aborted", "Loading the bank was aborted");
  }

  /** Returns a function that ends it. */
  #watchFiles(): () => void {
    const { core, watches } = this.#library;
    const follow = (): void => watcher.follow(this.#reader.files.flatMap((file) => ("path" in file ? file.path : [])));
    const watcher = core.platform.watchFiles?.(async (saved) => {
      await this.#follow(saved);
      if (watches.has(this)) follow();
    }) as FileWatcher;
    follow();
    return () => watcher.follow([]);
  }
}
