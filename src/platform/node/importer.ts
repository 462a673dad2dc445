import { type Importer, importAsIs } from "../modules.ts";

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
