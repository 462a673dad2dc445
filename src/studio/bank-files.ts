// The banks that the studio was given: the only files that it writes, and with their sounds the only ones that it serves.
import { createHash, randomUUID } from "node:crypto";
import { accessSync, chmodSync, constants, readFileSync, realpathSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { BANK_LIMITS, encodingOf, parseJson } from "../control/banks/format.ts";
import { watchFiles } from "../platform/node/file-watcher.ts";
import { messageOf } from "../protocol/errors.ts";
import { filesOf, readBank, readJsonBytes } from "../tools/bank-file.ts";
import { refusal, writeWhole } from "../tools/output-folder.ts";
import { urlPathOf, withSlashes } from "../tools/serving.ts";
import type { BankText } from "./messages.ts";

export const FILES = "/files/";

const tagOf = (bytes: Uint8Array): string => createHash("sha256").update(bytes).digest("hex");

/** In the encoding of the file's `old` bytes, and with their byte order mark. */
function encodeLike(old: Uint8Array, text: string): Buffer {
  const encoding = encodingOf(old);
  if (encoding === "utf-8") return Buffer.from((old[0] === 0xef ? "\uFEFF" : "") + text);
  const bytes = Buffer.from(`\uFEFF${text}`, "utf16le");
  return encoding === "utf-16le" ? bytes : bytes.swap16();
}

function flawsOf(name: string, bytes: Uint8Array): string[] {
  try {
    return parseJson(name, bytes).mistakes.map(({ message }) => message);
  } catch (error) {
    return [messageOf(error)];
  }
}

export class BankFiles {
  /** As they were last read. */
  readonly texts = new Map<string, BankText>();
  /** By bank: the paths of its sounds. */
  readonly #sounds = new Map<string, string[]>();
  readonly #names: readonly string[];
  readonly #watcher = watchFiles(() => void this.#reread());
  readonly #onChange: () => void;
  #isClosed = false;

  constructor(names: readonly string[], onChange: () => void) {
    this.#names = names;
    this.#onChange = onChange;
  }

  /** Rejects for a file that is no bank. */
  async open(): Promise<void> {
    for (const name of this.#names) await this.#read(name);
    this.#watch();
  }

  /** Whether a file is one of the banks, or named by one. */
  serves(file: string): boolean {
    return this.#paths.some((path) => withSlashes(path) === file);
  }

  /** It never yields between its check and its write. */
  save(name: string, tag: string, text: string): BankText {
    const known = this.texts.get(name);
    if (!known) throw refusal(name, "the studio was not given it");
    // A link stays one.
    const path = realpathSync(name);
    const old = readFileSync(path);
    if (tagOf(old) !== tag) throw refusal(name, "it has changed on disk");
    const bytes = encodeLike(old, text);
    if (bytes.length > BANK_LIMITS.bytes) throw refusal(name, "it would be too large for a bank");
    const [flaw] = flawsOf(name, bytes);
    if (flaw) throw refusal(name, flaw);
    accessSync(path, constants.W_OK);
    const { mode } = statSync(path);
    writeWhole(path, bytes);
    chmodSync(path, mode);
    const saved = { ...known, text, tag: tagOf(bytes), flaws: [] };
    this.texts.set(name, saved);
    return saved;
  }

  close(): void {
    this.#isClosed = true;
    this.#watch();
  }

  get #paths(): string[] {
    return [...this.#names.map((name) => resolve(name)), ...this.#sounds.values()].flat();
  }

  #watch(): void {
    this.#watcher.follow(this.#isClosed ? [] : this.#paths);
  }

  async #read(name: string): Promise<void> {
    const bytes = await readJsonBytes(name);
    const text = new TextDecoder(encodingOf(bytes)).decode(bytes);
    const { url = FILES + urlPathOf(withSlashes(resolve(name))), key = randomUUID() } = this.texts.get(name) ?? {};
    this.texts.set(name, { name, url, key, text, tag: tagOf(bytes), flaws: flawsOf(name, bytes) });
    this.#sounds.set(
      name,
      filesOf(await readBank(name)).map(({ path }) => path),
    );
  }

  /** A file that is half written, or gone, leaves what is known. The page shows its mistakes, and a save is refused. */
  async #reread(): Promise<void> {
    for (const name of this.#names) await this.#read(name).catch(() => {});
    this.#watch();
    this.#onChange();
  }
}
