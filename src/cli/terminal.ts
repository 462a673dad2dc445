// What the commands show: safe text, lines that are redrawn in place, and the meters and times on them.
import { LAYOUTS } from "../dsp/channel-layouts.ts";
import { toDb } from "../index.ts";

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

export const REDRAW_MILLISECONDS = 50;

/** Lines at the foot of a terminal that are redrawn in place. Anywhere else it draws nothing. */
export class Display {
  readonly #stream = process.stderr;
  readonly #live: boolean;
  #lines = 0;

  constructor(quiet = false) {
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

const LAYOUT_NAMES: Readonly<Record<number, string>> = { 1: "mono", 2: "stereo", 4: "quad", 6: "5.1", 8: "7.1" };
const FLOOR_DB = -60;
/** Green, yellow and red, with the level that each reaches up to. */
const ZONES = [
  { colour: 32, topDb: -12 },
  { colour: 33, topDb: -3 },
  { colour: 31, topDb: 0 },
];
const LONGEST_BAR = 60;

const barWidth = (columns: number): number => Math.max(4, Math.min(LONGEST_BAR, columns - 24));
const cellsFor = (share: number, width: number): number => Math.round(Math.max(0, Math.min(1, share)) * width);

/** As 1:02.5, or 1:01:02.5. */
export function clock(seconds: number): string {
  const tenths = Math.round(Math.max(0, seconds) * 10);
  const [hours, minutes] = [Math.floor(tenths / 36000), Math.floor(tenths / 600) % 60];
  const rest = ((tenths % 600) / 10).toFixed(1).padStart(4, "0");
  return hours > 0 ? `${hours}:${String(minutes).padStart(2, "0")}:${rest}` : `${minutes}:${rest}`;
}

export function describeFormat(sampleRate: number, channels: number): string {
  return `${sampleRate} Hz ${LAYOUT_NAMES[channels] ?? `${channels} channels`}`;
}

/** `total` is infinite for a loop with no end. */
export function progressLine(seconds: number, total: number, { columns }: Display): string {
  if (!Number.isFinite(total)) return `     ${clock(seconds)}, looping until Ctrl-C`;
  return `${barOf(seconds, total, columns)} ${clock(seconds)} / ${clock(total)}`;
}

export function countLine(done: number, total: number, { columns }: Display): string {
  return `${barOf(done, total, columns - 20)} ${done} / ${total}`;
}

function barOf(done: number, total: number, columns: number): string {
  const share = total > 0 ? Math.min(1, done / total) : 1;
  const width = barWidth(columns);
  const bar = "━".repeat(cellsFor(share, width)).padEnd(width, "·");
  return `${Math.floor(100 * share)}%`.padStart(4).concat(` ${bar}`);
}

/** One line a channel. `levels` are linear. */
export function meterLines(levels: readonly number[], { columns, coloured }: Display): string[] {
  const width = barWidth(columns);
  const cellAt = (decibels: number): number => cellsFor(1 - decibels / FLOOR_DB, width);
  return levels.map((level, channel) => {
    const decibels = toDb(level);
    let lit = 0;
    const zones = ZONES.map(({ colour, topDb }) => {
      const cells = "■".repeat(cellAt(Math.min(decibels, topDb)) - lit);
      lit += cells.length;
      return coloured ? `\x1b[${colour}m${cells}\x1b[39m` : cells;
    });
    const reading = decibels > FLOOR_DB ? `${decibels.toFixed(1).padStart(6)} dB` : "";
    const speaker = levels.length === 1 ? "M" : LAYOUTS[levels.length][channel];
    return `${speaker.padStart(4)} ${zones.join("")}${"·".repeat(width - lit)}${reading}`;
  });
}
