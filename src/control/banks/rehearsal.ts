import { Room } from "../space/room.ts";
// Makes a bank's parts on a mixer that nobody hears, to find their mistakes and what each of them needs.

import { Status } from "../../protocol/reports.ts";
import { Core } from "../core.ts";
import type { Host } from "../host.ts";
import type { Kind, Listed } from "../registry.ts";
import { SoundClass } from "../routing/sound-class.ts";
import { Submix } from "../routing/submix.ts";
import { blames, mistake } from "../schema.ts";
import { Sound } from "../sounds/sound.ts";
import type { SourceEntry } from "../sounds/source.ts";
import type { CuePlayer } from "../voices/cue.ts";
import { Planner } from "../voices/plan.ts";
import { BANK_LIMITS } from "./format.ts";
import { type BankMistake, findMistakes, MOST_MISTAKES } from "./mistakes.ts";
import { type AnyPart, type Declaration, type Json, keyOf, SECTIONS, sectionOf } from "./sections.ts";

/** What a rehearsal is given, and what it finds. */
export interface Cast {
  /** By key: all that is to be made. Any other name means what it does in the real mixer. */
  readonly declared: ReadonlyMap<string, Declaration>;
  /** By key: what each declared sound would be. One that is missing has failed to load. */
  readonly sounds: ReadonlyMap<string, SourceEntry>;
  /** Whether the real mixer's part of a name is out of bounds for a declaration. */
  isHidden(key: string, from: Declaration): boolean;
}

export interface Findings {
  readonly mistakes: BankMistake[];
  /** Each comes after those that it needs. */
  readonly order: Declaration[];
  /** By key: the keys of what each names. */
  readonly uses: Map<string, Set<string>>;
}

/** A submix is made with its parent alone, and gets the rest once all are there, since it may listen to its own child. */
export const bareOf = ({ parent }: Json): Json => (parent === undefined ? {} : { parent });

/** A rehearsal has its own of these. */
const ROOTS = [keyOf("class", "master"), keyOf("room", "outside")];

export function rehearse(real: Core, cast: Cast): Findings {
  const rehearsal = new Rehearsal(real, cast);
  rehearsal.run();
  return rehearsal;
}

class Rehearsal implements Findings {
  readonly mistakes: BankMistake[] = [];
  readonly order: Declaration[] = [];
  readonly uses = new Map<string, Set<string>>();
  readonly #real: Core;
  readonly #cast: Cast;
  readonly #core: Core;
  readonly #player: CuePlayer;
  /** By key, for what has been tried: how many things deep it is, or `undefined` if it could not be made. */
  readonly #depths = new Map<string, number | undefined>();
  readonly #borrowed = new Set<string>();
  /** What is being made. Each has named the next. */
  readonly #stack: Declaration[] = [];
  /** By name: why the present attempt can't find what is declared. It is empty where that has been reported already. */
  #obstacles = new Map<unknown, string>();
  #lastName = "";

  constructor(real: Core, cast: Cast) {
    const { config } = real.link.host;
    const host = { config, schedulableFrame: 0, takenFrame: 0, status: new Float64Array(Status.Count), send() {} };
    const core = new Core(host as unknown as Host, real.platform);
    const { registry } = core;
    this.#real = real;
    this.#cast = cast;
    this.#core = core;
    core.link.original = real.link;
    core.catalogue.add("", real.catalogue.contents);
    // The roots come first.
    this.#borrow("submix", "master");
    registry.add(new SoundClass(core, { name: "master" })).makePermanent();
    registry.add(new Room(core, { name: "outside" })).makePermanent();
    this.#player = { planner: new Planner(core), revise() {} };
    registry.onLookUp = (kind, name) => {
      this.#supply(kind, name);
      this.#lastName = name;
    };
    const names = new Map<string, string[]>();
    // Errors list these, and search them for what was meant. For a name that is right there is no need.
    registry.namesOf = (kinds) => {
      if (this.#obstacles.has(this.#lastName)) return [];
      if (!names.has(kinds.join())) {
        const declared = [...cast.declared.values()].filter((each) => kinds.includes(sectionOf(each).kind));
        names.set(kinds.join(), [...new Set([...declared.map(({ name }) => name), ...real.registry.namesOf(kinds)])]);
      }
      return names.get(kinds.join()) as string[];
    };
  }

  run(): void {
    const all = [...this.#cast.declared.values()];
    for (const section of Object.keys(SECTIONS)) {
      for (const declaration of all) if (declaration.section === section) this.#make(declaration);
      if (section !== "modulators") continue;
      for (const declaration of all) if (declaration.section === "submixes") this.#finishSubmix(declaration);
    }
  }

  /** A name is about to be looked up. */
  #supply(kind: Kind, name: string): void {
    const [key, user] = [keyOf(kind, name), this.#stack.at(-1)];
    const declaration = this.#cast.declared.get(key);
    if (!user) return;
    if (this.#permanent(kind, name)) {
      this.#borrow(kind, name);
      return;
    }
    if (!declaration) {
      if (this.#cast.isHidden(key, user) || !this.#real.registry.lookUp(kind, name)) return;
      this.#borrow(kind, name);
    } else if (sectionOf(declaration).kind !== kind) return;
    else if (!this.#depths.has(key)) {
      const circle = this.#stack.indexOf(declaration);
      if (circle >= 0) {
        const names = [...this.#stack.slice(circle), declaration].map((each) => JSON.stringify(each.name));
        this.#obstacles.set(name, this.#obstacles.get(name) ?? ` makes a cycle: ${names.join(" -> ")}`);
      } else if (this.#stack.length > BANK_LIMITS.depth) this.#obstacles.set(name, TOO_DEEP);
      else this.#make(declaration);
    }
    if (this.#depths.has(key) && this.#depths.get(key) === undefined) this.#obstacles.set(name, "");
    this.uses.get(user.key)?.add(key);
  }

  #permanent(kind: Kind, name: string): boolean {
    return kind !== "sound" && this.#real.registry.lookUp<AnyPart>(kind, name)?.isPermanent === true;
  }

  /** Takes a part from the real mixer. A mix would change a submix, so that gets a stand-in. */
  #borrow(kind: Kind, name: string): void {
    const part = this.#real.registry.lookUp(kind, name);
    const key = keyOf(kind, name);
    if (!part || this.#borrowed.has(key) || ROOTS.includes(key)) return;
    this.#borrowed.add(key);
    const { registry } = this.#core;
    if (part instanceof Submix) {
      const parent = part.parent && registry.lookUp<Submix>("submix", part.parent.name);
      registry.add(new Submix(this.#core, { name, parent })).effects.replace(part.effects.plans);
    } else registry.add(part);
  }

  #make(declaration: Declaration): void {
    const { key, name, json, section } = declaration;
    const { kind, create } = sectionOf(declaration);
    const core = this.#core;
    if (this.#depths.has(key)) return;
    const uses = new Set<string>();
    this.uses.set(key, uses);
    let part: Listed | undefined;
    if (this.#permanent(kind, name)) {
      this.#borrow(kind, name);
      part = core.registry.lookUp(kind, name);
      if (ROOTS.includes(key)) this.#try(declaration, json, (given) => (part as AnyPart).configure(given));
    } else if (create) {
      const given = section === "submixes" ? bareOf(json) : json;
      part = this.#try(declaration, given, (options) => create(core, name, options, this.#player));
    } else {
      const entry = this.#cast.sounds.get(key);
      part = entry && new Sound(core, entry);
    }
    let depth = 1;
    for (const used of uses) depth = Math.max(depth, 1 + (this.#depths.get(used) ?? 0));
    if (depth > BANK_LIMITS.depth) this.#report(declaration, TOO_DEEP);
    const isMade = part && depth <= BANK_LIMITS.depth;
    this.#depths.set(key, isMade ? depth : undefined);
    if (part && isMade) core.registry.add(part);
    this.order.push(declaration);
  }

  #finishSubmix(declaration: Declaration): void {
    const { name, json } = declaration;
    const submix = this.#core.registry.lookUp<Submix>("submix", name);
    const { parent: _, ...rest } = json;
    const isDone =
      submix &&
      this.#try(declaration, this.#permanent("submix", name) ? json : rest, (given) => [submix.configure(given)]);
    // What a mix says of its effects can't be judged.
    if (submix && !isDone) this.#depths.set(declaration.key, undefined);
  }

  #try<Result>(declaration: Declaration, json: Json, make: (json: Json) => Result): Result | undefined {
    const { file, section, name } = declaration;
    if (this.mistakes.length >= MOST_MISTAKES) return undefined;
    const attempt = (given: Json): Result => {
      this.#obstacles = new Map();
      if ("name" in given) throw mistake("name", " must be left out, since its key is its name");
      return make(given);
    };
    const explain = (error: unknown): unknown => {
      const { where = "", unknownName } = blames.get(error as Error) ?? {};
      const obstacle = this.#obstacles.get(unknownName);
      return obstacle === undefined ? error : obstacle && mistake(where, obstacle);
    };
    const outer = this.#obstacles;
    this.#stack.push(declaration);
    const { result, mistakes } = findMistakes(file, `${section}.${name}`, json, attempt, explain);
    this.#stack.pop();
    this.#obstacles = outer;
    this.mistakes.push(...mistakes);
    return result;
  }

  #report({ file, section, name }: Declaration, rest: string): void {
    this.mistakes.push({ file, path: `${section}.${name}`, message: `${section}.${name}${rest}` });
  }
}

const TOO_DEEP = ` is more than ${BANK_LIMITS.depth} things deep`;
