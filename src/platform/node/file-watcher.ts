import { existsSync, type FSWatcher, watch } from "node:fs";
import { dirname, join, sep } from "node:path";
import type { FileWatcher } from "../../control/host.ts";

/** In milliseconds. A program that saves a file writes it in pieces. */
export const SETTLING_TIME = 80;

/** The folder that a file is in, or would be under once its own has been made. */
function folderOf(path: string): string {
  const folder = dirname(path);
  return existsSync(folder) || folder === path ? folder : folderOf(folder);
}

/** It watches the folders, since editors save by renaming another file into place. It keeps no process alive. */
export function watchFiles(onChange: (paths: string[]) => void): FileWatcher {
  const changed = new Set<string>();
  let paths: readonly string[] = [];
  let watchers: FSWatcher[] = [];
  let timer: NodeJS.Timeout | undefined;

  function report(): void {
    const saved = [...changed];
    changed.clear();
    // Folders may have come and gone.
    follow(paths);
    onChange(saved);
  }

  function note(name: string): void {
    const touched = paths.filter((path) => path === name || path.startsWith(name + sep));
    if (touched.length === 0) return;
    for (const path of touched) changed.add(path);
    clearTimeout(timer);
    timer = setTimeout(report, SETTLING_TIME).unref();
  }

  function follow(wanted: readonly string[]): void {
    const old = watchers;
    paths = wanted;
    watchers = [...new Set(paths.map(folderOf))].map((folder) =>
      // Windows fails when a folder is removed.
      watch(folder, { persistent: false }, (_, name) => note(join(folder, name ?? ""))).on("error", () => note(folder)),
    );
    for (const watcher of old) watcher.close();
    if (paths.length === 0) clearTimeout(timer);
  }

  return { follow };
}
