import { toDb } from "../index.ts";

const SPEAKERS: Readonly<Record<number, readonly string[]>> = {
  1: ["M"],
  2: ["L", "R"],
  4: ["L", "R", "BL", "BR"],
  6: ["L", "R", "C", "LFE", "BL", "BR"],
  8: ["L", "R", "C", "LFE", "BL", "BR", "SL", "SR"],
};
const LAYOUTS: Readonly<Record<number, string>> = { 1: "mono", 2: "stereo", 4: "quad", 6: "5.1", 8: "7.1" };
const FLOOR_DB = -60;
/** Green, yellow and red, with the level that each reaches up to. */
const ZONES = [
  { colour: 32, topDb: -12 },
  { colour: 33, topDb: -3 },
  { colour: 31, topDb: 0 },
];
const LONGEST_BAR = 60;

interface Room {
  readonly columns: number;
  readonly coloured: boolean;
}

const barWidth = (room: number): number => Math.max(4, Math.min(LONGEST_BAR, room));
const cellsFor = (share: number, width: number): number => Math.round(Math.max(0, Math.min(1, share)) * width);

/** As 1:02.5, or 1:01:02.5. */
export function clock(seconds: number): string {
  const tenths = Math.round(Math.max(0, seconds) * 10);
  const [hours, minutes] = [Math.floor(tenths / 36000), Math.floor(tenths / 600) % 60];
  const rest = ((tenths % 600) / 10).toFixed(1).padStart(4, "0");
  return hours > 0 ? `${hours}:${String(minutes).padStart(2, "0")}:${rest}` : `${minutes}:${rest}`;
}

export function describeFormat(sampleRate: number, channels: number): string {
  return `${sampleRate} Hz ${LAYOUTS[channels] ?? `${channels} channels`}`;
}

/** `total` is infinite for a loop with no end. */
export function progressLine(seconds: number, total: number, { columns }: Room): string {
  if (!Number.isFinite(total)) return `     ${clock(seconds)}, looping until Ctrl-C`;
  const share = total > 0 ? Math.min(1, seconds / total) : 1;
  const width = barWidth(columns - 24);
  const bar = "━".repeat(cellsFor(share, width)).padEnd(width, "·");
  return `${Math.floor(100 * share)}%`.padStart(4).concat(` ${bar} ${clock(seconds)} / ${clock(total)}`);
}

/** One line a channel. `levels` are linear. */
export function meterLines(levels: readonly number[], { columns, coloured }: Room): string[] {
  const width = barWidth(columns - 24);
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
    return `${SPEAKERS[levels.length][channel].padStart(4)} ${zones.join("")}${"·".repeat(width - lit)}${reading}`;
  });
}
