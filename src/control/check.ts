/** A point or a direction. Any object with these will do, such as a three.js or Babylon vector. */
export interface Vector {
  readonly x: number;
  readonly y: number;
  readonly z: number;
}

function show(value: unknown): string {
  if (typeof value === "string") return JSON.stringify(value);
  if (typeof value === "function") return "a function";
  if (typeof value !== "object" || value === null) return String(value);
  if (value instanceof Promise) return "a promise (is an await missing?)";
  return Array.isArray(value) ? "an array" : "another object";
}

/** The error for a wrong argument. It names the argument and what was expected. */
export function wrong(name: string, expected: string, value: unknown, kind: ErrorConstructor = TypeError): Error {
  return new kind(`${name} must be ${expected}, but got ${show(value)}`);
}

function rangeOf(noun: string, min: number, max: number): string {
  if (max < Number.MAX_VALUE) return `a ${noun} from ${min} to ${max}`;
  if (min === Number.MIN_VALUE) return `a ${noun} above 0`;
  return min > -Number.MAX_VALUE ? `a ${noun} of ${min} or more` : `a finite ${noun}`;
}

export function checkNumber(name: string, value: unknown, min = -Number.MAX_VALUE, max = Number.MAX_VALUE): number {
  if (typeof value === "number" && value >= min && value <= max) return value;
  throw wrong(name, rangeOf("number", min, max), value, typeof value === "number" ? RangeError : TypeError);
}

export function checkInteger(name: string, value: unknown, min: number, max = Number.MAX_VALUE): number {
  if (typeof value === "number" && Number.isInteger(value) && value >= min && value <= max) return value;
  throw wrong(name, rangeOf("whole number", min, max), value, typeof value === "number" ? RangeError : TypeError);
}

export function checkBoolean(name: string, value: unknown): boolean {
  if (typeof value === "boolean") return value;
  throw wrong(name, "true or false", value);
}

export function checkFunction<F>(name: string, value: F): F {
  if (typeof value === "function") return value;
  throw wrong(name, "a function", value);
}

export function checkName(name: string, value: unknown): string {
  if (typeof value === "string" && value !== "") return value;
  throw wrong(name, "a non-empty string", value);
}

export function checkUrl(name: string, value: unknown, expected: string): void {
  if (typeof value !== "string" && !(value instanceof URL)) throw wrong(name, expected, value);
}

export function checkArray<T>(name: string, value: readonly T[]): readonly T[] {
  if (Array.isArray(value)) return value;
  throw wrong(name, "an array", value);
}

export function listOf(choices: Iterable<unknown>): string {
  return Array.from(choices, show).join(", ");
}

export function checkChoice<T>(name: string, value: unknown, choices: readonly T[]): T {
  if (choices.includes(value as T)) return value as T;
  throw wrong(name, `one of ${listOf(choices)}`, value, RangeError);
}

/** Also catches a misspelt option, which would otherwise do nothing. */
export function checkOptions<T>(name: string, value: T, known: readonly string[]): T {
  if (typeof value !== "object" || value === null || Array.isArray(value)) throw wrong(name, "an object", value);
  for (const key in value) {
    if (!known.includes(key)) throw new TypeError(`${name} has no "${key}"; it takes ${known.join(", ")}`);
  }
  return value;
}

/** In metres. Beyond this, squaring a distance loses all precision or overflows. */
export const FARTHEST = 1e15;

const fits = (x: unknown): boolean => typeof x === "number" && Math.abs(x) <= FARTHEST;

export function isVector(value: Vector): boolean {
  return fits(value?.x) && fits(value.y) && fits(value.z);
}

export function checkVector(name: string, value: Vector): Vector {
  if (isVector(value)) return value;
  throw wrong(name, "an object with finite x, y and z", value);
}

/** An option that is `undefined` counts as not given. */
export function definedOnly<T extends object>(options: T): T {
  return Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined)) as T;
}
