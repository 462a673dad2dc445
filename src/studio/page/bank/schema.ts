// Reads bank.schema.json for the fields.
import type { Json } from "./draft.ts";
import { isRecord, type Path } from "./json-text.ts";

/** The part of JSON Schema that a bank's uses. */
export interface Schema {
  readonly $ref?: string;
  readonly description?: string;
  readonly type?: string;
  readonly const?: unknown;
  readonly enum?: readonly unknown[];
  readonly default?: unknown;
  readonly minimum?: number;
  readonly maximum?: number;
  readonly properties?: Readonly<Record<string, Schema>>;
  readonly additionalProperties?: Schema | boolean;
  readonly required?: readonly string[];
  readonly items?: Schema | readonly Schema[];
  readonly anyOf?: readonly Schema[];
  readonly allOf?: readonly { readonly if: Schema; readonly then: Schema }[];
  readonly definitions?: Readonly<Record<string, Schema>>;
}

export const BANK_SCHEMA: Schema = await (await fetch("/bank.schema.json")).json();

/** The forms that a value can take. */
export function formsOf(schema: Schema): Schema[] {
  if (schema.$ref) return formsOf(BANK_SCHEMA.definitions?.[schema.$ref.split("/")[2]] ?? {});
  const known = schema.anyOf?.filter((form) => form.const !== undefined).map((form) => form.const) ?? [];
  if (known.length > 0) return [{ type: "string", enum: known }];
  return schema.anyOf?.flatMap(formsOf) ?? [schema];
}

/** What the choice between forms calls one. */
export function nameOf({ type, enum: choices, items, properties, allOf }: Schema): string {
  if (choices) return "choice";
  if (type === "object") return allOf ? "source" : String(properties?.type?.enum?.[0] ?? "options");
  if (type === "array") return Array.isArray(items) ? "range" : "list";
  return type === "string" ? "name" : type === "boolean" ? "on or off" : "number";
}

function fits(form: Schema, value: unknown): boolean {
  if (form.enum && !form.type) return form.enum.includes(value);
  if (Array.isArray(value)) return form.type === "array";
  if (!isRecord(value)) return (form.type === "integer" ? "number" : form.type) === typeof value;
  return (
    form.type === "object" &&
    (form.required ?? []).every((key) => key in value) &&
    (form.properties?.type?.enum?.includes(value.type) ?? true)
  );
}

export const formOf = (forms: readonly Schema[], value: unknown): Schema =>
  forms.find((form) => fits(form, value)) ?? forms[0];

/** With those that an effect or a source has by its type. */
export function propertiesOf({ properties, allOf }: Schema, value: Json): Record<string, Schema> {
  const own = allOf?.find((each) => each.if.properties?.type.const === value.type)?.then.properties;
  return { ...properties, ...own, ...properties };
}

/** By an option's name, the sections whose names it takes. */
const NAMED_IN: Record<string, readonly string[]> = {
  sound: ["sounds", "cues"],
  sounds: ["sounds", "cues"],
  start: ["sounds"],
  end: ["sounds"],
  stems: ["sounds"],
  by: ["parameters", "modulators"],
  class: ["classes"],
  classes: ["classes"],
  whilePlaying: ["classes"],
  submix: ["submixes"],
  submixes: ["submixes"],
  sidechain: ["submixes"],
  sends: ["submixes"],
  to: ["submixes", "buses"],
  attenuation: ["attenuations"],
  group: ["groups"],
};

/** What may be typed at a place. */
export function suggestionsFor(bank: Json, path: Path): string[] {
  const option = String(path.findLast((key) => typeof key === "string"));
  if (option === "target") return ["volume", "pitch", "lowpass", "highpass", "pan"];
  const sections = option === "parent" ? [String(path[0])] : Object.hasOwn(NAMED_IN, option) ? NAMED_IN[option] : [];
  const own = sections.includes("submixes") ? ["master", "reverb", "eq"] : [];
  return [...new Set([...sections.flatMap((section) => Object.keys(bank[section] ?? {})), ...own])];
}

/** A value to begin with, which is right as far as the schema can tell. `old` is what it is to take the place of. */
export function firstValue(form: Schema, bank: Json, path: Path, old?: unknown): unknown {
  const { type, items, properties = {}, required = [], minimum = -Infinity, maximum = Infinity } = form;
  const key = path[path.length - 1];
  const first = (schema: Schema, at: string | number, from?: unknown): unknown =>
    firstValue(formsOf(schema)[0], bank, [...path, at], from);
  const [inner] = isRecord(old) ? [old.sound ?? old.file] : [old].flat();
  if (form.enum) return form.default ?? (form.enum.includes("eq") ? "eq" : form.enum[0]);
  if (type === "boolean") return !form.default;
  if (type === "string") return typeof inner === "string" ? inner : (suggestionsFor(bank, path)[0] ?? "");
  if (type === "object") return Object.fromEntries(required.map((name) => [name, first(properties[name], name, old)]));
  if (key === "points")
    return [
      [0, 0],
      [1, 1],
    ];
  if (Array.isArray(items)) return items.map((item, i) => first(item, i, old));
  if (items) return [first(items as Schema, 0, old)];
  const usual = key === "lowpass" ? 8000 : key === "highpass" ? 80 : 1;
  return Math.max(
    minimum,
    Math.min(maximum, [inner, form.default, usual].find((value) => typeof value === "number") as number),
  );
}
