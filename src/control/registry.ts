// Everything with a name: how it is found, changed and removed.
import {
  type Blame,
  blames,
  boolean,
  custom,
  didYouMean,
  either,
  type Input,
  listOf,
  mistake,
  type OptionsSchema,
  optional,
  options,
  type Parsed,
  parse,
  type Schema,
  text,
  wrong,
} from "./schema.ts";

/** How errors speak of each kind of part. */
export const NOUNS = {
  submix: "a submix",
  bus: "a bus",
  class: "a sound class",
  mix: "a mix",
  cue: "a cue",
  group: "a group",
  clock: "a clock",
  modulator: "a modulator",
  attenuation: "an attenuation",
  zone: "a zone",
  room: "a room",
  portal: "a portal",
  parameter: "a parameter",
  music: "a piece of music",
  dialogue: "a dialogue",
  sound: "a loaded sound",
};

export type Kind = keyof typeof NOUNS;

/** A send takes the name of either, so submixes and buses share their names. */
export const namespaceOf = (kind: Kind): Kind => (kind === "bus" ? "submix" : kind);

/** For an option that takes a part or its name. The registry tells whether there is one. */
export function handleOrName<Handle>(...kinds: Kind[]): Schema<Handle | string> {
  const expected = `${kinds.map((kind) => NOUNS[kind]).join(" or ")}, or its name`;
  return either(
    expected,
    text(expected),
    custom<Handle>(expected, (value) => value instanceof Part),
  );
}

/** A name from a table that `tutti build` fills in, or any while it is empty. */
export type NameIn<Names> = keyof Names extends never ? string : keyof Names & string;

/** The names that `play` takes. The declarations that `tutti build` writes add to it, so that a misspelt one fails the type check. */
// biome-ignore lint/suspicious/noEmptyInterface: a game's declarations merge into it
export interface PlayableNames {}

/** As `PlayableNames`, for game parameters. */
// biome-ignore lint/suspicious/noEmptyInterface: a game's declarations merge into it
export interface ParameterNames {}

/** Gives members setters that throw, since `voice.volume = 0.5` would do nothing in plain JavaScript. */
export function refuseAssignments(prototype: object, names: Iterable<string>, remedy: (name: string) => string): void {
  for (const name of names) {
    let member: PropertyDescriptor | undefined;
    for (let above = prototype; above && !member; above = Object.getPrototypeOf(above)) {
      member = Object.getOwnPropertyDescriptor(above, name);
    }
    if (member?.set || typeof member?.value === "function") continue;
    Object.defineProperty(prototype, name, {
      get: member?.get ?? (() => member?.value),
      configurable: true,
      set() {
        const isParam = typeof this[name]?.set === "function";
        throw new TypeError(`${name} can't be assigned. ${isParam ? `Call ${name}.set(value)` : remedy(name)}`);
      },
    });
  }
}

export interface Listed {
  readonly kind: Kind;
  readonly name: string | undefined;
}

/** An error lists the names that there are, up to so many. */
const MOST_LISTED = 20;

function aboutName(unknownName: unknown, error: Error): Error {
  Object.assign(blames.get(error) as Blame, { unknownName });
  return error;
}

/** A mixer's parts, so that an option can take either a handle or its name. */
export class Registry {
  /** Called before a name is looked up, and so can add the part. */
  onLookUp: ((kind: Kind, name: string) => void) | undefined = undefined;
  /** Oldest first. */
  readonly #parts = new Set<Listed>();
  readonly #byName = Object.fromEntries(Object.keys(NOUNS).map((kind) => [kind, new Map<string, Listed>()]));
  #inventedNames = 0;

  /** Throws if a name is taken. */
  checkFree(kind: Kind, name: string | undefined): void {
    const other = name === undefined ? undefined : this.#named(kind, name);
    if (other) throw wrong("name", `one that is not yet that of ${NOUNS[other.kind]}`, name, RangeError);
  }

  inventName(kind: Kind): string {
    const name = `${kind} ${++this.#inventedNames}`;
    return this.#named(kind, name) ? this.inventName(kind) : name;
  }

  add<T extends Listed>(part: T): T {
    this.#parts.add(part);
    if (part.name !== undefined) this.#byName[namespaceOf(part.kind)].set(part.name, part);
    return part;
  }

  forgetName({ kind, name }: Listed): void {
    if (name !== undefined) this.#byName[namespaceOf(kind)].delete(name);
  }

  delete(part: Listed): void {
    if (this.#parts.delete(part)) this.forgetName(part);
  }

  /** Oldest first. */
  all<T extends Listed>(...kinds: Kind[]): T[] {
    return [...this.#parts].filter(({ kind }) => kinds.includes(kind)) as T[];
  }

  /** The part of a kind that a handle or a name stands for, if there is one. */
  lookUp<T extends Listed>(kind: Kind, given: unknown): T | undefined {
    if (typeof given === "string") this.onLookUp?.(kind, given);
    const part = typeof given === "string" ? this.#named(kind, given) : (given as Listed);
    return this.#parts.has(part as Listed) && part?.kind === kind ? (part as T) : undefined;
  }

  /** Like `lookUp`, but it throws. `where` names the argument. */
  find<T extends Listed>(where: string, given: T | string, ...kinds: Kind[]): T {
    for (const kind of kinds) {
      const part = this.lookUp<T>(kind, given);
      if (part) return part;
    }
    throw aboutName(given, this.#unknown(where, given, kinds));
  }

  /** Like `find`, for a key of the option `where`. */
  findKey<T extends Listed>(where: string, name: string, kind: Kind): T {
    const part = this.lookUp<T>(kind, name);
    if (part) return part;
    const rest = `: there is no ${NOUNS[kind].replace(/^an? /, "")} named "${name}"`;
    throw aboutName(name, mistake(where, rest + didYouMean(name, this.namesOf([kind])), RangeError, name));
  }

  namesOf(kinds: Kind[]): string[] {
    return this.all(...kinds).flatMap(({ name }) => name ?? []);
  }

  #unknown(where: string, given: unknown, kinds: Kind[]): Error {
    const expected = kinds.map((kind) => NOUNS[kind]).join(" or ");
    if (given instanceof Part && kinds.includes(given.kind))
      return mistake(where, ` is ${NOUNS[given.kind]} that was removed, or is another mixer's`);
    if (given instanceof Part) return mistake(where, ` must be ${expected}, but got ${NOUNS[given.kind]}`, TypeError);
    const names = this.namesOf(kinds);
    if (names.length > MOST_LISTED && typeof given === "string")
      return mistake(where, ` must be ${expected}, and none is named "${given}"${didYouMean(given, names)}`);
    const listed = names.length > 0 ? `, or one of the names ${listOf(names.slice(0, MOST_LISTED))}` : "";
    return wrong(where, expected + listed, given, RangeError);
  }

  #named(kind: Kind, name: string): Listed | undefined {
    return this.#byName[namespaceOf(kind)].get(name);
  }
}

/** The `name` option of every part. */
export const nameOption = optional(text());

const NOT_GIVEN = optional(boolean);
const guardedPrototypes = new WeakSet<object>();

/** A part of a mixer: it can have a name, be changed while it sounds, and be removed. */
export abstract class Part<S extends OptionsSchema> {
  /** @internal */
  readonly kind: Kind;
  readonly #registry: Registry;
  readonly #schema: S;
  #settings: Parsed<S>;
  #name: string | undefined;
  #removed = false;
  #isPermanent = false;

  /** @internal `call` names the call in errors. Whoever makes a part adds it to the registry once it is whole. */
  constructor(registry: Registry, kind: Kind, call: string, schema: S, given: unknown) {
    this.kind = kind;
    this.#registry = registry;
    this.#schema = schema;
    this.#settings = parse(call, schema, given);
    this.#name = this.#nameFor(this.#settings);
    registry.checkFree(kind, this.#name);
    const prototype = Object.getPrototypeOf(this);
    if (guardedPrototypes.has(prototype)) return;
    guardedPrototypes.add(prototype);
    refuseAssignments(prototype, Object.keys(schema.entries), (name) => `Call configure({ ${name} })`);
    refuseAssignments(prototype, ["muted", "paused", "volume"], () => `There is no such setting on ${NOUNS[kind]}`);
  }

  /** Options that take it take this in its place. */
  get name(): string | undefined {
    return this.#name;
  }

  /** A part that has been removed ignores calls. */
  get removed(): boolean {
    return this.#removed;
  }

  /** @internal Its options, with their defaults. */
  get settings(): Parsed<S> {
    return this.#settings;
  }

  /** Changes the options that it names, also while voices play. One given as `undefined` returns to its default. */
  configure(changes: Partial<Input<S>>): void {
    if (this.#removed) return;
    const isNamed = (option: string): boolean => option in Object(changes);
    const entries = Object.entries(this.#schema.entries).map(([option, schema]) => [
      option,
      isNamed(option) ? schema : NOT_GIVEN,
    ]);
    const changed = parse("configure", options(Object.fromEntries(entries)), changes) as Partial<Parsed<S>>;
    const settings: Parsed<S> = { ...this.#settings, ...changed };
    const name = isNamed("name") ? this.#nameFor(settings) : this.#name;
    if (name !== this.#name) {
      this.#checkNotPermanent("renamed");
      this.#registry.checkFree(this.kind, name);
    }
    this.apply(settings, changed);
    this.#settings = settings;
    this.#registry.forgetName(this);
    this.#name = name;
    this.#registry.add(this);
  }

  /** Takes it out of the mixer with no click, and frees its name. */
  remove(): void {
    this.#checkNotPermanent("removed");
    if (this.#removed) return;
    this.#removed = true;
    this.#registry.delete(this);
    this.free();
  }

  /** @internal */
  get isPermanent(): boolean {
    return this.#isPermanent;
  }

  /** @internal For the mixer's own parts. */
  makePermanent(): this {
    this.#isPermanent = true;
    return this;
  }

  /** @internal Puts new settings into effect. Whatever can throw comes first, so that a refusal changes nothing. */
  protected abstract apply(settings: Parsed<S>, changes: Partial<Parsed<S>>): void;

  /** @internal */
  protected abstract free(): void;

  #nameFor(settings: unknown): string | undefined {
    const { name } = settings as { name?: string };
    return name ?? (namespaceOf(this.kind) === "submix" ? this.#registry.inventName(this.kind) : undefined);
  }

  #checkNotPermanent(fate: string): void {
    if (this.#isPermanent)
      throw new TypeError(`The "${this.#name}" ${this.kind} belongs to the mixer, and can't be ${fate}`);
  }
}
