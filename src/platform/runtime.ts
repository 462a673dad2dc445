// What the game's side needs from its platform, and the parts of it that Node and browsers share.
import type { Platform } from "../control/host.ts";
import type { EncodedFile } from "../protocol/decode-jobs.ts";
import type { PortPoller } from "../protocol/pipe.ts";
import type { DecodeClient } from "./decode/client.ts";
import type { Importer } from "./modules.ts";

/** All that differs between Node and a browser, short of a live host. */
export interface Runtime extends Platform {
  readonly decoding: DecodeClient;
  readonly pollPort?: PortPoller;
  readonly importer: Importer;
  /** Makes a module's path or relative URL absolute. */
  moduleUrl(place: string | URL): string;
  useAssetFolder?(url: string): void;
  /** Resolves in a later task of the event loop, without a timer's delay. */
  nextTask(): Promise<void>;
}

/**
 * The URLs that a string may mean. A file's name is often given as it is, so `#` and a stray `%` are first taken as
 * part of it, and only then as a fragment and an escape.
 */
export function locateUrl(place: string | URL, base?: string): EncodedFile[] {
  const given = String(place);
  const name = given.startsWith("data:") ? "the data URL" : given;
  const asName = (text: string): string => text.replaceAll("#", "%23");
  const [path, ...query] = given.split("?");
  const spellings =
    place instanceof URL || /^(data|blob):/.test(given)
      ? [given]
      : [
          asName(given.replace(/%(?![0-9a-f]{2})/gi, "%25")),
          given,
          // An encoded URL is far more likely than a name that holds "%20", so this comes last.
          [asName(path.replaceAll("%", "%25")), ...query].join("?"),
        ];
  try {
    return [...new Set(spellings.map((spelling) => new URL(spelling, base).href))].map((url) => ({ name, url }));
  } catch {
    throw new TypeError(`source must be a valid URL, but got ${JSON.stringify(given)}`);
  }
}

/** Work that takes longer than this many milliseconds earns the thread a rest. */
const SLOW = 4;
/** After this many it is told that it is late, and should skip what it can. */
const LATE = 50;

/**
 * Returns a function that asks for `work` to run soon, once for any number of requests. After a slow run the thread
 * gets as long for other things, so messages that each ask for the work can't pile up behind it.
 */
export function paced(work: (isLate: () => boolean) => void): () => void {
  let queued = false;
  let restUntil = 0;
  const run = (): void => {
    const began = performance.now();
    queued = false;
    work(() => performance.now() - began > LATE);
    const spent = performance.now() - began;
    if (spent > SLOW) restUntil = began + 2 * spent;
  };
  return () => {
    if (queued) return;
    queued = true;
    const rest = restUntil - performance.now();
    if (rest > 0) setTimeout(run, rest);
    else queueMicrotask(run);
  };
}

export function settlesWithin(milliseconds: number, event: Promise<unknown>): Promise<boolean> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(resolve, milliseconds, false);
    event.then(() => resolve(true), reject).finally(() => clearTimeout(timer));
  });
}

/** `Promise.withResolvers`, which Node 20 lacks. */
export function deferred<T = void>(): { promise: Promise<T>; resolve(value: T): void } {
  let resolve!: (value: T) => void;
  const promise = new Promise<T>((settle) => {
    resolve = settle;
  });
  return { promise, resolve };
}
