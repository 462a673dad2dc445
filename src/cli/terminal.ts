import type { WriteStream } from "node:tty";

/** What a terminal would obey instead of showing: controls, line breaks and changes of writing direction. */
const UNPRINTABLE = /[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu;

export function printable(text: string): string {
  return text.replace(UNPRINTABLE, (character) => {
    const hex = character.charCodeAt(0).toString(16);
    return hex.length > 2 ? `\\u${hex.padStart(4, "0")}` : `\\x${hex.padStart(2, "0")}`;
  });
}

export function printProblem(message: string): void {
  process.stderr.write(`tutti: ${printable(message)}\n`);
}

/** Lines at the foot of a terminal that are redrawn in place. Anywhere else it draws nothing. */
export class Display {
  readonly #stream: WriteStream = process.stderr;
  readonly #live: boolean;
  #lines = 0;

  constructor(quiet: boolean) {
    this.#live = !quiet && this.#stream.isTTY && process.env.TERM !== "dumb";
  }

  /** One short of the terminal's, since some wrap when the last column is written. */
  get columns(): number {
    return (this.#stream.columns || 80) - 1;
  }

  get coloured(): boolean {
    return this.#live && this.#stream.hasColors();
  }

  draw(lines: readonly string[]): void {
    if (!this.#live) return;
    const shown = lines.slice(0, Math.max(1, (this.#stream.rows || 24) - 1));
    const toTop = this.#lines > 0 ? `\x1b[${this.#lines}A` : "";
    // Wrapping is off while drawing, so that a line too long for the terminal still takes one row.
    this.#stream.write(`\r${toTop}\x1b[?7l${shown.map((line) => `${line}\x1b[K\n`).join("")}\x1b[?7h\x1b[J`);
    this.#lines = shown.length;
  }

  clear(): void {
    if (this.#lines > 0) this.draw([]);
  }

  warn(message: string): void {
    this.clear();
    printProblem(`warning: ${message}`);
  }
}
