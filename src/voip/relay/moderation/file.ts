import { appendFileSync, readFileSync, realpathSync, renameSync, writeFileSync } from "node:fs";
import { messageOf, schema as s, TuttiError } from "../../../platform/addon.ts";
import { type SanctionRecord, Sanctions, sanctionRecord } from "./sanctions.ts";

/** Reasons can be private. */
const OWNER_ONLY = { mode: 0o600 };
const OPENING = '{"player":';
/** Whole or unfinished. */
const STRINGS = /"(\\.|[^"])*"?/g;

const linesOf = (records: readonly SanctionRecord[]): string =>
  records.map(({ player, ...rest }) => `${JSON.stringify({ player, ...rest })}\n`).join("");

/** A brace in an id or a reason ends no record. But one at the line's end may follow a mistyped quote. */
const isCutShort = (line: string): boolean =>
  OPENING.startsWith(line.slice(0, OPENING.length)) && !line.endsWith("}") && !line.replace(STRINGS, "").includes("}");

function parseLines(text: string): SanctionRecord[] {
  return text.split("\n").flatMap((untrimmed, index) => {
    const line = untrimmed.trim();
    try {
      return s.check("sanction", sanctionRecord, JSON.parse(line));
    } catch (error) {
      // A crash or a full disk may have cut a record short. Anything else is not ours to overwrite.
      if (isCutShort(line)) return [];
      throw new Error(`line ${index + 1} is no mute or ban: ${messageOf(error)}`);
    }
  });
}

/** Keeps a relay's mutes and bans on disk, one JSON record a line. It runs on the relay's thread. */
export class SanctionsFile {
  /** What it held when it was opened. */
  readonly records: readonly SanctionRecord[];
  readonly #path: string;
  readonly #warn: (message: string) => void;
  #unwritten: SanctionRecord[] = [];
  #isDue = false;

  /** Makes the file if there is none, and else clears it of what has been overtaken. */
  constructor(path: string, warn: (message: string) => void) {
    this.#warn = warn;
    try {
      appendFileSync(path, "", OWNER_ONLY);
      this.#path = realpathSync(path);
      this.records = new Sanctions(parseLines(readFileSync(this.#path, "utf8"))).records;
      const draft = `${this.#path}.${crypto.randomUUID()}`;
      writeFileSync(draft, linesOf(this.records), { ...OWNER_ONLY, flag: "wx", flush: true });
      renameSync(draft, this.#path);
    } catch (cause) {
      throw new TuttiError("write-failed", `cannot keep mutes and bans in ${path}: ${messageOf(cause)}`, { cause });
    }
  }

  /** The records of one task share a write. */
  add(record: SanctionRecord): void {
    this.#unwritten.push(record);
    if (!this.#isDue) queueMicrotask(() => this.#write());
    this.#isDue = true;
  }

  /** What fails is tried again with the next record, on a line of its own. */
  #write(): void {
    this.#isDue = false;
    try {
      appendFileSync(this.#path, `\n${linesOf(this.#unwritten)}`, OWNER_ONLY);
      this.#unwritten = [];
    } catch (error) {
      this.#warn(`cannot keep mutes and bans in ${this.#path}, so a restart may lose some: ${messageOf(error)}`);
    }
  }
}
