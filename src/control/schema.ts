// One schema for each set of options gives its check, its error message and its type. Each schema's `message` is the
// phrase that follows "must be".
import * as v from "valibot";
import type { Vector } from "../protocol/space.ts";

export { optional } from "valibot";

/** Takes an `In` from the game, and gives an `Out` with the defaults filled in. */
export type Schema<In, Out = In> = v.GenericSchema<In, Out>;
export type AnySchema = v.GenericSchema;
/** What the game may write. */
export type Input<S extends AnySchema> = v.InferInput<S>;
/** What `parse` makes of it. */
export type Parsed<S extends AnySchema> = v.InferOutput<S>;
/** The schema of an object of options. Its `entries` can be spread into another. */
export type OptionsSchema<Entries extends v.ObjectEntries = v.ObjectEntries> = v.StrictObjectSchema<
  Entries,
  v.ErrorMessage<v.StrictObjectIssue>
>;

/** In metres. Beyond this, squaring a distance loses all precision or overflows. */
export const FARTHEST = 1e15;

function show(value: unknown): string {
  if (typeof value === "string") return JSON.stringify(value);
  if (typeof value === "function") return "a function";
  if (typeof value !== "object" || value === null) return String(value);
  if (value instanceof Promise) return "a promise (is an await missing?)";
  return Array.isArray(value) ? "an array" : "another object";
}

export function listOf(choices: Iterable<unknown>): string {
  return Array.from(choices, show).join(", ");
}

/** Whether so many letters added, dropped, changed or swapped get from the rest of one word to the rest of the other. */
function isWithinEdits(edits: number, a: string, b: string, i = 0, k = 0): boolean {
  for (; i < a.length && a[i] === b[k]; k++) i++;
  if (i === a.length || k === b.length) return a.length - i + b.length - k <= edits;
  if (edits === 0 || Math.abs(a.length - i - b.length + k) > edits) return false;
  const after = (inA: number, inB: number): boolean => isWithinEdits(edits - 1, a, b, i + inA, k + inB);
  return after(1, 1) || after(1, 0) || after(0, 1) || (a[i] === b[k + 1] && a[i + 1] === b[k] && after(2, 2));
}

/** A sentence to end a message with, if one of the names is near to what was given. */
export function didYouMean(given: unknown, names: Iterable<string>): string {
  if (typeof given !== "string" || given.length > 200) return "";
  const plain = (name: string): string => name.toLowerCase().normalize();
  const wanted = plain(given);
  const others = [...names].filter((name) => name !== given);
  const plainOthers = others.map(plain);
  for (let edits = 0; edits <= (given.length < 5 ? 1 : 2); edits++) {
    const index = plainOthers.findIndex((name) => isWithinEdits(edits, wanted, name));
    if (index >= 0) return `. Did you mean ${show(others[index])}?`;
  }
  return "";
}

/** The option that an error is about. */
export interface Blame {
  /** Its path, as the error's message has it: `sounds[0].volume`. */
  where: string;
  /** Set if the fault is this key of that option. */
  key?: string | undefined;
  /** Set if the fault is that nothing has this name. */
  unknownName?: unknown;
}

export const blames = new WeakMap<object, Blame>();

/** The error for a mistake in an option. `rest` follows the option's path. */
export function mistake(where: string, rest: string, kind: ErrorConstructor = RangeError, key?: string): Error {
  const error = new kind(where + rest);
  blames.set(error, { where, key });
  return error;
}

const quotedIn = (text: string): string[] => Array.from(text.matchAll(/"([^"]*)"/g), ([, name]) => name);

/** The error for a wrong argument. It names the argument and what was expected. */
export function wrong(name: string, expected: string, value: unknown, kind: ErrorConstructor = TypeError): Error {
  return mistake(name, ` must be ${expected}, but got ${show(value)}${didYouMean(value, quotedIn(expected))}`, kind);
}

/** Runs `work` on the options inside `option`, so that its errors give their whole path. */
export function within<T>(option: string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    const blame = blames.get(error as Error);
    if (blame) {
      (error as Error).message = `${option}.${(error as Error).message}`;
      blame.where = `${option}.${blame.where}`;
    }
    throw error;
  }
}

function rangeOf(noun: string, min: number, max: number): string {
  if (max < Number.MAX_VALUE) return `a ${noun} from ${min} to ${max}`;
  if (min === Number.MIN_VALUE) return `a ${noun} above 0`;
  return min > -Number.MAX_VALUE ? `a ${noun} of ${min} or more` : `a finite ${noun}`;
}

/** Finite, unless a bound is infinite. */
export function number(min = -Number.MAX_VALUE, max = Number.MAX_VALUE): Schema<number> {
  const expected = rangeOf("number", min, max);
  return v.pipe(v.number(expected), v.minValue(min, expected), v.maxValue(max, expected));
}

export function integer(min: number, max = Number.MAX_VALUE): Schema<number> {
  const expected = rangeOf("whole number", min, max);
  return v.pipe(v.number(expected), v.integer(expected), v.minValue(min, expected), v.maxValue(max, expected));
}

export const boolean: Schema<boolean> = /* @__PURE__ */ v.boolean("true or false");

export function text(expected = "a non-empty string"): Schema<string> {
  return v.pipe(v.string(expected), v.nonEmpty(expected));
}

export function choice<const T extends string | number>(choices: readonly T[]): Schema<T> {
  return v.picklist(choices, `one of ${listOf(choices)}`);
}

/** For what JSON can't say, such as a function or a handle. */
export function custom<T>(expected: string, isRight: (value: unknown) => boolean): Schema<T> {
  return v.custom<T>(isRight, expected);
}

export function callback<F>(): Schema<F> {
  return custom("a function", (value) => typeof value === "function");
}

export function url(expected: string): Schema<string | URL> {
  return custom(expected, (value) => typeof value === "string" || value instanceof URL);
}

export const abortSignal: Schema<AbortSignal> = /* @__PURE__ */ custom(
  "an AbortSignal",
  (value) => typeof (value as AbortSignal | undefined)?.addEventListener === "function",
);

const isCoordinate = (x: unknown): boolean => typeof x === "number" && Math.abs(x) <= FARTHEST;

/** For setters that are called on every frame of a game, which use no schema. */
export function isVector(value: unknown): boolean {
  return isCoordinate((value as Vector)?.x) && isCoordinate((value as Vector).y) && isCoordinate((value as Vector).z);
}

/** It gives a copy, since the game goes on changing its own. */
export const vector: Schema<Vector> = /* @__PURE__ */ convert(
  /* @__PURE__ */ custom<Vector>("an object with finite x, y and z", isVector),
  ({ x, y, z }) => ({ x, y, z }),
);

export function list<S extends AnySchema>(item: S): Schema<readonly Input<S>[], Parsed<S>[]> {
  return v.array(item, "an array");
}

export function pair<A extends AnySchema, B extends AnySchema>(
  expected: string,
  first: A,
  second: B,
): Schema<readonly [Input<A>, Input<B>], [Parsed<A>, Parsed<B>]> {
  return v.strictTuple([first, second], expected);
}

/** An object whose keys are the game's own names. */
export function dictionary<S extends AnySchema>(
  item: S,
): Schema<Readonly<Record<string, Input<S>>>, Record<string, Parsed<S>>> {
  // valibot's `record` drops the keys "constructor", "prototype" and "__proto__", which are names like any other.
  return v.pipe(
    anyObject<Readonly<Record<string, Input<S>>>>(),
    v.transform((given) => new Map(Object.entries(given))),
    v.map(v.string(), item),
    v.transform((parsed) => Object.fromEntries(parsed)),
  );
}

/** A misspelt option is refused, since it would otherwise do nothing. */
export function options<const Entries extends v.ObjectEntries>(entries: Entries): OptionsSchema<Entries> {
  return v.strictObject(entries, ({ expected, path }) => {
    if (!path) return "an object";
    if (expected === "never") return Object.keys(entries).join(", ");
    const { message } = entries[path[0].key as string] as { message?: unknown };
    return typeof message === "string" ? message : "given";
  });
}

/** The first of the schemas that fits. `expected` is for a value that is like none of them. */
export function either<const All extends readonly AnySchema[]>(
  expected: string,
  ...schemas: All
): Schema<Input<All[number]>, Parsed<All[number]>> {
  return v.union(schemas, expected);
}

/** Objects of options that are told apart by one of them. */
export function variants<const Key extends string, const All extends v.VariantOptions<Key>>(
  key: Key,
  ...schemas: All
): Schema<Input<All[number]>, Parsed<All[number]>> {
  const names = schemas.flatMap((schema) => (schema as unknown as OptionsSchema).entries[key] as AnySchema);
  const expected = `one of ${listOf(names.flatMap((name) => (name as v.PicklistSchema<string[], undefined>).options))}`;
  return v.variant(key, schemas, ({ path }) => (path ? expected : "an object"));
}

/** Adds a condition on a value that has passed `schema`. */
export function where<S extends AnySchema>(
  schema: S,
  expected: string,
  holds: (value: Parsed<S>) => boolean,
): Schema<Input<S>, Parsed<S>> {
  return v.pipe(schema, v.check(holds, expected));
}

export function convert<S extends AnySchema, Out>(schema: S, change: (value: Parsed<S>) => Out): Schema<Input<S>, Out> {
  return v.pipe(schema, v.transform(change));
}

type Issue = v.BaseIssue<unknown>;

const isUnknownOption = ({ type, expected }: Issue): boolean => type === "strict_object" && expected === "never";

/** How far into a value its schema got. Of several alternatives, the one that got furthest is the one that was meant. */
function depthOf(issue: Issue): number {
  const isMissingOrUnknown = issue.path?.at(-1)?.origin === "key";
  return (issue.path?.length ?? 0) + (issue.kind === "validation" ? 0.25 : 0) - (isMissingOrUnknown ? 0.5 : 0);
}

function errorOf(name: string, prefix: string, issue: Issue, outerKeys: readonly unknown[] = []): Error {
  const keys = [...outerKeys, ...(issue.path ?? []).map(({ key }) => key)];
  const meant = issue.issues?.reduce((best, other) => (depthOf(other) > depthOf(best) ? other : best));
  if (meant && depthOf(meant) > 0) return errorOf(name, prefix, meant, keys);
  const nameOf = (path: readonly unknown[]): string => {
    const steps = path.map((key) => (typeof key === "number" ? `[${key}]` : `.${key}`)).join("");
    return path.length > 0 ? (prefix + steps).replace(/^\./, "") : name;
  };
  const { message, input, kind, type } = issue;
  if (isUnknownOption(issue)) {
    const rest = ` has no ${show(input)}; it takes ${message}${didYouMean(input, message.split(", "))}`;
    return mistake(nameOf(keys.slice(0, -1)), rest, TypeError, input as string);
  }
  const isRightType = kind === "validation" || type === "picklist" || type === "variant" || Number.isNaN(input);
  return wrong(nameOf(keys), message, input, isRightType ? RangeError : TypeError);
}

function run<S extends AnySchema>(name: string, prefix: string, schema: S, value: unknown): Parsed<S> {
  const { issues, output } = v.safeParse(schema, value);
  // A misspelt option comes first, since it is often why another is missing.
  if (issues) throw errorOf(name, prefix, issues.find(isUnknownOption) ?? issues[0]);
  return output;
}

/** Checks a call's options, and fills in their defaults. `call` is what errors name it by, such as `"play"`. */
export function parse<S extends AnySchema>(call: string, schema: S, value: unknown): Parsed<S> {
  if (Array.isArray(value)) throw wrong(`${call}'s options`, "an object", value);
  return run(`${call}'s options`, "", schema, value);
}

/** Checks one argument. Errors name its parts after it, as in `effect.time`. */
export function check<S extends AnySchema>(name: string, schema: S, value: unknown): Parsed<S> {
  return run(name, name, schema, value);
}

/** An option that is `undefined` counts as not given. */
export function definedOnly<T extends object>(given: T): T {
  return Object.fromEntries(Object.entries(given).filter(([, value]) => value !== undefined)) as T;
}

export const isObject = (value: unknown): boolean =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** A copy of an object whose options depend on a definition, and are checked against that. */
export function anyObject<T extends object>(): Schema<T> {
  return convert(custom<T>("an object", isObject), (value) => ({ ...value }));
}
