import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { db, TuttiError } from "tutti-audio";
import { channelsOf } from "../support/mixing.ts";
import { peak } from "../support/signals.ts";

/** Rounding to 32 bits may pass it by a hair. */
const CEILING = db(-0.3) * (1 + 1e-6);
/** Those that a game can bring about with these calls. */
const CODES = [
  "aborted",
  "bad-bank",
  "closed",
  "damaged-file",
  "empty-file",
  "limit-exceeded",
  "module-failed",
  "not-found",
  "unsupported-format",
  "write-failed",
];
/** Only for naming a promise that hangs: a sound run never waits for it. */
const PATIENCE_MILLISECONDS = 20_000;

const linesByFile = new Map<string, string[]>();

/** Whether the package made the error itself. The engine's own, such as for reading `undefined`, have the same classes. */
function isDeliberate({ stack }: Error) {
  const [, file, line, column] = stack.match(/\n +at (?:.*? \()?(.+):(\d+):(\d+)/) ?? [];
  if (!file?.includes("dist")) return false;
  if (!linesByFile.has(file))
    linesByFile.set(file, readFileSync(file.startsWith("file:") ? fileURLToPath(file) : file, "utf8").split("\n"));
  return /^new (TypeError|RangeError|kind)\(/.test(linesByFile.get(file)[+line - 1].slice(+column - 1));
}

function holdsNaN(value, depth = 3) {
  if (typeof value !== "object" || value === null || depth === 0) return Number.isNaN(value);
  const parts = value.getChannelData ? channelsOf(value) : ArrayBuffer.isView(value) ? value : Object.values(value);
  return parts.some((part) => holdsNaN(part, depth - 1));
}

/** Gathers what goes wrong in a scene. It never throws from within the mixer, which would only report that. */
export class Watch {
  #faults: string[] = [];
  #pending = new Map<Promise<unknown>, string>();
  #codes: string[];

  constructor(moreCodes: string[] = []) {
    this.#codes = [...CODES, ...moreCodes];
  }

  fault(text: string) {
    this.#faults.push(text);
  }

  check() {
    if (this.#faults.length > 0) throw new Error(this.#faults[0]);
  }

  numbers(what: string, value: unknown) {
    if (holdsNaN(value)) this.fault(`${what} held NaN`);
  }

  output(buffer, isLimited: boolean) {
    const highest = Math.max(...channelsOf(buffer).map(peak));
    if (!(highest <= (isLimited ? CEILING : Number.MAX_VALUE))) this.fault(`The output reached ${highest}`);
  }

  thrown(what: string, error) {
    const isDocumented =
      error instanceof TuttiError ? this.#codes.includes(error.code) : error instanceof Error && isDeliberate(error);
    // No option's name is ever spoilt, so this is a call that the test has got wrong, and would never get through.
    if (/has no "\D\w*"; it takes/.test(error?.message)) this.fault(`${what} is out of date: ${error.message}`);
    if (!isDocumented) this.fault(`${what} threw ${error?.code ?? ""} ${error?.stack ?? error}`);
  }

  /** A built-in effect may be bypassed for being too loud, but it must never throw. */
  warning({ code, message }) {
    if (code === "effect-failed" && /threw/.test(message) && !/planted/.test(message)) this.fault(message);
  }

  /** Returns a promise that resolves once this one has settled. */
  promise(what: string, promise: Promise<unknown>, take = (_value) => {}) {
    const settled = promise
      .then(take, (error) => this.thrown(what, error))
      .finally(() => this.#pending.delete(settled));
    this.#pending.set(settled, what);
    return settled;
  }

  async settle(promises = [...this.#pending.keys()]) {
    let timer: NodeJS.Timeout;
    const gaveUp = new Promise((resolve) => {
      timer = setTimeout(resolve, PATIENCE_MILLISECONDS);
    });
    await Promise.race([Promise.all(promises), gaveUp]);
    clearTimeout(timer);
    for (const promise of promises)
      if (this.#pending.has(promise)) this.fault(`${this.#pending.get(promise)} never settled`);
    this.check();
  }
}
