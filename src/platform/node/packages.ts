// Imports what is not Tutti's own: optional packages, and a game's modules.
import { messageOf } from "../../protocol/errors.ts";
import { type Importer, importAsIs } from "../modules.ts";

/** An adapter throws this when trying again is of no use, as when its package is not installed. */
export class LastingFailure extends Error {
  readonly isLasting = true;

  /** An adapter and the bundle of its thread each carry a copy of this class. */
  static override [Symbol.hasInstance](value: unknown): boolean {
    return value instanceof Error && "isLasting" in value;
  }
}

/** The packages that wrap PortAudio. The library in `naudiodon` has no code for Apple Silicon, and aborts there. */
export const PORT_AUDIO: readonly [string, ...string[]] =
  process.platform === "darwin" && process.arch === "arm64" ? ["naudiodon2"] : ["naudiodon", "naudiodon2"];

const isMissing = (name: string, thrown: unknown): boolean =>
  /^Cannot find (package|module) /.test(messageOf(thrown)) && messageOf(thrown).includes(`'${name}'`);

/** Says which command makes an optional package usable. */
export function packageFailure(name: string, thrown: unknown): LastingFailure {
  if (isMissing(name, thrown)) return new LastingFailure(`${name} is not installed; run "npm install ${name}"`);
  const [cause] = messageOf(thrown).split("\n");
  return new LastingFailure(`${name} does not load (${cause}); run "npm rebuild ${name}", or install it again`);
}

/** Imports the first of some interchangeable optional packages that is installed. */
export async function importPackage<Exports>(name: string, ...others: string[]): Promise<Exports> {
  let absence: unknown;
  for (const candidate of [name, ...others]) {
    try {
      return (await importAsIs(candidate)) as Exports;
    } catch (thrown) {
      if (!isMissing(candidate, thrown)) throw packageFailure(candidate, thrown);
      absence ??= thrown;
    }
  }
  throw packageFailure(name, absence);
}

/** Older versions of Node can't import TypeScript on a worker, even under a loader, so the game's `tsx` is tried next. */
export const nodeImporter: Importer = async (url) => {
  try {
    return await importAsIs(url);
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code !== "ERR_UNKNOWN_FILE_EXTENSION" && code !== "ERR_UNSUPPORTED_TYPESCRIPT_SYNTAX") throw error;
    const tsx = await importAsIs("tsx/esm/api").catch(() => Promise.reject(error));
    return (tsx as { tsImport(url: string, parent: string): Promise<object> }).tsImport(url, import.meta.url);
  }
};
