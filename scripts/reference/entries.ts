import { readFileSync } from "node:fs";
import { resolve } from "node:path";

/** One path that users can import. */
export interface Entry {
  specifier: string;
  /** The name of its page in the reference. */
  page: string;
  /** The absolute path of its declarations. */
  types: string;
}

interface Manifest {
  name: string;
  exports: Record<string, string | { types: string }>;
}

/** From `package.json`, so that a new entry can't be left out of the reference. */
export function readEntries(): Entry[] {
  const { name, exports } = JSON.parse(readFileSync("package.json", "utf8")) as Manifest;
  return Object.entries(exports).flatMap(([path, target]) => {
    if (typeof target === "string") return [];
    const page = path === "." ? "mixer" : path.slice(2).replaceAll("/", "-");
    return [{ specifier: name + path.slice(1), page: `${page}.md`, types: resolve(target.types) }];
  });
}
