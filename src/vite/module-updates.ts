// Turns a save of a module that a mixer has added into news for that mixer, in place of a page reload.

import type { DevEnvironment, EnvironmentModuleNode } from "vite";
import { SETTLING_TIME } from "../platform/node/file-watcher.ts";
import { MODULE_ADDED, MODULE_SAVED, type ModuleSaved } from "./client.ts";

/** The modules and all that can be reached from them. */
function reach(
  from: Iterable<EnvironmentModuleNode>,
  next: (module: EnvironmentModuleNode) => Iterable<EnvironmentModuleNode>,
): Set<EnvironmentModuleNode> {
  const reached = new Set(from);
  for (const module of reached) for (const other of next(module)) reached.add(other);
  return reached;
}

export class ModuleUpdates {
  readonly #client: DevEnvironment;
  /** By the URL that a page added. Only pages can tell these from the game's Workers, which are imported alike. */
  readonly #added = new Map<string, EnvironmentModuleNode>();
  readonly #timers = new Map<string, ReturnType<typeof setTimeout>>();

  constructor(client: DevEnvironment) {
    this.#client = client;
    client.hot.on(MODULE_ADDED, (url: string) => void this.#add(url).catch(() => {}));
  }

  /** Returns whether the mixers were all that had to hear of a save. */
  take(saved: readonly EnvironmentModuleNode[], timestamp: number): boolean {
    const { moduleGraph, hot } = this.#client;
    // A page has copies of its own of these files, for the effects' names and types.
    const files = new Set(Array.from(this.#added.values(), ({ file }) => file as string));
    const copies = [...files].flatMap((file) => [...(moduleGraph.getModulesByFile(file) ?? [])]);
    const inside = reach(copies, ({ importedModules }) => importedModules);
    const isInside = (module: EnvironmentModuleNode): boolean => inside.has(module);
    const stale = reach(saved.filter(isInside), ({ importers }) => [...importers].filter(isInside));
    // Importers then ask for them by new URLs. Vite's own update would do that to all of the game's modules above them too.
    for (const module of stale) module.lastHMRTimestamp = timestamp;
    for (const [url, module] of this.#added) {
      if (!stale.has(module)) continue;
      const tell = (): void => hot.send(MODULE_SAVED, { url, timestamp } satisfies ModuleSaved);
      clearTimeout(this.#timers.get(url));
      this.#timers.set(url, setTimeout(tell, SETTLING_TIME).unref());
    }
    const isConfined = ({ file, importers }: EnvironmentModuleNode): boolean =>
      files.has(file as string) || [...importers].every(isInside);
    return stale.size > 0 && saved.every(isInside) && [...stale].every(isConfined);
  }

  async #add(url: string): Promise<void> {
    const { moduleGraph, config } = this.#client;
    const { pathname, search } = new URL(url, "http://localhost");
    if (!pathname.startsWith(config.base)) return;
    const module = await moduleGraph.getModuleByUrl(decodeURI(pathname.slice(config.base.length - 1)) + search);
    if (module?.file) this.#added.set(url, module);
  }
}
