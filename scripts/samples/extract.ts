/** A file's worth of TypeScript from a page. */
export interface Sample {
  /** Samples of one page can import each other by this. */
  name: string;
  /** The line of the page that it starts on, from 0. */
  line: number;
  text: string;
}

/** Each `ts` block is a module, and within one a comment such as `// game.ts` starts a module of that name. */
export function extractSamples(markdown: string): Sample[] {
  const samples: Sample[] = [];
  let open: Sample | undefined;
  const begin = (line: number, wanted?: string): Sample => {
    const isFree = wanted !== undefined && !samples.some(({ name }) => name === wanted);
    const sample = { name: isFree ? wanted : `line-${line}.ts`, line, text: "" };
    samples.push(sample);
    return sample;
  };
  for (const [index, line] of markdown.split(/\r?\n/).entries()) {
    if (!open) {
      if (/^\s*```+(ts|typescript)\b/.test(line)) open = begin(index + 1);
    } else if (/^\s*```/.test(line)) {
      open = undefined;
    } else {
      const name = line.match(/^\/\/ (?:src\/)?([\w-]+\.ts)$/)?.[1];
      if (name) open = begin(index + 1, name);
      else open.text += `${line}\n`;
    }
  }
  return samples.filter(({ text }) => text !== "");
}
