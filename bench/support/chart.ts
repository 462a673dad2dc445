export interface Bar {
  readonly label: string;
  readonly value: number;
  /** Ours stands out from the peers'. */
  readonly isOurs: boolean;
}

const WIDTH = 760;
const LABEL_WIDTH = 270;
const LONGEST_BAR = 430;
const LINE = 22;

const escaped = (text: string): string => text.replace(/[&<>]/g, (sign) => `&#${sign.charCodeAt(0)};`);

/** An SVG of horizontal bars, on one scale, in groups. */
export function barChart(title: string, groups: readonly (readonly Bar[])[]): string {
  const most = Math.max(...groups.flat().map(({ value }) => value));
  const parts = [`<text x="12" y="24" font-weight="bold">${escaped(title)}</text>`];
  let y = 40;
  for (const group of groups) {
    for (const { label, value, isOurs } of group) {
      const length = Math.round((LONGEST_BAR * value) / most);
      parts.push(
        `<text x="${LABEL_WIDTH - 8}" y="${y + 13}" text-anchor="end">${escaped(label)}</text>`,
        `<rect x="${LABEL_WIDTH}" y="${y}" width="${length}" height="17" fill="${isOurs ? "#0b7285" : "#adb5bd"}"/>`,
        `<text x="${LABEL_WIDTH + length + 6}" y="${y + 13}">${value.toFixed(1)}</text>`,
      );
      y += LINE;
    }
    y += LINE / 2;
  }
  const size = `width="${WIDTH}" height="${y}"`;
  const opening = `<svg xmlns="http://www.w3.org/2000/svg" ${size} font-family="sans-serif" font-size="13">`;
  return [opening, `<title>${escaped(title)}</title>`, `<rect ${size} fill="white"/>`, ...parts, "</svg>", ""].join(
    "\n",
  );
}
