import { is } from "valibot";
import type { Description } from "../../effects/factory.ts";
import { Command, type EffectKindMessage } from "../../protocol/commands.ts";
import type { DefinitionKind, ModuleContents, Signature } from "../../protocol/definitions.ts";
import { TuttiError } from "../../protocol/errors.ts";
import { MAX_EFFECT_KINDS } from "../../protocol/limits.ts";
import { BUILT_IN } from "../built-ins.generated.ts";
import type { Link } from "../link.ts";
import type { Registry } from "../registry.ts";
import {
  type AnySchema,
  check,
  choice,
  custom,
  didYouMean,
  listOf,
  mistake,
  number,
  type OptionsSchema,
  optional,
  options,
  text,
  wrong,
} from "../schema.ts";
import { checkAudioBuffer, isAudioBuffer, toPcm } from "../sounds/audio-buffer.ts";
import { entryOf, type SourceEntry } from "../sounds/source.ts";

/** An effect or a procedural source whose options have been checked. */
export interface Recipe {
  readonly kind: DefinitionKind;
  /** The options that it was given, without any defaults. */
  readonly given: Description;
  readonly signature: Signature;
  /** By parameter, in the order of the signature. */
  readonly values: Readonly<Record<string, number>>;
  readonly data: Readonly<Record<string, unknown>>;
}

type DataSpec = NonNullable<Signature["data"]>[string];

function settingSchema(spec: DataSpec): AnySchema {
  if (spec.audio) return custom("an AudioBuffer, or a sound that this mixer holds in memory", () => true);
  if (spec.choices) return optional(choice(spec.choices), spec.default as string);
  if (typeof spec.default === "number") return optional(number(spec.min, spec.max), spec.default);
  const sameType = custom<unknown>(`of type ${typeof spec.default}`, (value) => typeof value === typeof spec.default);
  return optional(sameType, () => spec.default);
}

const schemas = new WeakMap<Signature, OptionsSchema>();

/** A definition's own options. Its parameters have no defaults here, since a preset may give them. */
export function schemaOf(signature: Signature): OptionsSchema {
  const known = schemas.get(signature);
  if (known) return known;
  const { params = {}, data = {}, presets } = signature;
  const schema = options<OptionsSchema["entries"]>({
    ...Object.fromEntries(Object.entries(params).map(([name, { min, max }]) => [name, optional(number(min, max))])),
    ...Object.fromEntries(Object.entries(data).map(([name, spec]) => [name, settingSchema(spec)])),
    ...(presets && { preset: optional(choice(Object.keys(presets))) }),
    type: text(),
  });
  schemas.set(signature, schema);
  return schema;
}

/** The effects and procedural sources that a mixer's render thread knows. */
export class Catalogue {
  readonly #link: Link;
  readonly #registry: Registry;
  readonly #added: Record<DefinitionKind, Map<string, Signature>> = {
    effect: new Map(),
    source: new Map(),
    spatializer: new Map(),
  };
  /** The module that each added definition came from, by its kind and name. */
  readonly #origins = new Map<string, unknown>();
  /** Kind numbers by key, oldest first. */
  readonly #kinds = new Map<string, number>();
  /** Stand-ins for audio in keys. */
  readonly #audioKeys = new WeakMap<object, number>();
  #audioCount = 0;

  constructor(link: Link, registry: Registry) {
    this.#link = link;
    this.#registry = registry;
    link.on({ KindIdle: ({ kind }) => this.#forget(kind) });
  }

  /** A module runs once, so what comes from the same `origin` again is the same code. */
  add(moduleName: string, contents: ModuleContents, origin: unknown = moduleName): void {
    for (const { kind, signature } of contents) {
      if (!BUILT_IN[kind].some(({ name }) => name === signature.name)) continue;
      throw new TuttiError(
        "module-failed",
        `${moduleName} defines "${signature.name}", the name of a built-in ${kind}.`,
      );
    }
    const news = contents.filter(({ kind, signature }) => this.#origins.get(`${kind} ${signature.name}`) !== origin);
    for (const { kind, signature } of news) {
      this.#added[kind].set(signature.name, signature);
      this.#origins.set(`${kind} ${signature.name}`, origin);
    }
    // A module that is added again may have changed, so processors made from its old code are not used again.
    this.#kinds.clear();
  }

  /** What the game's modules have added. */
  get contents(): ModuleContents {
    return Object.entries(this.#added).flatMap(([kind, added]) =>
      Array.from(added.values(), (signature) => ({ kind: kind as DefinitionKind, signature })),
    );
  }

  /** Checks a description against its definition. `where` names it in errors. */
  check(kind: DefinitionKind, where: string, description: Description): Recipe {
    const signature = this.find(kind, where, description.type);
    const { params = {}, data = {}, presets = {} } = signature;
    const given = check(where, schemaOf(signature), description) as Record<string, unknown>;
    const preset = presets[given.preset as string];
    const values: Record<string, number> = {};
    for (const name in params)
      values[name] = (given[name] as number | undefined) ?? preset?.[name] ?? params[name].default;
    const settings: Record<string, unknown> = {};
    for (const name in data) settings[name] = this.#keep(`${where}.${name}`, given[name], data[name]);
    return { kind, given: description, signature, values, data: settings };
  }

  /** Whether another module has defined its name since. */
  isOutdated(kind: DefinitionKind, signature: Signature): boolean {
    return (this.#added[kind].get(signature.name) ?? signature) !== signature;
  }

  /** A running recipe under its name's newest definition. Options that no longer fit are clamped, or else dropped. */
  refit({ kind, given, signature: old, data: had }: Recipe): Recipe {
    const signature = this.find(kind, kind, old.name);
    const { params = {}, data = {}, presets } = signature;
    const values = Object.entries(params).map(([name, { min, max, default: usual }]) => {
      const own = typeof given[name] === "number" ? given[name] : undefined;
      return [name, Math.max(min, Math.min(max, own ?? presets?.[given.preset as string]?.[name] ?? usual))];
    });
    const settings = Object.entries(data).flatMap(([name, spec]) => {
      const isKept = given[name] !== undefined && name in had && spec.audio === old.data?.[name].audio;
      if (isKept && is(settingSchema(spec), had[name])) return [[name, had[name]]];
      return spec.audio ? [] : [[name, spec.default]];
    });
    return { kind, given, signature, values: Object.fromEntries(values), data: Object.fromEntries(settings) };
  }

  /** It is the same for recipes that differ only in their parameters. */
  keyOf({ kind, signature, data }: Recipe): string {
    const keyed = Object.entries(data).map(([name, value]) =>
      signature.data?.[name].audio ? this.#keyOfAudio(entryOf(value) ?? (value as object)) : value,
    );
    return JSON.stringify([kind, signature.name, keyed]);
  }

  /** The number by which the renderer knows a recipe's code and settings. Sends them if it doesn't yet. */
  kindOf(recipe: Recipe): number {
    const key = this.keyOf(recipe);
    const known = this.#kinds.get(key);
    if (known !== undefined) return known;
    if (this.#kinds.size === MAX_EFFECT_KINDS) this.#forget(this.#kinds.values().next().value as number);
    const taken = new Set(this.#kinds.values());
    let kind = 0;
    while (taken.has(kind)) kind++;
    this.#kinds.set(key, kind);

    const settings: EffectKindMessage = { kind: recipe.kind, name: recipe.signature.name, data: {}, sounds: {} };
    const transfer: object[] = [];
    for (const [name, value] of Object.entries(recipe.data)) {
      if (!recipe.signature.data?.[name].audio) settings.data[name] = value;
      else if (isAudioBuffer(value)) {
        const pcm = toPcm(value);
        settings.data[name] = pcm;
        transfer.push(...pcm.channels.map(({ buffer }) => buffer));
      } else settings.sounds[name] = (entryOf(value) as SourceEntry).id;
    }
    this.#link.send(Command.DefineEffect, { kind, settings }, transfer);
    return kind;
  }

  find(kind: DefinitionKind, where: string, name: string): Signature {
    const signature = BUILT_IN[kind].find((builtin) => builtin.name === name) ?? this.#added[kind].get(name);
    if (signature) return signature;
    const known = [...BUILT_IN[kind].map((builtin) => builtin.name), ...this.#added[kind].keys()];
    throw mistake(
      where,
      `: this mixer has no ${kind} named "${name}". If it is your own, first await mixer.addModule(url) with the URL ` +
        `of the module that defines it. The mixer has ${listOf(known)}${didYouMean(name, known) || "."}`,
    );
  }

  #forget(kind: number): void {
    for (const [key, known] of this.#kinds) if (known === kind) this.#kinds.delete(key);
    this.#link.send(Command.ForgetKind, { kind });
  }

  /** Makes sure that a setting is still there, and the same, when it is sent. */
  #keep(name: string, value: unknown, spec: DataSpec): unknown {
    if (spec.audio) {
      if (isAudioBuffer(value) && value.length > 0) return checkAudioBuffer(value);
      const entry = entryOf(typeof value === "string" ? this.#registry.find(name, value, "sound") : value);
      if (entry?.fetch) throw wrong(name, "a sound that is not lazy", value);
      if (entry?.link !== this.#link.original || entry.kind !== "clip" || entry.unloaded) {
        throw wrong(name, "an AudioBuffer, or a sound that this mixer holds in memory", value);
      }
      // Already now, since the play that it is for may bring a memory budget to drop sounds.
      entry.storage?.pin();
      // A bank may give the name other samples later.
      return typeof value === "string" ? { entry } : value;
    }
    try {
      // What can't cross threads fails here, at the call.
      return typeof value === "object" ? structuredClone(value) : value;
    } catch {
      throw wrong(name, "plain data, which can be copied to another thread", value);
    }
  }

  #keyOfAudio(audio: object): number {
    if (!this.#audioKeys.has(audio)) this.#audioKeys.set(audio, this.#audioCount++);
    return this.#audioKeys.get(audio) as number;
  }
}
