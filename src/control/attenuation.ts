import { Command } from "../protocol/commands.ts";
import { MAX_ATTENUATIONS } from "../protocol/limits.ts";
import {
  ATTENUATION_OPTIONS,
  type AttenuationOptions,
  type AttenuationPlan,
  planAttenuation,
} from "./attenuation-options.ts";
import { checkOptions } from "./check.ts";
import { IdPool } from "./ids.ts";
import type { Link } from "./link.ts";
import { Names } from "./names.ts";

/** Attenuation settings that voices share. */
export class Attenuation {
  readonly name: string | undefined;
  /** @internal */
  readonly id: number;
  /** @internal */
  plan: AttenuationPlan;
  /** @internal Until it has been removed. */
  onRemove: (() => void) | undefined;
  readonly #link: Link;
  #options: AttenuationOptions;

  /** @internal */
  constructor(link: Link, id: number, name: string | undefined, options: AttenuationOptions, plan: AttenuationPlan) {
    this.#link = link;
    this.#options = { ...options };
    this.id = id;
    this.name = name;
    this.plan = plan;
    link.send(Command.DefineAttenuation, link.commands.attach(plan.message), id, 0);
  }

  /** Changes some of the settings, also for the voices that are playing. One given as `undefined` returns to its default. */
  configure(options: AttenuationOptions): void {
    if (!this.onRemove) return;
    const merged = { ...this.#options, ...checkOptions("configure's options", options, ATTENUATION_OPTIONS) };
    this.plan = planAttenuation("", merged);
    this.#options = merged;
    this.#link.send(Command.DefineAttenuation, this.#link.commands.attach(this.plan.message), this.id, 1);
  }

  /** Frees it and its name. Its voices play on with its last settings, and `play` no longer takes it. */
  remove(): void {
    this.onRemove?.();
    this.onRemove = undefined;
  }
}

/** A mixer's attenuations: those made to be shared, and those that `play` was given in place. */
export class Attenuations {
  readonly #link: Link;
  readonly #names = new Names<Attenuation>("an attenuation");
  readonly #ids = new IdPool("attenuations", MAX_ATTENUATIONS);
  readonly #default: Attenuation;
  /** By their options as JSON, oldest first. Their ids come after those of the pool. */
  readonly #inPlace = new Map<string, Attenuation>();

  constructor(link: Link) {
    this.#link = link;
    this.#default = this.create({});
  }

  create(options: AttenuationOptions & { name?: string }): Attenuation {
    const { name, ...settings } = checkOptions("createAttenuation's options", options, [
      "name",
      ...ATTENUATION_OPTIONS,
    ]);
    const plan = planAttenuation("", settings);
    this.#names.checkFree(name);
    const attenuation = new Attenuation(this.#link, this.#ids.take(), name, settings, plan);
    this.#names.add(name, attenuation);
    // The renderer's voices hold the settings and not the id, so that is free at once.
    attenuation.onRemove = () => {
      this.#names.delete(name, attenuation);
      this.#ids.free(attenuation.id);
    };
    return attenuation;
  }

  find(given: Attenuation | AttenuationOptions | string | undefined): Attenuation {
    if (given === undefined) return this.#default;
    if (typeof given === "string" || given instanceof Attenuation) return this.#names.find("attenuation", given);
    // JSON writes NaN and infinity alike, and only one of them is allowed.
    const key = JSON.stringify(checkOptions("attenuation", given, ATTENUATION_OPTIONS)) + given.maxDistance;
    const known = this.#inPlace.get(key);
    if (known) return known;
    const plan = planAttenuation("attenuation.", given);
    let id = MAX_ATTENUATIONS + this.#inPlace.size;
    if (this.#inPlace.size === MAX_ATTENUATIONS) {
      const [[oldestKey, oldest]] = this.#inPlace;
      this.#inPlace.delete(oldestKey);
      id = oldest.id;
    }
    const attenuation = new Attenuation(this.#link, id, undefined, given, plan);
    this.#inPlace.set(key, attenuation);
    return attenuation;
  }
}
