import { existsSync, watch } from "node:fs";
import { dirname, join, sep } from "node:path";

/** The folder that a file is in, or would be under once its own has been made. */
function folderOf(path: string): string {
  const folder = dirname(path);
  return existsSync(folder) || folder === path ? folder : folderOf(folder);
}

/** It watches the folders, since editors save by renaming another file into place. It keeps no process alive. */
export function watchFiles(paths: readonly string[], onChange: (path: string) => void): () => void {
  const watchers = [...new Set(paths.map(folderOf))].map((folder) =>
    watch(folder, { persistent: false }, (_, name) => {
      const changed = join(folder, name ?? "");
      for (const path of paths) if (path === changed || path.startsWith(changed + sep)) onChange(path);
    })
      // Windows fails when a folder is removed, which the next reload reports as its files missing.
      .on("error", () => {}),
  );
  return () => {
    for (const watcher of watchers) watcher.close();
  };
}
