// Fetches the audio of a bank's sounds, side by side, and only what has changed.

import type { EncodedFile, FileContents } from "../../protocol/decode-jobs.ts";
import { messageOf, TuttiError } from "../../protocol/errors.ts";
import { fileWarning } from "../../protocol/reports.ts";
import type { Core } from "../core.ts";
import type { Loader } from "../sounds/loader.ts";
import type { SourceEntry } from "../sounds/source.ts";
import type { SoundSettings } from "./sections.ts";

/** How far a bank's audio has come. Streams and lazy sounds don't count. */
export interface BankProgress {
  /** In bytes. */
  readonly loaded: number;
  /** In bytes. It grows only where a server does not state a file's size. */
  readonly total: number;
}

/** A sound as a bank wants it. */
export interface WantedSound {
  readonly name: string;
  readonly settings: SoundSettings;
  /** Where it may be, best first. Each has its spellings. */
  readonly places: readonly (readonly EncodedFile[])[];
}

/** The audio that was found for one. */
export interface FoundSound {
  readonly wanted: WantedSound;
  readonly entry: SourceEntry;
  /** Which file it was, and how that was then. Both are missing for a lazy sound that has not been used. */
  readonly place?: string;
  readonly version?: string | undefined;
}

export interface FetchSettings {
  readonly signal: AbortSignal;
  /** Whether a browser must ask the server, whatever its cache holds. */
  readonly fresh: boolean;
  /** The places of the files that may have changed. Default: all. */
  readonly changed?: ReadonlySet<string> | undefined;
}

const MOST_BYTES = 2 ** 30;
/** Enough to fill a connection, and few enough for any limit on open files. */
const AT_ONCE = 24;

export const placeOf = (file: EncodedFile): string =>
  "path" in file ? file.path : "url" in file ? file.url : file.name;

/** Equal for sounds that are decoded alike from the same bytes. */
export function samplesKey({ settings: { bytes, mono, maxSampleRate, storage, stream }, places }: WantedSound): string {
  return JSON.stringify([places.map(([file]) => placeOf(file)), bytes, mono, maxSampleRate, storage, stream]);
}

export const isSame = (a: unknown, b: unknown): boolean => a === b || JSON.stringify(a) === JSON.stringify(b);

const isAlike = (a: WantedSound, b: WantedSound): boolean =>
  samplesKey(a) === samplesKey(b) &&
  (["sprites", "markers", "keep"] as const).every((key) => isSame(a.settings[key], b.settings[key]));

/** Runs `work` on each item, a few at a time. It must not reject. */
export async function sideBySide<Item>(items: readonly Item[], work: (item: Item) => Promise<void>): Promise<void> {
  const queue = items.values();
  const worker = async (): Promise<void> => {
    for (const item of queue) await work(item);
  };
  await Promise.all(Array.from({ length: AT_ONCE }, worker));
}

/** One load or reload. It reads each file once, however many sounds lie in it. */
export class SoundFetch {
  readonly #core: Core;
  readonly #loader: Loader;
  readonly #settings: FetchSettings;
  /** By place. */
  readonly #reads = new Map<string, Promise<FileContents>>();
  /** By the place of a sound's first choice: its bytes, and the share of them that has come. */
  readonly #downloads = new Map<string, { size: number; share: number }>();
  readonly #requests = new Set<AbortController>();
  readonly #progress = { loaded: 0, total: 0 };
  #onProgress: ((progress: BankProgress) => void) | undefined;

  constructor(core: Core, loader: Loader, settings: FetchSettings) {
    this.#core = core;
    this.#loader = loader;
    this.#settings = settings;
    settings.signal.addEventListener("abort", () => {
      for (const request of this.#requests) request.abort();
    });
  }

  /** Finds the sizes of the files while they load, and reports from then on. */
  async followProgress(sounds: readonly WantedSound[], onProgress: (progress: BankProgress) => void): Promise<void> {
    const unsized = new Map<string, EncodedFile[]>();
    for (const { settings, places } of sounds) {
      const key = placeOf(places[0][0]);
      if (settings.bytes) this.#note(key, { size: Math.max(settings.bytes[1], this.#downloads.get(key)?.size ?? 0) });
      else unsized.set(key, places.flat());
    }
    await sideBySide([...unsized], async ([key, files]) => {
      const { size = 0 } = (await this.#describe(files)) ?? {};
      if (this.#downloads.get(key)?.share !== 1) this.#note(key, { size });
    });
    this.#onProgress = onProgress;
    onProgress({ ...this.#progress });
  }

  /** Gives `before` itself if nothing has changed. The caller unloads any other that it does not use. */
  async fetch(wanted: WantedSound, before: FoundSound | undefined): Promise<FoundSound> {
    const { changed, signal } = this.#settings;
    const same =
      before && before.place !== undefined && !before.entry.unloaded && isAlike(before.wanted, wanted)
        ? before
        : undefined;
    if (same && changed && !wanted.places.flat().some((file) => changed.has(placeOf(file)))) return same;
    const failures: unknown[] = [];
    for (const files of wanted.places) {
      try {
        const found = await (wanted.settings.stream
          ? this.#open(wanted, files, same)
          : this.#load(wanted, files, same));
        // Another format is expected to fail in some browsers, but a line in another language is worth a word.
        const damage = failures.find((error) =>
          ["damaged-file", "read-failed", "empty-file"].includes((error as TuttiError).code),
        );
        if (damage) this.#core.link.warn(fileWarning(`"${wanted.name}" plays ${files[0].name} in place of`, damage));
        return found;
      } catch (error) {
        if (signal.aborted || !(error instanceof TuttiError) || error.code === "closed") throw error;
        failures.push(error);
      }
    }
    throw new TuttiError((failures.at(-1) as TuttiError).code, failures.map(messageOf).join("; "));
  }

  async #open(wanted: WantedSound, files: readonly EncodedFile[], same: FoundSound | undefined): Promise<FoundSound> {
    const place = placeOf(files[0]);
    const described = this.#describe(files);
    if (same?.place === place && same.version !== undefined && same.version === (await described)?.version) return same;
    const entry = await this.#openAs(wanted, [...files]);
    return { wanted, entry, place, version: (await described)?.version };
  }

  async #load(wanted: WantedSound, files: readonly EncodedFile[], same: FoundSound | undefined): Promise<FoundSound> {
    const [place, { name }, { bytes: range }] = [placeOf(files[0]), files[0], wanted.settings];
    const { bytes, version, index } = await this.#read(files, placeOf(wanted.places[0][0]));
    if (same?.place === place && same.version === version) return same;
    if (range && range[1] > bytes.length)
      throw new TuttiError("damaged-file", `${name}: it ends before byte ${range[1]}`);
    const own = [{ name, bytes: bytes.slice(...(range ?? [])) }];
    const entry = await this.#openAs(wanted, own, [{ ...files[index], range }]);
    // Other bytes may hold the same sound.
    const isHeld =
      same?.entry.id === entry.id && isSame([same.entry.loop, same.entry.markers], [entry.loop, entry.markers]);
    if (isHeld) entry.unload();
    return { wanted, entry: isHeld ? same.entry : entry, place, version };
  }

  /** Gives a request a signal of its own, since Node warns of a leak when more than ten listen to one. */
  #request<Result>(send: (signal: AbortSignal) => Promise<Result>): Promise<Result> {
    const request = new AbortController();
    if (this.#settings.signal.aborted) request.abort();
    this.#requests.add(request);
    return send(request.signal).finally(() => this.#requests.delete(request));
  }

  #openAs({ name, settings }: WantedSound, files: EncodedFile[], origin?: EncodedFile[]): Promise<SourceEntry> {
    return this.#request((signal) => this.#loader.open(files, { ...settings, name, signal }, origin));
  }

  #read(files: readonly EncodedFile[], download: string): Promise<FileContents> {
    const { fresh } = this.#settings;
    const onProgress = (share: number): void => this.#note(download, { share });
    const place = placeOf(files[0]);
    const read =
      this.#reads.get(place) ??
      this.#request((signal) =>
        this.#core.platform.decoding.read(files, { limit: MOST_BYTES, fresh }, { signal, onProgress, onWarning() {} }),
      );
    this.#reads.set(place, read);
    return read.then((contents) => {
      this.#note(download, { share: 1, size: this.#downloads.get(download)?.size || contents.size });
      return contents;
    });
  }

  /** A server may refuse to say, and the load itself tells if the file is missing. */
  #describe(files: readonly EncodedFile[]): Promise<FileContents | undefined> {
    const { fresh } = this.#settings;
    return this.#request((signal) =>
      this.#core.platform.decoding.read(files, { limit: 0, fresh }, { signal, onWarning() {} }),
    ).catch(() => undefined);
  }

  #note(key: string, news: { size?: number; share?: number }): void {
    const was = this.#downloads.get(key) ?? { size: 0, share: 0 };
    const now = { size: news.size ?? was.size, share: Math.max(was.share, news.share ?? 0) };
    const gained = Math.floor(now.size * now.share) - Math.floor(was.size * was.share);
    this.#downloads.set(key, now);
    this.#progress.total += now.size - was.size;
    this.#progress.loaded += gained;
    if (gained > 0) this.#onProgress?.({ ...this.#progress });
  }
}
