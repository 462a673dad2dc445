import { closeSync, fstatSync, openSync, readFileSync, readSync } from "node:fs";
import { bytesSource } from "../../codecs/byte-source.ts";
import type { ByteSource } from "../../codecs/codec.ts";
import { changedFile } from "../../codecs/errors.ts";
import { messageOf, TuttiError } from "../../protocol/errors.ts";

/**
 * Opens a file until `signal` aborts. Reads are synchronous: this is a thread of its own, and asynchronous ones would
 * queue in libuv's pool behind the game's work.
 */
export async function openPath(
  name: string,
  path: string,
  signal: AbortSignal,
): Promise<ByteSource & { version?: string }> {
  try {
    signal.throwIfAborted();
    const descriptor = openSync(path, "r");
    signal.addEventListener("abort", () => closeSync(descriptor));
    const stats = fstatSync(descriptor);
    if (stats.isDirectory()) throw new Error("it is a folder");
    if (stats.isFIFO()) return bytesSource(name, readFileSync(descriptor));
    const read = async (offset: number, length: number): Promise<Uint8Array> => {
      // The descriptor may be another file's by now.
      signal.throwIfAborted();
      const bytes = new Uint8Array(length);
      const count = readSync(descriptor, bytes, 0, length, offset);
      // A file that is replaced by renaming stays open as it was. One that is written to would play as noise.
      const { size, mtimeMs } = fstatSync(descriptor);
      if (size !== stats.size || mtimeMs !== stats.mtimeMs) throw changedFile(name);
      return bytes.subarray(0, count);
    };
    return { name, size: stats.size, read, version: `${stats.size} ${stats.ino} ${stats.mtimeMs}` };
  } catch (cause) {
    if (["ENOENT", "ENOTDIR"].includes((cause as NodeJS.ErrnoException).code ?? "")) {
      throw new TuttiError("not-found", `${name}: there is no such file${name === path ? "" : ` (at ${path})`}`);
    }
    throw new TuttiError("read-failed", `${name}: the file could not be read (${messageOf(cause)})`);
  }
}
