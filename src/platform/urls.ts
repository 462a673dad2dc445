import type { EncodedFile } from "../protocol/decode-jobs.ts";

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
