import type { Description } from "../effects/factory.ts";
import { Command, type EffectKindMessage } from "../protocol/commands.ts";
import type { DefinitionKind, ModuleContents, Signature } from "../protocol/definitions.ts";
import { TuttiError } from "../protocol/errors.ts";
import { MAX_EFFECT_KINDS } from "../protocol/limits.ts";
import { checkAudioBuffer, isAudioBuffer, toPcm } from "./audio-buffer.ts";
import { BUILT_IN } from "./built-ins.generated.ts";
import { checkChoice, checkNumber, listOf, wrong } from "./check.ts";
import type { Link } from "./link.ts";
import { Sound } from "./sound.ts";

/** An effect or a procedural source whose options have been checked. */
export interface Recipe {
  readonly kind: DefinitionKind;
  readonly signature: Signature;
  /** In the order of the signature's `params`. */
  readonly values: readonly number[];
  readonly data: Readonly<Record<string, unknown>>;
}

type DataSpec = NonNullable<Signature["data"]>[string];

/** The effects and procedural sources that a mixer's render thread knows. */
export class Catalogue {
  readonly #link: Link;
  readonly #added: Record<DefinitionKind, Map<string, Signature>> = {
    effect: new Map(),
    source: new Map(),
    spatializer: new Map(),
  };
  /** Kind numbers by key, oldest first. */
  readonly #kinds = new Map<string, number>();
  /** Stand-ins for audio in keys. */
  readonly #audioKeys = new WeakMap<object, number>();
  #audioCount = 0;

  constructor(link: Link) {
    this.#link = link;
  }

  add(moduleName: string, contents: ModuleContents): void {
    for (const { kind, signature } of contents) {
      if (BUILT_IN[kind].some(({ name }) => name === signature.name)) {
        throw new TuttiError(
          "module-failed",
          `${moduleName} defines "${signature.name}", the name of a built-in ${kind}.`,
        );
      }
    }
    for (const { kind, signature } of contents) this.#added[kind].set(signature.name, signature);
    // A module that is added again may have changed, so processors made from its old code are not used again.
    this.#kinds.clear();
  }

  /** Checks a description. `where` names it in errors, and `extras` are the options that the caller handles. */
  check(kind: DefinitionKind, where: string, description: Description, extras: readonly string[]): Recipe {
    if (typeof description !== "object" || typeof description?.type !== "string") {
      throw wrong(
        where,
        `a description such as ${kind === "effect" ? "delay({ time: 0.2 })" : "noise()"}`,
        description,
      );
    }
    const signature = this.find(kind, where, description.type);
    const { name, params = {}, data = {}, presets = {} } = signature;
    for (const option in description) {
      if (option === "type" || Object.hasOwn(params, option) || Object.hasOwn(data, option)) continue;
      if (option === "preset" || extras.includes(option)) continue;
      throw new TypeError(
        `${where}: ${name} has no "${option}"; it takes ${Object.keys({ ...params, ...data }).join(", ")}`,
      );
    }
    const { preset } = description;
    const chosen = preset === undefined ? {} : presets[checkChoice(`${where}.preset`, preset, Object.keys(presets))];
    const values = Object.entries(params).map(([param, spec]) =>
      checkNumber(`${where}.${param}`, description[param] ?? chosen[param] ?? spec.default, spec.min, spec.max),
    );
    const settings = Object.entries(data).map(([setting, spec]) => [
      setting,
      this.#checkSetting(`${where}.${setting}`, description[setting] ?? spec.default, spec),
    ]);
    return { kind, signature, values, data: Object.fromEntries(settings) };
  }

  /** The number by which the renderer knows a recipe's code and settings. Sends them if it doesn't yet. */
  kindOf({ kind, signature, data }: Recipe): number {
    const isAudio = (setting: string): boolean => signature.data?.[setting].audio === true;
    const keyed = Object.entries(data).map(([setting, value]) =>
      isAudio(setting) ? this.#keyOf(value as object) : value,
    );
    const key = JSON.stringify([kind, signature.name, keyed]);
    const known = this.#kinds.get(key);
    if (known !== undefined) return known;

    if (this.#kinds.size === MAX_EFFECT_KINDS) this.forget(this.#kinds.values().next().value as number);
    const taken = new Set(this.#kinds.values());
    let number = 0;
    while (taken.has(number)) number++;
    this.#kinds.set(key, number);
    const message: EffectKindMessage = { kind, name: signature.name, data: {}, sounds: {} };
    const transfer: object[] = [];
    for (const [setting, value] of Object.entries(data)) {
      if (value instanceof Sound) {
        message.sounds[setting] = value.entry.pin();
      } else if (isAudio(setting) && isAudioBuffer(value)) {
        const pcm = toPcm(value);
        message.data[setting] = pcm;
        transfer.push(...pcm.channels.map(({ buffer }) => buffer));
      } else {
        message.data[setting] = value;
      }
    }
    this.#link.send(Command.DefineEffect, this.#link.commands.attach(message, transfer), number);
    return number;
  }

  /** Frees a kind's number, and lets the renderer drop its processors and audio once no effect uses them. */
  forget(number: number): void {
    for (const [key, known] of this.#kinds) if (known === number) this.#kinds.delete(key);
    this.#link.send(Command.ForgetKind, number);
  }

  find(kind: DefinitionKind, where: string, name: string): Signature {
    const signature = BUILT_IN[kind].find((builtin) => builtin.name === name) ?? this.#added[kind].get(name);
    if (signature) return signature;
    const known = listOf([...BUILT_IN[kind].map((builtin) => builtin.name), ...this.#added[kind].keys()]);
    throw new RangeError(
      `${where}: this mixer has no ${kind} named "${name}". If it is your own, first await mixer.addModule(url) with ` +
        `the URL of the module that defines it. The mixer has ${known}.`,
    );
  }

  #checkSetting(name: string, value: unknown, spec: DataSpec): unknown {
    if (spec.audio) {
      if (isAudioBuffer(value) && value.length > 0) return checkAudioBuffer(value);
      if (value instanceof Sound && value.entry.isInMemoryOf(this.#link)) {
        // Already now, since the play that it is for may bring a memory budget to drop sounds.
        value.entry.pin();
        return value;
      }
      if (value instanceof Sound && value.entry.wasEvicted) {
        throw new RangeError(`${name}: the memory budget has dropped ${value.name}. Load it with { keep: true }.`);
      }
      throw wrong(name, "an AudioBuffer, or a sound that this mixer holds in memory", value);
    }
    if (spec.choices) return checkChoice(name, value, spec.choices);
    if (typeof spec.default === "number") return checkNumber(name, value, spec.min, spec.max);
    if (typeof value !== typeof spec.default) throw wrong(name, `of type ${typeof spec.default}`, value);
    if (typeof value !== "object") return value;
    try {
      // A copy now, so that later changes don't leak in, and so that what can't cross threads fails at the call.
      return structuredClone(value);
    } catch {
      throw wrong(name, "plain data, which can be copied to another thread", value);
    }
  }

  #keyOf(audio: object): number {
    if (!this.#audioKeys.has(audio)) this.#audioKeys.set(audio, this.#audioCount++);
    return this.#audioKeys.get(audio) as number;
  }
}
