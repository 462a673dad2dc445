// The plugin's part in a page under development: it hands the server's news of saves to banks and mixers.

import type { ViteHotContext } from "vite/types/hot.js";
import type { LiveBank } from "../control/banks/bank.ts";
import type { Mixer } from "../control/mixer.ts";
import { MIXER_WATCHER, MODULE_WATCHER, type ModuleWatcher } from "../protocol/definitions.ts";

/** The events on Vite's socket. Every URL in one is a path on the server. */
export const BANK_SAVED = "tutti:bank-saved";
export const MODULE_ADDED = "tutti:module-added";
export const MODULE_SAVED = "tutti:module-saved";

export const STUDIO_ASKED = "tutti:studio-asked";
export const STUDIO_FOUND = "tutti:studio-found";

/** How often a page asks for the studio, in milliseconds. */
const ASKING_INTERVAL = 1000;

export interface BankSaved {
  readonly bank: string;
  readonly files: readonly string[];
}

export interface ModuleSaved {
  /** As the page added it. */
  readonly url: string;
  readonly timestamp: number;
}

/** The page may come from another server than Vite's. */
const onServer = (path: string): string => new URL(path, import.meta.url).href;

function listen<News>(hot: ViteHotContext, event: string, listener: (news: News) => void): () => void {
  hot.on(event, listener);
  return () => hot.off(event, listener);
}

export function liveBank(hot: ViteHotContext, path: string): LiveBank {
  return {
    url: onServer(path),
    watch: (listener) =>
      listen<BankSaved>(hot, BANK_SAVED, ({ bank, files }) => bank === path && listener(files.map(onServer))),
  };
}

export function watchModules(hot: ViteHotContext): void {
  const timestamps = new Map<string, number>();
  listen<ModuleSaved>(hot, MODULE_SAVED, ({ url, timestamp }) => {
    timestamps.set(url, timestamp);
    // Vite closes it only for updates of its own, and shows another if the mistake is still there.
    globalThis.document?.querySelector<HTMLElement & { close(): void }>("vite-error-overlay")?.close();
  });
  const watcher: ModuleWatcher = {
    latest(url) {
      if (!timestamps.has(url)) return url;
      // A thread runs each URL once.
      const [path, query = ""] = url.split("?");
      return `${path}?${[`t=${timestamps.get(url)}`, ...query.split("&").filter((part) => /^(?!t=)./.test(part))].join("&")}`;
    },
    watch(url, listener) {
      hot.send(MODULE_ADDED, url);
      return listen<ModuleSaved>(hot, MODULE_SAVED, (saved) => saved.url === url && listener());
    },
  };
  Object.assign(globalThis, { [MODULE_WATCHER]: watcher });
}

/** Joins each mixer that the page makes to the studio, once that is running. */
export function joinStudio(hot: ViteHotContext, port: number): void {
  async function untilFound(mixer: Mixer): Promise<void> {
    let isFound = false;
    const off = listen(hot, STUDIO_FOUND, () => (isFound = true));
    while (!isFound && mixer.state !== "closed") {
      hot.send(STUDIO_ASKED);
      await new Promise((resolve) => setTimeout(resolve, ASKING_INTERVAL));
    }
    off();
  }

  async function join(mixer: Mixer): Promise<void> {
    await untilFound(mixer);
    if (mixer.state === "closed") return;
    const { connect, isConnected } = await import("../studio/connection.ts");
    const open = (url: string): Promise<WebSocket> => untilFound(mixer).then(() => new WebSocket(url));
    if (!isConnected(mixer)) connect(mixer, { port }, document.title || location.host, open);
  }

  Object.assign(globalThis, { [MIXER_WATCHER]: (mixer: Mixer) => void join(mixer).catch(() => {}) });
}
