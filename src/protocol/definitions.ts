import { MAX_EFFECT_PARAMS } from "./limits.ts";

/** The part of a user's definition that can cross threads: all but its code. */
export interface Signature {
  readonly name: string;
  /** Of a procedural source. */
  readonly channels?: number;
  readonly params?: Readonly<Record<string, { default: number; min: number; max: number; unit?: string }>>;
  readonly data?: Readonly<
    Record<string, { default?: unknown; choices?: readonly string[]; min?: number; max?: number; audio?: true }>
  >;
  readonly presets?: Readonly<Record<string, Readonly<Record<string, number | undefined>>>>;
}

export interface Definition extends Signature {
  create(setup: never): unknown;
}

export type DefinitionKind = "effect" | "source" | "spatializer";

/** Options and handle members that a parameter of the same name would hide. */
const RESERVED_NAMES = ["type", "preset", "sidechain", "bypassed", "remove"];

export function checkDefinition(caller: string, definition: Definition): void {
  const fail = (problem: string): never => {
    throw new TypeError(`${caller}: ${problem}`);
  };
  if (typeof definition?.name !== "string" || definition.name === "") fail("name must be a non-empty string");
  if (typeof definition.create !== "function") fail("create must be a function");
  const params = Object.entries(definition.params ?? {});
  if (params.length > MAX_EFFECT_PARAMS) fail(`params must have at most ${MAX_EFFECT_PARAMS} entries`);
  for (const [name, spec] of params) {
    const inOrder = spec?.min <= spec?.default && spec.default <= spec.max;
    if (!inOrder || !Number.isFinite(spec.default)) fail(`params.${name} must have numbers min ≤ default ≤ max`);
    if (definition.data && name in definition.data) fail(`"${name}" is in both params and data`);
  }
  for (const name of Object.keys({ ...definition.params, ...definition.data })) {
    if (RESERVED_NAMES.includes(name)) fail(`"${name}" is reserved, so give that option another name`);
  }
}

export interface Registered {
  readonly kind: DefinitionKind;
  readonly definition: Definition;
}

const REGISTRY = Symbol.for("tutti-audio.definitions");

/**
 * Every definition made on this thread, oldest first. It hangs on the global object because a bundled module carries
 * its own copy of this code, and a worklet can't read a module's exports.
 */
export function registry(): Registered[] {
  const holder = globalThis as { [REGISTRY]?: Registered[] };
  holder[REGISTRY] ??= [];
  return holder[REGISTRY];
}

export function register(kind: DefinitionKind, definition: Definition): void {
  registry().push({ kind, definition });
}

/** A development server's news of modules. It hangs on the global object, since a module is known by a plain URL. */
export interface ModuleWatcher {
  /** The URL of a module as it was last saved. */
  latest(url: string): string;
  /** Calls the listener after each save, until the function that it returns is called. */
  watch(url: string, listener: () => void): () => void;
}

export const MODULE_WATCHER = Symbol.for("tutti-audio.module-watcher");
/** Where it puts a function that is given each live mixer. */
export const MIXER_WATCHER = Symbol.for("tutti-audio.mixer-watcher");

/** What a module added to a render thread. */
export type ModuleContents = { kind: DefinitionKind; signature: Signature }[];

export function contentsOf(entries: readonly Registered[]): ModuleContents {
  return entries.map(({ kind, definition: { name, channels, params, data, presets } }) => ({
    kind,
    signature: { name, channels, params, data, presets },
  }));
}
