import type { DataSpecs, ParamSpecs } from "../../effects/contract.ts";
import type { EffectDescription, EffectFactory } from "../../effects/factory.ts";
import { Command, FIRST_VOICE_CHAIN, NONE } from "../../protocol/commands.ts";
import type { Signature } from "../../protocol/definitions.ts";
import { EffectColumn, type ParamRange, Table } from "../../protocol/params.ts";
import { BUILT_IN } from "../built-ins.generated.ts";
import type { Core } from "../core.ts";
import type { Row } from "../link.ts";
import { beginValue, type Cell, cellsOf, guardParams, type Param, RowParam } from "../param.ts";
import { handleOrName, type Kind } from "../registry.ts";
import { boolean, check, custom, integer, listOf, number, optional, options, type Schema, wrong } from "../schema.ts";
import type { Recipe } from "./catalogue.ts";

/** A `Param` for each parameter of a definition. */
export type Params<P extends ParamSpecs> = { readonly [Name in keyof P as string extends Name ? never : Name]: Param };

/** What every effect in a chain has, besides its own parameters. */
export interface EffectControls {
  /** The name of its definition. */
  readonly type: string;
  /** The share of processed sound, from 0 to 1. */
  readonly mix: Param;
  /** Switching it fades the effect out or in. */
  bypassed: boolean;
  /** Fades it out and takes it out of its chain. */
  remove(): void;
}

/** An effect in a chain. */
export type Effect<P extends ParamSpecs = ParamSpecs> = EffectControls & Params<P>;

/** Its options depend on its definition, so the catalogue checks them. */
export const effectDescription: Schema<EffectDescription> = custom(
  "a description such as delay({ time: 0.2 })",
  (value) => typeof value === "object" && typeof (value as EffectDescription | null)?.type === "string",
);

export const MIX: ParamRange = { default: 1, min: 0, max: 1 };
/** The built-in effects that use a sidechain. */
const LISTENING = ["compressor", "gate"];

/** A submix, which this file comes before. */
interface Sidechain {
  readonly kind: Kind;
  readonly name: string;
  readonly row: Row;
}

export const commonOptions = options({
  mix: optional(number(MIX.min, MIX.max), MIX.default),
  bypassed: optional(boolean, false),
  sidechain: optional(handleOrName<Sidechain>("submix")),
});

/** An effect's description after it has been checked. It takes a newer definition in place, since curves know it by identity. */
export interface EffectPlan extends Recipe {
  readonly mix: number;
  readonly bypassed: boolean;
  readonly sidechain: Row | undefined;
}

function planEffect({ catalogue, registry }: Core, where: string, description: EffectDescription): EffectPlan {
  const { mix, bypassed, sidechain, ...own } = description;
  // An effect with a `mix` of its own does the blending itself.
  const blends = catalogue.find("effect", where, description.type).params?.mix !== undefined;
  const recipe = catalogue.check("effect", where, blends ? { ...own, mix } : own);
  const common = check(where, commonOptions, { mix: blends ? undefined : mix, bypassed, sidechain });
  if (sidechain && BUILT_IN.effect.includes(recipe.signature) && !LISTENING.includes(description.type))
    throw wrong(
      `${where}.sidechain`,
      `left out, as only ${listOf(LISTENING)} and your own effects listen to one`,
      sidechain,
    );
  const listensTo = common.sidechain && registry.find(`${where}.sidechain`, common.sidechain, "submix");
  return { ...recipe, ...common, given: { ...description }, sidechain: listensTo ? listensTo.row : undefined };
}

/** `prefix` goes before `effects` in errors. */
export function planEffects(core: Core, descriptions: readonly EffectDescription[] = [], prefix = ""): EffectPlan[] {
  return descriptions.map((description, i) => planEffect(core, `${prefix}effects[${i}]`, description));
}

/** Sends a recipe's starting values. */
export function beginRecipe(core: Core, row: Row, { values }: Recipe): void {
  let column = 0;
  for (const name in values) beginValue(core, row, column++, values[name]);
}

/** An effect or a procedural source, and the row of its parameters. */
export interface Running {
  readonly row: Row;
  readonly recipe: Recipe;
}

/** Where each parameter lies, in all the recipes that have it. */
export function cellsByName(running: readonly Running[]): Record<string, Cell[]> {
  const cells: Record<string, Cell[]> = Object.create(null);
  for (const { row, recipe } of running) {
    for (const [column, [name, range]] of Object.entries(recipe.signature.params ?? {}).entries())
      cells[name] = [...(cells[name] ?? []), { row, column, range }];
  }
  return cells;
}

/** A `Param` for each parameter that any of the recipes has. It acts on all that have it. */
export function paramsOf(core: Core, running: readonly Running[]): Record<string, RowParam> {
  const params = Object.entries(cellsByName(running)).map(([name, cells]) => {
    const { recipe } = running.find(({ row }) => row === cells[0].row) as Running;
    return [name, new RowParam(core, `${recipe.signature.name}.${name}`, cells, recipe.values[name])];
  });
  return Object.fromEntries(params);
}

/** An effect in a chain, with a row for each of the chain's owners. Its handle is made when it is first asked for. */
interface Insert {
  plan: EffectPlan;
  /** Of the code that runs in its rows. */
  signature: Signature;
  rows: readonly Row[];
  handle?: Effect;
}

/** Where each of an effect's parameters lies, `mix` among them. */
function cellsOfInsert({ plan, rows }: Insert): Record<string, Cell[]> {
  const cells = cellsByName(rows.map((row) => ({ row, recipe: plan })));
  cells.mix ??= cellsOf(rows, EffectColumn.Mix, MIX);
  return cells;
}

const firstValuesOf = ({ mix, values }: EffectPlan): Record<string, number> => ({ mix, ...values });

/** The effects of a voice or a submix, in the order that sound passes them. They can change while it plays. */
export class Effects implements Iterable<Effect> {
  readonly #core: Core;
  readonly #name: string | undefined;
  #owners: readonly Row[];
  #inserts: readonly Insert[] = [];

  /** @internal `owners` are a submix's row, or those of a voice's layers. */
  constructor(core: Core, owners: readonly Row[], plans: readonly EffectPlan[], name?: string) {
    this.#core = core;
    this.#name = name;
    this.#owners = owners;
    for (const plan of plans) this.#insert(plan, this.length);
  }

  get length(): number {
    return this.#inserts.length;
  }

  [Symbol.iterator](): Iterator<Effect> {
    return this.#inserts.map((insert) => this.#handleOf(insert)).values();
  }

  /** The first effect of a type, given by its factory or name, or the effect at an index. Throws if there is none. */
  get<P extends ParamSpecs, D extends DataSpecs, Preset extends string>(type: EffectFactory<P, D, Preset>): Effect<P>;
  get(typeOrIndex: string | number): Effect & Record<string, Param>;
  get(which: EffectFactory | string | number): Effect {
    const insert = this.#find(which);
    if (insert) return this.#handleOf(insert);
    const present = listOf(this.#inserts.map(({ plan }) => plan.signature.name)) || "none";
    const wanted = typeof which === "function" ? which.definition?.name : which;
    throw wrong("effect", `one that is in the chain, which has ${present}`, wanted, RangeError);
  }

  /** Fades an effect in, last in the chain or at `index`. */
  add<P extends ParamSpecs>(description: EffectDescription<P>, index: number = this.length): Effect<P> {
    const plan = planEffect(this.#core, "effect", check("effect", effectDescription, description));
    return this.#handleOf(this.#insert(plan, check("index", integer(0, this.length), index))) as Effect<P>;
  }

  /** Fades an effect out. It is given as for `get`, or by itself. One that is not in the chain is ignored. */
  remove<P extends ParamSpecs, D extends DataSpecs, Preset extends string>(
    which: EffectControls | EffectFactory<P, D, Preset> | string | number,
  ): void {
    const insert = this.#find(which as Effect);
    if (!insert) return;
    this.#inserts = this.#inserts.filter((other) => other !== insert);
    this.#fadeOut(insert.rows);
  }

  /** Fades an effect out, and in again at `index`. */
  move(effect: EffectControls, index: number): void {
    const insert = this.#inserts.find(({ handle }) => handle && handle === effect);
    if (!insert) throw wrong("effect", "one that is in the chain", effect, RangeError);
    if (this.#inserts[check("index", integer(0, this.length - 1), index)] === insert) return;
    this.#inserts = this.#inserts.filter((other) => other !== insert);
    insert.rows.forEach((row, owner) => {
      if (row.owned) this.#core.link.send(Command.MoveEffect, { effect: row.id, before: this.#idAt(index, owner) });
    });
    this.#inserts = this.#inserts.toSpliced(index, 0, insert);
  }

  /** @internal */
  get plans(): EffectPlan[] {
    return this.#inserts.map(({ plan }) => plan);
  }

  /** @internal The row that one of its owners has for the effect that was made from a plan. */
  rowOf(plan: EffectPlan, owner = 0): Row | undefined {
    return this.#inserts.find((insert) => insert.plan === plan)?.rows[owner];
  }

  /** @internal Makes it a new chain. An effect that differs only in its parameters stays, and keeps its tail. */
  replace(plans: readonly EffectPlan[]): void {
    const { catalogue } = this.#core;
    for (const [index, plan] of plans.entries()) {
      const key = catalogue.keyOf(plan);
      const isAlike = (other: Insert): boolean =>
        other.plan.sidechain === plan.sidechain && catalogue.keyOf(other.plan) === key;
      const kept = this.#inserts.slice(index).find(isAlike);
      if (!kept) {
        this.#insert(plan, index);
        continue;
      }
      while (this.#inserts[index] !== kept) this.remove(index);
      const effect = this.#handleOf(kept) as Effect & Record<string, Param>;
      for (const [name, value] of Object.entries(firstValuesOf(plan))) effect[name].set(value);
      effect.bypassed = plan.bypassed;
      kept.plan = plan;
    }
    while (this.length > plans.length) this.remove(plans.length);
  }

  /** @internal The voice has new layers, and is played with the effects `now` in place of those that it `was`. */
  moveTo(owners: readonly Row[], was: readonly EffectPlan[], now: readonly EffectPlan[]): void {
    const describe = (plans: readonly EffectPlan[]): string =>
      JSON.stringify(plans.map((p) => [this.#core.catalogue.keyOf(p), p.values, p.mix, p.bypassed, p.sidechain?.id]));
    const isSame = describe(was) === describe(now);
    const inserts = this.#inserts;
    this.#owners = owners;
    this.#inserts = [];
    for (const insert of inserts) {
      if (isSame) insert.plan = now[was.indexOf(insert.plan)] ?? insert.plan;
      this.#restart(insert, this.length);
      this.#inserts = [...this.#inserts, insert];
    }
    if (!isSame) this.replace(now);
  }

  /** @internal Fades the effects that have been defined anew over to their new code. Returns their plans. */
  renew(): EffectPlan[] {
    return this.#inserts.flatMap((insert, index) => {
      const { plan, signature, rows } = insert;
      if (!this.#core.catalogue.isOutdated("effect", signature)) return [];
      this.#restart(insert, index + 1);
      this.#fadeOut(rows);
      return [plan];
    });
  }

  /** Gives an effect new rows, before those of the one at `index`. Its handle goes on in them. */
  #restart(insert: Insert, index: number): void {
    const { plan, handle } = insert;
    const before = firstValuesOf(plan);
    insert.rows = this.#start(plan, index, handle?.bypassed);
    insert.signature = plan.signature;
    if (!handle) return;
    const now = firstValuesOf(plan);
    const params = handle as Effect & Record<string, RowParam>;
    for (const [name, cells] of Object.entries(cellsOfInsert(insert))) {
      const param = params[name];
      if (!(param instanceof RowParam)) {
        const value = new RowParam(this.#core, `${handle.type}.${name}`, cells, now[name]);
        Object.defineProperties(handle, Object.getOwnPropertyDescriptors(guardParams({ [name]: value })));
        continue;
      }
      param.moveTo(cells);
      // What the game has set holds, as far as it is in range.
      const { min, max } = cells[0].range;
      const isUntouched = param.value === before[name] || !(name in before);
      const value = isUntouched ? now[name] : Math.max(min, Math.min(max, param.value));
      if (value !== param.value) param.set(value);
    }
  }

  #fadeOut(rows: readonly Row[]): void {
    for (const row of rows) {
      if (row.owned) this.#core.link.send(Command.RemoveEffect, { effect: row.id });
      row.disown();
    }
  }

  #find(which: Effect | EffectFactory | string | number): Insert | undefined {
    if (typeof which === "number") return this.#inserts[which];
    const type = typeof which === "function" ? which.definition?.name : which;
    return this.#inserts.find(({ handle, plan }) => (handle && handle === which) || plan.signature.name === type);
  }

  #idAt(index: number, owner: number): number {
    return this.#inserts[index]?.rows[owner].id ?? NONE;
  }

  #insert(plan: EffectPlan, index: number): Insert {
    const rows = this.#start(plan, index);
    const insert = { plan, signature: plan.signature, rows };
    this.#inserts = this.#inserts.toSpliced(index, 0, insert);
    return insert;
  }

  #start(plan: EffectPlan, index: number, bypassed = plan.bypassed): Row[] {
    const core = this.#core;
    const { link, catalogue } = core;
    link.checkRoom(Table.Effect, this.#owners.filter(({ owned }) => owned).length);
    if (catalogue.isOutdated("effect", plan.signature)) {
      const recipe = catalogue.refit(plan);
      const { mix = MIX.default } = plan.given as { mix?: number };
      Object.assign(plan, recipe, { mix: "mix" in recipe.values ? MIX.default : Math.min(MIX.max, mix) });
    }
    return this.#owners.map((owner, i) => {
      const row = link.takeRow(Table.Effect, owner);
      if (!row.owned) return row;
      link.send(Command.AddEffect, {
        effect: row.id,
        chain: chainOf(owner),
        before: this.#idAt(index, i),
        kind: catalogue.kindOf(plan),
        randomStream: core.nextRandomStream(this.#name && `${plan.signature.name} ${index} of ${this.#name}`),
        sidechain: plan.sidechain?.id ?? NONE,
      });
      if (plan.mix !== 1) beginValue(core, row, EffectColumn.Mix, plan.mix);
      beginRecipe(core, row, plan);
      if (bypassed) link.send(Command.BypassEffect, { effect: row.id, bypassed: true });
      return row;
    });
  }

  #handleOf(insert: Insert): Effect {
    if (insert.handle) return insert.handle;
    const core = this.#core;
    const { plan, rows } = insert;
    const type = plan.signature.name;
    let { bypassed } = plan;
    const handle: Effect = guardParams({
      // Its settings are here so that assigning to one throws.
      ...plan.data,
      type,
      mix: new RowParam(core, `${type}.mix`, cellsOf(rows, EffectColumn.Mix, MIX), plan.mix),
      ...paramsOf(
        core,
        rows.map((row) => ({ row, recipe: plan })),
      ),
      get bypassed() {
        return bypassed;
      },
      set bypassed(value) {
        bypassed = check("bypassed", boolean, value);
        for (const row of insert.rows)
          if (row.owned) core.link.send(Command.BypassEffect, { effect: row.id, bypassed });
      },
      remove: () => this.remove(handle),
    });
    insert.handle = handle;
    return handle;
  }
}

/** The number of a submix's or a voice's chain. */
export const chainOf = ({ table, id }: Row): number => (table === Table.Voice ? FIRST_VOICE_CHAIN + id : id);
