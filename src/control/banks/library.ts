// All that a mixer's banks have made, and the change from what they said to what they say now.

import { TuttiError } from "../../protocol/errors.ts";
import { TABLES } from "../../protocol/params.ts";
import type { Core } from "../core.ts";
import { NOUNS, namespaceOf } from "../registry.ts";
import type { Loader } from "../sounds/loader.ts";
import { Sound } from "../sounds/sound.ts";
import { type SourceEntry, UNLOADED } from "../sounds/source.ts";
import { Cue } from "../voices/cue.ts";
import type { Player } from "../voices/player.ts";
import { type BankMistake, bankError } from "./mistakes.ts";
import { rehearse } from "./rehearsal.ts";
import { type AnyPart, type Declaration, type Json, sectionOf } from "./sections.ts";
import { type FoundSound, isSame } from "./sound-files.ts";

/** A bank as it has just been read, with its audio. */
export interface Draft {
  /** The bank's handle. */
  readonly owner: object;
  readonly declarations: readonly Declaration[];
  /** By key. One that is missing has a mistake. */
  readonly sounds: ReadonlyMap<string, FoundSound>;
  /** Those that were found in reading it. */
  readonly mistakes: readonly BankMistake[];
}

/** A declaration, with who has it and what it names. */
export interface Listing extends Declaration {
  /** Missing if its bank has dropped it, and it stays for another that names it. */
  readonly owner: object | undefined;
  readonly uses: ReadonlySet<string>;
  readonly sound?: FoundSound | undefined;
}

type Listings = ReadonlyMap<string, Listing>;

const needsRemaking = (was: Declaration, now: Declaration): boolean =>
  was.section !== now.section || sectionOf(was).identity?.(was.json) !== sectionOf(now).identity?.(now.json);

/** Whether an effect or a procedural source among the options has a setting with this value. */
function isInEffect(json: unknown, name: string): boolean {
  if (typeof json !== "object" || json === null) return false;
  return Object.values(json).some((value) => (value === name && "type" in json) || isInEffect(value, name));
}

/** Adds to `keys` all that can be reached from them. */
function reach(keys: Set<string>, next: (key: string) => Iterable<string> | undefined): Set<string> {
  for (const key of keys) for (const other of next(key) ?? []) keys.add(other);
  return keys;
}

/** Runs all steps. One that is refused is tried again after the others, which may be what was in its way. */
function runAll(steps: readonly (() => void)[]): void {
  const errors: unknown[] = [];
  const failed = steps.filter((step) => {
    try {
      step();
      return false;
    } catch (error) {
      return errors.push(error);
    }
  });
  if (failed.length === steps.length && failed.length > 0) throw errors[0];
  if (failed.length > 0) runAll(failed);
}

/** @internal */
export class BankLibrary {
  readonly core: Core;
  readonly loader: Loader;
  /** By bank: what ends its watching of its files. */
  readonly watches = new Map<object, () => void>();
  readonly #player: Player;
  /** By key. Each comes after those that it needs. */
  #listings: Listings = new Map();
  /** By key: what has been made, and the options that it has been given. */
  readonly #made = new Map<string, { readonly part: AnyPart | Sound; readonly declaration: Declaration; json: Json }>();
  /** By key, for the mixer's own parts: what a bank's changes are laid over. */
  readonly #originals = new Map<string, Json>();
  /** The first loads that are still reading. */
  readonly #reading = new Set<Promise<unknown>>();
  /** Drafts that wait for those, in case they bring the names that are missing, and why each was last refused. */
  readonly #waiting = new Map<Draft, unknown>();

  constructor(core: Core, loader: Loader, player: Player) {
    this.core = core;
    this.loader = loader;
    this.#player = player;
  }

  get listings(): Listings {
    return this.#listings;
  }

  /** Takes a new bank. Banks that are loaded side by side may name each other's things, in any order. */
  async add(reading: Promise<Draft>, signal: AbortSignal): Promise<void> {
    let draft: Draft;
    this.#reading.add(reading);
    try {
      draft = await reading;
    } finally {
      this.#reading.delete(reading);
    }
    const aborted = new Promise((resolve) => signal.addEventListener("abort", resolve));
    this.#waiting.set(draft, undefined);
    if (!signal.aborted) this.#takeWaiting();
    while (this.#waiting.has(draft) && this.#reading.size > 0 && !signal.aborted)
      await Promise.race([...this.#reading, aborted]).catch(() => {});
    const refusal = this.#waiting.get(draft);
    if (this.#waiting.delete(draft))
      throw signal.aborted ? new TuttiError("aborted", "Loading the bank was aborted") : refusal;
  }

  /** Makes the banks what their drafts say, or throws and changes nothing. */
  update(drafts: readonly Draft[]): void {
    this.core.link.checkOpen();
    const owners = new Set<object | undefined>(drafts.map(({ owner }) => owner));
    const mistakes = drafts.flatMap((draft) => draft.mistakes);
    const next = new Map<string, Listing>();
    for (const { owner, declarations, sounds } of drafts) {
      for (const declaration of declarations) {
        const clash = this.#clashOf(declaration, next, owners);
        const [read, present] = [sounds.get(declaration.key), this.#listings.get(declaration.key)?.sound];
        // A lazy sound may have loaded while its bank was being read.
        const sound = read?.entry.fetch && read.wanted === present?.wanted ? present : read;
        if (clash) mistakes.push(clash);
        else next.set(declaration.key, { owner, uses: new Set(), sound, ...declaration });
      }
    }
    const declared = new Map([...next, ...this.#affectedBy(next)]);
    const sounds = new Map([...declared].flatMap(([key, { sound }]) => (sound ? [[key, sound.entry] as const] : [])));
    // What a bank has dropped may stay for others, but not for itself.
    const isHidden = (key: string, from: Declaration): boolean =>
      next.has(from.key) && this.#listings.has(key) && owners.has(this.#listings.get(key)?.owner);
    const findings = rehearse(this.core, { declared, sounds, isHidden });
    mistakes.push(...findings.mistakes);
    if (mistakes.length > 0) throw bankError(mistakes);
    const listings = this.#without(owners);
    for (const { key } of findings.order) {
      const listing = (next.get(key) ?? listings.get(key)) as Listing;
      listings.delete(key);
      listings.set(key, { ...listing, uses: findings.uses.get(key) as Set<string> });
    }
    this.#change(listings, false);
  }

  /** Frees what a bank has, but for what another names. */
  remove(owner: object): void {
    this.watches.get(owner)?.();
    this.watches.delete(owner);
    if (!this.core.link.closed) this.#change(this.#without(new Set([owner])), true);
  }

  close(): void {
    for (const owner of this.watches.keys()) this.remove(owner);
  }

  /** A lazy sound has loaded. Returns whether it is still wanted. */
  supply(key: string, standIn: SourceEntry, sound: FoundSound): boolean {
    const listing = this.#listings.get(key);
    if (listing?.sound?.entry !== standIn || standIn.unloaded) return false;
    const part = this.#made.get(key)?.part as Sound;
    (this.#listings as Map<string, Listing>).set(key, { ...listing, sound });
    part.replace(sound.entry);
    this.#player.revise(new Set([part]));
    standIn.retire();
    return true;
  }

  /** Ends the voices that wait for a lazy sound that has failed to load. */
  giveUp(standIn: SourceEntry): void {
    for (const layer of this.#player.layers) {
      if (layer?.voice.awaitsSounds && layer.voice.drawn.some(({ entry }) => entry === standIn))
        layer.voice.stopBy(UNLOADED);
    }
  }

  /** Takes each draft that can stand by itself, and then those that need each other. */
  #takeWaiting(): void {
    const takes = (drafts: Draft[]): boolean => {
      try {
        this.update(drafts);
        return drafts.every((draft) => this.#waiting.delete(draft));
      } catch (error) {
        if (drafts.length === 1) this.#waiting.set(drafts[0], error);
        return false;
      }
    };
    const all = [...this.#waiting.keys()];
    const whole = all.filter(({ mistakes }) => mistakes.length === 0);
    if (all.some((draft) => takes([draft])) || (whole.length > 1 && takes(whole))) this.#takeWaiting();
  }

  #clashOf(declaration: Declaration, next: Listings, owners: ReadonlySet<unknown>): BankMistake | undefined {
    const { key, file, section, name } = declaration;
    const { kind } = sectionOf(declaration);
    const { registry } = this.core;
    const known = this.#listings.get(key);
    const other = next.get(key) ?? (known?.owner && !owners.has(known.owner) ? known : undefined);
    const part =
      registry.lookUp<AnyPart>(kind, name) ??
      (namespaceOf(kind) === "submix"
        ? (registry.lookUp<AnyPart>("submix", name) ?? registry.lookUp<AnyPart>("bus", name))
        : undefined);
    const isGames = part && part !== this.#made.get(key)?.part && !(part.isPermanent && part.kind === kind);
    const holder = other
      ? `${other.section}.${name} in ${other.file}`
      : isGames && `${NOUNS[part.kind]} of the game's code`;
    const path = `${section}.${name}`;
    return holder ? { file, path, message: `${path}: the name is taken by ${holder}` } : undefined;
  }

  /** The things of other banks that depend on what changes. */
  #affectedBy(next: Listings): [string, Listing][] {
    const users = new Map<string, string[]>();
    const changed = new Set<string>();
    for (const [key, { uses, json, sound }] of this.#listings) {
      const now = next.get(key);
      if (now && (now.sound?.entry !== sound?.entry || !isSame(now.json, json))) changed.add(key);
      for (const used of uses) users.get(used)?.push(key) ?? users.set(used, [key]);
    }
    const owners = new Set([...next.values()].map(({ owner }) => owner));
    return [...reach(changed, (key) => users.get(key))]
      .map((key): [string, Listing] => [key, this.#listings.get(key) as Listing])
      .filter(([key, { owner }]) => !next.has(key) && !owners.has(owner));
  }

  #without(owners: ReadonlySet<unknown>): Map<string, Listing> {
    const entries = [...this.#listings].map(([key, listing]): [string, Listing] => [
      key,
      owners.has(listing.owner) ? { ...listing, owner: undefined } : listing,
    ]);
    return new Map(entries);
  }

  /** With `cuts`, the voices of what goes are stopped. Otherwise those that end by themselves play out. */
  #change(listings: Map<string, Listing>, cuts: boolean): void {
    const owned = [...listings.values()].flatMap(({ key, owner }) => (owner ? key : []));
    const needed = reach(new Set(owned), (key) => listings.get(key)?.uses);
    for (const key of listings.keys()) if (!needed.has(key)) listings.delete(key);
    const was = this.#listings;
    for (const kind of ["submix", "class", "group", "attenuation", "room", "portal"] as const) {
      const added = [...listings.values()].filter(
        (each) => sectionOf(each).kind === kind && !this.core.registry.lookUp(kind, each.name),
      );
      this.core.link.checkRoom(Object.keys(TABLES).indexOf(kind), added.length);
    }
    const [changed, gone] = [new Set<unknown>(), new Set<AnyPart | Sound>()];
    try {
      this.#apply(was, listings, changed, gone);
    } catch (error) {
      // Only the limits of the tables that voices share are left to refuse it.
      this.#apply(listings, was, new Set(), new Set());
      throw error;
    }
    this.#listings = listings;
    this.#player.revise(changed);
    const ofGoneCues = new Set<unknown>([...gone].map((part) => "voices" in part && part.voices));
    for (const layer of this.#player.layers) {
      const voice = layer?.voice;
      if (!voice || !(cuts || voice.isEndless || voice.awaitsSounds)) continue;
      if (ofGoneCues.has(voice.plan.ofCue) || voice.drawn.some(({ draw }) => gone.has(draw.source as Sound)))
        voice.stopBy(UNLOADED);
    }
    for (const [key, { sound }] of was) if (sound?.entry !== listings.get(key)?.sound?.entry) sound?.entry.retire();
  }

  /** Notes the sounds and the cues' drawers that have `changed`, and the parts that have `gone`. */
  #apply(was: Listings, now: Listings, changed: Set<unknown>, gone: Set<AnyPart | Sound>): void {
    const renewed = new Set<string>();
    for (const [key, { part, declaration }] of [...this.#made].reverse()) {
      const listing = now.get(key);
      // What the game has removed comes back only when its own bank is read again.
      const isStale =
        !listing ||
        needsRemaking(declaration, listing) ||
        (!(part instanceof Sound) && part.removed && listing.json !== was.get(key)?.json);
      if (!isStale) continue;
      if (part instanceof Sound) this.core.registry.delete(part);
      else if (part.isPermanent) this.#restate(key, {}, []);
      else part.remove();
      this.#made.delete(key);
      gone.add(part);
      renewed.add(key);
    }
    const steps: Record<"first" | "submixes" | "last", (() => void)[]> = { first: [], submixes: [], last: [] };
    for (const listing of now.values()) {
      const { key, section, json, uses, sound } = listing;
      if (sound) {
        if (this.#setSound(listing, sound.entry, changed)) renewed.add(key);
        continue;
      }
      // A cue holds a sound by its handle, but an effect holds its samples.
      const isNew = (used: string): boolean =>
        !was.get(key)?.uses.has(used) ||
        (renewed.has(used) && (!used.startsWith("sound ") || isInEffect(json, used.slice("sound ".length))));
      const names = this.#made.has(key) ? [...uses].filter(isNew).map((used) => used.slice(used.indexOf(" ") + 1)) : [];
      if (section === "submixes") {
        steps.first.push(() =>
          this.#set(listing, { ...this.#made.get(key)?.json, parent: json.parent }, names, changed),
        );
        steps.submixes.push(() => this.#set(listing, json, names, changed));
      } else
        steps[["classes", "mixes", "cues", "music", "rooms"].includes(section) ? "last" : "first"].push(() =>
          this.#set(listing, json, names, changed),
        );
    }
    runAll([...steps.first, ...steps.submixes, ...steps.last]);
  }

  /** Returns whether its samples have changed. */
  #setSound(declaration: Declaration, entry: SourceEntry, changed: Set<unknown>): boolean {
    const part = (this.#made.get(declaration.key)?.part as Sound | undefined) ?? new Sound(this.core, entry);
    this.#made.set(declaration.key, { part, declaration, json: declaration.json });
    if (!entry.unloaded) this.core.registry.add(part);
    if (part.entry === entry) return false;
    part.replace(entry);
    changed.add(part);
    return true;
  }

  /** `names` are those that stand for something else now, so that an option which has one is given again. */
  #set(declaration: Declaration, json: Json, names: readonly string[], changed: Set<unknown>): void {
    const { key, name } = declaration;
    const { kind, create } = sectionOf(declaration);
    const { registry } = this.core;
    if (!this.#made.has(key)) {
      const own = registry.lookUp<AnyPart>(kind, name);
      if (own) this.#originals.set(key, own.settings as Json);
      const part = own ?? registry.add(create?.(this.core, name, json, this.#player) as AnyPart);
      this.#made.set(key, { part, declaration, json: own ? {} : json });
    }
    const { part } = this.#made.get(key) as { part: AnyPart };
    if (this.#restate(key, json, names) && part instanceof Cue) changed.add(part.drawer);
  }

  /** Gives a part only the options that differ, so that what the game has set of the others holds. Returns whether any did. */
  #restate(key: string, json: Json, names: readonly string[]): boolean {
    const made = this.#made.get(key) as { part: AnyPart; json: Json };
    if (made.json === json && names.length === 0) return false;
    const all = Object.keys({ ...made.json, ...json }).filter((option) => option !== "type");
    const hasName = (option: string): boolean =>
      names.some((name) => JSON.stringify(json[option])?.includes(JSON.stringify(name)));
    const differing = all.filter((option) => !isSame(made.json[option], json[option]) || hasName(option));
    const given = (options: string[]): Json =>
      Object.fromEntries(options.map((option) => [option, json[option] ?? this.#originals.get(key)?.[option]]));
    if (differing.length > 0 && made.part instanceof Cue) made.part.restate(given(all));
    else if (differing.length > 0) made.part.configure(given(differing));
    made.json = json;
    return differing.length > 0;
  }
}
