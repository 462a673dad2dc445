import { isVector, listOf, type Vector, wrong } from "./schema.ts";

export { definedOnly, FARTHEST, isVector, listOf, type Vector, wrong } from "./schema.ts";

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

export function checkVector(name: string, value: Vector): Vector {
  if (isVector(value)) return value;
  throw wrong(name, "an object with finite x, y and z", value);
}
