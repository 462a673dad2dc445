// The plugin's part in a page under development: it hands the server's news of saves to banks and mixers.

import type { ViteHotContext } from "vite/types/hot.js";
import type { LiveBank } from "../control/banks/bank.ts";
import { MODULE_WATCHER, type ModuleWatcher } from "../protocol/definitions.ts";

/** The events on Vite's socket. Every URL in one is a path on the server. */
export const BANK_SAVED = "tutti:bank-saved";
export const MODULE_ADDED = "tutti:module-added";
export const MODULE_SAVED = "tutti:module-saved";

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
