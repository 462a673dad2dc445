import type { DataSpecs, ParamSpecs } from "../effects/contract.ts";
import type { EffectDescription, EffectFactory } from "../effects/factory.ts";
import { Command, EffectColumn, NONE, Table } from "../protocol/commands.ts";
import type { Recipe } from "./catalogue.ts";
import { checkArray, checkBoolean, checkInteger, checkNumber, listOf, wrong } from "./check.ts";
import type { Core } from "./core.ts";
import { guardParams, type Param, ParamRow, RowParam } from "./param.ts";
import type { Submix } from "./submix.ts";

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

/** An effect's description after it has been checked. */
export interface EffectPlan extends Recipe {
  readonly mix: number;
  readonly bypassed: boolean;
  readonly sidechain: number;
}

const COMMON_OPTIONS = ["mix", "bypassed", "sidechain"];

function planEffect(core: Core, where: string, description: EffectDescription): EffectPlan {
  const recipe = core.catalogue.check("effect", where, description, COMMON_OPTIONS);
  const { mix = 1, bypassed = false, sidechain } = description;
  return {
    ...recipe,
    mix: recipe.signature.params?.mix ? 1 : checkNumber(`${where}.mix`, mix, 0, 1),
    bypassed: checkBoolean(`${where}.bypassed`, bypassed),
    sidechain: sidechain === undefined ? NONE : core.routes.submix(`${where}.sidechain`, sidechain as Submix).id,
  };
}

export function planEffects(core: Core, descriptions: readonly EffectDescription[] = []): EffectPlan[] {
  return checkArray("effects", descriptions).map((description, i) => planEffect(core, `effects[${i}]`, description));
}

/** Sends a recipe's starting values, and returns a `Param` for each. */
export function beginParams(row: ParamRow, { signature, values }: Recipe): Record<string, Param> {
  const entries = Object.entries(signature.params ?? {}).map(([name, spec], column) => {
    row.begin(column, values[column]);
    return [name, new RowParam(row, column, { ...spec, name: `${signature.name}.${name}` }, values[column])];
  });
  return Object.fromEntries(entries);
}

/** The effects of a voice or a submix, in the order that sound passes them. They can change while it plays. */
export class Effects implements Iterable<Effect> {
  readonly #core: Core;
  readonly #chain: number;
  readonly #owner: ParamRow;
  readonly #rows = new Map<Effect, ParamRow>();
  #order: Effect[] = [];

  /** @internal */
  constructor(core: Core, chain: number, owner: ParamRow, plans: readonly EffectPlan[]) {
    this.#core = core;
    this.#chain = chain;
    this.#owner = owner;
    for (const plan of plans) this.#insert(plan, this.length);
  }

  get length(): number {
    return this.#order.length;
  }

  [Symbol.iterator](): Iterator<Effect> {
    return this.#order.map(guardParams).values();
  }

  /** The first effect of a type, given by its factory or name, or the effect at an index. Throws if there is none. */
  get<P extends ParamSpecs, D extends DataSpecs, Preset extends string>(type: EffectFactory<P, D, Preset>): Effect<P>;
  get(typeOrIndex: string | number): Effect & Record<string, Param>;
  get(which: EffectFactory | string | number): Effect {
    const effect = this.#find(which);
    if (effect) return guardParams(effect);
    const present = listOf(this.#order.map(({ type }) => type)) || "none";
    const wanted = typeof which === "function" ? which.definition?.name : which;
    throw wrong("effect", `one that is in the chain, which has ${present}`, wanted, RangeError);
  }

  /** Fades an effect in, last in the chain or at `index`. */
  add<P extends ParamSpecs>(description: EffectDescription<P>, index: number = this.length): Effect<P> {
    const plan = planEffect(this.#core, "effect", description);
    return guardParams(this.#insert(plan, checkInteger("index", index, 0, this.length))) as Effect<P>;
  }

  /** Fades an effect out. It is given as for `get`, or by itself. One that is not in the chain is ignored. */
  remove<P extends ParamSpecs, D extends DataSpecs, Preset extends string>(
    which: EffectControls | EffectFactory<P, D, Preset> | string | number,
  ): void {
    const effect = this.#find(which as Effect);
    const row = effect && this.#rows.get(effect);
    if (!row) return;
    this.#order = this.#order.filter((other) => other !== effect);
    this.#rows.delete(effect);
    if (row.owned) this.#core.link.send(Command.RemoveEffect, row.id);
    row.owned = false;
  }

  /** Fades an effect out, and in again at `index`. */
  move(effect: EffectControls, index: number): void {
    const row = this.#rows.get(effect);
    if (!row) throw wrong("effect", "one that is in the chain", effect, RangeError);
    if (this.#order[checkInteger("index", index, 0, this.length - 1)] === effect) return;
    this.#order = this.#order.filter((other) => other !== effect);
    if (row.owned) this.#core.link.send(Command.MoveEffect, row.id, this.#idAt(index));
    this.#order = this.#order.toSpliced(index, 0, effect);
  }

  /** @internal The chain's owner is gone. */
  disown(): void {
    for (const row of this.#rows.values()) row.owned = false;
  }

  #find(which: Effect | EffectFactory | string | number): Effect | undefined {
    if (typeof which === "number") return this.#order[which];
    const type = typeof which === "function" ? which.definition?.name : which;
    return this.#order.find((effect) => effect === which || effect.type === type);
  }

  #idAt(index: number): number {
    return this.#rows.get(this.#order[index])?.id ?? NONE;
  }

  #insert(plan: EffectPlan, index: number): Effect {
    const { link, catalogue, effectIds } = this.#core;
    const row = new ParamRow(link, Table.Effect, this.#owner.owned ? effectIds.take() : NONE);
    if (row.owned) {
      const [kind, stream] = [catalogue.kindOf(plan), this.#core.nextRandomStream()];
      link.send(Command.AddEffect, row.id, this.#chain, this.#idAt(index), kind, stream, plan.sidechain);
      if (plan.mix !== 1) row.begin(EffectColumn.Mix, plan.mix);
    }
    let bypassed = false;
    const effect: EffectControls = {
      type: plan.signature.name,
      mix: new RowParam(row, EffectColumn.Mix, { name: `${plan.signature.name}.mix`, min: 0, max: 1 }, plan.mix),
      ...beginParams(row, plan),
      get bypassed() {
        return bypassed;
      },
      set bypassed(value) {
        bypassed = checkBoolean("bypassed", value);
        if (row.owned) link.send(Command.BypassEffect, row.id, bypassed ? 1 : 0);
      },
      remove: () => this.remove(effect),
    };
    if (plan.bypassed) effect.bypassed = true;
    this.#rows.set(effect, row);
    this.#order = this.#order.toSpliced(index, 0, effect);
    return effect;
  }
}
