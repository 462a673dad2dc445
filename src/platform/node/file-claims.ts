// Keeps a recording from destroying a file. All mixers of a thread share what it knows.
import { statSync, writeFileSync } from "node:fs";
import { TuttiError } from "../../protocol/errors.ts";

/** A file that a sound is streamed from, or that a recording writes. */
interface Claim {
  readonly identity: string | undefined;
  readonly use: "streamed" | "recorded";
}

const claims = new Set<Claim>();

/** It is the same under each of a file's names and links. */
export function identityOf(path: string | URL): string | undefined {
  try {
    const { dev, ino } = statSync(path, { bigint: true });
    return `${dev}:${ino}`;
  } catch {
    // Opening it will say what is wrong.
    return undefined;
  }
}

/** Marks a file as in use, and returns what ends that. */
export function claimFile(path: string, use: Claim["use"]): () => void {
  const claim = { identity: identityOf(path), use };
  claims.add(claim);
  return () => void claims.delete(claim);
}

/**
 * Throws if a recording to `path` would destroy anything, and otherwise makes sure of a file there, so that the next
 * call sees it. Returns the flags that the writer is to open it with.
 */
export function prepareToRecord(path: string, replace: boolean): "w" | "wx" {
  const refusal = (reason: string): TuttiError =>
    new TuttiError("write-failed", `Recording to ${path} is refused: ${reason}.`);
  const identity = identityOf(path);
  const claim = identity && [...claims].find((other) => other.identity === identity);
  if (claim) throw refusal(`the file is being ${claim.use}`);
  try {
    writeFileSync(path, "", { flag: "wx" });
  } catch (error) {
    // The writer meets the same bad path, and reports it as it does any failure.
    if ((error as NodeJS.ErrnoException).code !== "EEXIST") return "wx";
    if (!replace) throw refusal("the file exists. Choose another path, or pass { replace: true }");
  }
  return "w";
}
