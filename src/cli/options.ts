import { parseArgs } from "node:util";
import { is } from "valibot";
import { choice, integer, number, type Schema, text } from "../control/schema.ts";
import { db } from "../index.ts";
import { UsageError } from "./command.ts";

/** Turns an option's text into its value. It gives `undefined` if the text is not what was `expected`. */
export interface Reader<T> {
  readonly expected: string;
  read(text: string): T | undefined;
}

export interface Option<T = unknown> {
  readonly short?: string;
  /** What the help calls its value. A switch has none. */
  readonly value?: string;
  /** Whether it can be given again and again, which makes a list. */
  readonly many?: true;
  readonly reader: Reader<T>;
  readonly help: string;
}

export type Options = Readonly<Record<string, Option>>;
export type Values<O extends Options> = {
  [Name in keyof O]?: O[Name] extends Option<infer T> ? (O[Name]["many"] extends true ? T[] : T) : never;
};

const DECIMAL = /^[+-]?(\d+\.?\d*|\.\d+)$/;

export const on: Reader<true> = { expected: "no value", read: () => true };

/** Reads what a schema of the library's accepts, once `convert` has made a value of the text. */
function readerOf<T>(schema: Schema<T>, convert: (given: string) => unknown): Reader<T> {
  return {
    expected: (schema as Schema<T> & { message: string }).message.replaceAll('"', ""),
    read: (given) => [convert(given)].find((value) => is(schema, value)) as T | undefined,
  };
}

const decimal = (given: string): number => (DECIMAL.test(given) ? Number(given) : Number.NaN);

export const path: Reader<string> = readerOf(text("a file's name"), String);
export const numberIn = (min: number, max: number): Reader<number> => readerOf(number(min, max), decimal);
export const integerIn = (min: number, max: number): Reader<number> => readerOf(integer(min, max), decimal);
export const oneOf = <const T extends string | number>(choices: readonly T[]): Reader<T> =>
  readerOf(choice(choices), (given) => choices.find((one) => String(one) === given));

export const level: Reader<number> = {
  expected: "a ratio from 0 to 1000, such as 0.5, or up to 60 decibels, such as -6dB",
  read(text) {
    if (!/db$/i.test(text)) return numberIn(0, 1000).read(text);
    const decibels = numberIn(Number.NEGATIVE_INFINITY, 60).read(text.slice(0, -2).trimEnd());
    return decibels === undefined ? undefined : Math.min(1000, db(decibels));
  },
};

export const time: Reader<number> = {
  expected: "seconds, such as 1.5, or minutes and seconds, such as 1:30",
  read(text) {
    if (!/^(\d{1,3}:){0,2}(\d{1,7}(\.\d*)?|\.\d+)$/.test(text)) return undefined;
    return text.split(":").reduce((seconds, part) => 60 * seconds + Number(part), 0);
  },
};

export const assignment: Reader<{ name: string; value: string }> = {
  expected: "a parameter and its value, such as storm=0.5",
  read: (text) => /^(?<name>[^=]+)=(?<value>.+)$/.exec(text)?.groups as { name: string; value: string } | undefined,
};

export const COMMON = {
  quiet: { short: "q", reader: on, help: "Show only warnings and errors" },
  help: { short: "h", reader: on, help: "Show this" },
} satisfies Options;

export const MODULE = {
  value: "FILE",
  many: true,
  reader: path,
  help: "Add the game's own effects and sources from a module",
} satisfies Option;

/** Reads a command line. One of the `perFile` options acts on the file before it, or if there is none on every file. */
export function parse<G extends Options, F extends Options>(
  args: string[],
  general: G,
  perFile: F,
): { values: Values<G>; files: (Values<F> & { name: string })[] } {
  const known: Options = { ...general, ...perFile };
  const options = Object.fromEntries(
    Object.entries(known).map(([name, { short, value }]) => {
      return [name, { type: value ? "string" : "boolean", ...(short && { short }) } as const];
    }),
  );
  const values: Record<string, unknown> = {};
  const everyFile: Record<string, unknown> = {};
  const files: Record<string, unknown>[] = [];
  // Node's strict mode refuses a value that begins with a dash, as -6dB does, so the checks are made here.
  for (const token of parseArgs({ args, options, strict: false, tokens: true }).tokens) {
    if (token.kind === "positional") {
      if (token.value === "") throw new UsageError("a file's name is empty");
      files.push({ ...everyFile, name: token.value });
    } else if (token.kind === "option") {
      const { name, rawName, value: text } = token;
      if (!Object.hasOwn(known, name)) throw new UsageError(`there is no option ${rawName}; see --help`);
      const { value, reader, many } = known[name];
      const missing = text === undefined || (!token.inlineValue && text.startsWith("--"));
      if (value && missing) throw new UsageError(`${rawName} needs ${reader.expected}`);
      const read = value || text === undefined ? reader.read(text ?? "") : undefined;
      if (read === undefined) throw new UsageError(`${rawName} takes ${reader.expected}, not "${text}"`);
      const holder = Object.hasOwn(perFile, name) ? (files.at(-1) ?? everyFile) : values;
      holder[name] = many ? [...((holder[name] ?? []) as unknown[]), read] : read;
    }
  }
  return { values: values as Values<G>, files: files as (Values<F> & { name: string })[] };
}

export function describeOptions(options: Options): string {
  const lines = Object.entries(options).map(([name, { short, value = "", help }]) => {
    const spelling = `${short ? `-${short},` : "   "} --${name} ${value}`;
    return `  ${spelling.padEnd(26)}${help.replaceAll("\n", `\n${" ".repeat(28)}`)}`;
  });
  return lines.join("\n");
}
