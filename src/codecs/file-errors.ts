import { messageOf, TuttiError, type TuttiErrorCode } from "../protocol/errors.ts";

/** Whatever was thrown, as a `TuttiError` whose message starts with the file's name, once. */
export function fileError(name: string, thrown: unknown, fallback: TuttiErrorCode = "damaged-file"): TuttiError {
  if (!(thrown instanceof TuttiError)) {
    const what = fallback === "damaged-file" ? "the file is damaged" : "the file could not be read";
    return new TuttiError(fallback, `${name}: ${what} (${messageOf(thrown)})`, { cause: thrown });
  }
  if (thrown.message.startsWith(`${name}:`)) return thrown;
  return new TuttiError(thrown.code, `${name}: ${thrown.message}`, { cause: thrown.cause });
}
