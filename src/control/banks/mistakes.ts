// Finds all that is wrong with a bank's options, where the mixer's calls would stop at the first.

import { messageOf, TuttiError } from "../../protocol/errors.ts";
import { blames } from "../schema.ts";

/** One thing that is wrong with a bank. */
export interface BankMistake {
  /** The bank, as it was given to `loadBank`. */
  readonly file: string;
  /** Where in it, such as `cues.step.sounds[1]`. It is empty for the file as a whole. */
  readonly path: string;
  /** It begins with the path. */
  readonly message: string;
}

/** What a bank with mistakes rejects with. Its code is `"bad-bank"`, and its message has a line for each. */
export interface BankError extends TuttiError {
  readonly mistakes: readonly BankMistake[];
}

/** Nobody reads more, and each costs a search for what was meant. */
export const MOST_MISTAKES = 500;

export function bankError(found: readonly BankMistake[]): BankError {
  const mistakes = found.slice(0, MOST_MISTAKES);
  const lines = mistakes.map(({ file, message }) => `${file}: ${message}`);
  const count = `${found.length >= MOST_MISTAKES ? "at least " : ""}${lines.length}`;
  const message = lines.length === 1 ? lines[0] : [`There are ${count} mistakes:`, ...lines].join("\n");
  return Object.assign(new TuttiError("bad-bank", message), { mistakes });
}

type Step = string | number;

const show = (steps: readonly Step[]): string =>
  steps.map((step) => (typeof step === "number" ? `[${step}]` : `.${step}`)).join("");

/** What an error says, with its option's path put under `root`. */
export function mistakeOf(file: string, root: string, error: unknown, path = pathOf(error)): BankMistake {
  const blame = blames.get(error as Error);
  const rest = blame ? messageOf(error).slice(blame.where.length) : `: ${messageOf(error)}`;
  const [at, key] = [root + path, blame?.key === undefined ? "" : `.${blame.key}`];
  return { file, path: (at + key).replace(/^\./, ""), message: (at.replace(/^\./, "") || "It") + rest };
}

function pathOf(error: unknown): string {
  const where = blames.get(error as Error)?.where;
  return where === undefined || where.endsWith("'s options") ? "" : `.${where}`;
}

/** What other options mean depends on these, so with one taken out they may seem wrong when they are not. */
const CONTEXT = new Set([
  "mode",
  "by",
  "values",
  "min",
  "max",
  "curve",
  "effects",
  "sends",
  "points",
  "type",
  "submix",
]);
const DEPENDS_ON_CONTEXT =
  / must be left out| must be given| must be for a| has none for |\.target must |\.value must |\.default must /;

/** A copy of some options, from which each wrong one is taken in turn. It keeps the paths of the original. */
class Pruned {
  readonly json: unknown;
  /** For each array: where its items first were. */
  readonly #indexes = new Map<unknown, number[]>();

  constructor(json: unknown) {
    this.json = structuredClone(json);
  }

  /** Takes out what a path leads to, as far as that exists. Returns the steps to it, and what is left of the path. */
  remove(path: string): { steps: Step[]; rest: string } {
    const steps: Step[] = [];
    let [value, rest] = [this.json, path];
    let cut = (): unknown => undefined;
    while (typeof value === "object" && value !== null) {
      const holder = value as Record<Step, unknown>;
      const keys = Array.isArray(value) ? [Number(/^\[(\d+)/.exec(rest)?.[1])] : Object.keys(holder);
      const begins = (key: Step): boolean =>
        key in holder && rest.startsWith(show([key])) && /^($|[.[])/.test(rest.slice(show([key]).length));
      const step = (keys as Step[]).filter(begins).sort((a, b) => String(b).length - String(a).length)[0];
      if (step === undefined) break;
      if (Array.isArray(value)) {
        const [array, indexes] = [value, this.#indexes.get(value) ?? [...value.keys()]];
        this.#indexes.set(value, indexes);
        steps.push(indexes[step as number]);
        cut = () => [array, indexes].map((each) => each.splice(step as number, 1));
      } else {
        steps.push(step);
        cut = () => delete holder[step];
      }
      [value, rest] = [holder[step], rest.slice(show([step]).length)];
    }
    cut();
    return { steps, rest };
  }
}

/** How far a search for mistakes got. */
export interface Attempt<Result> {
  /** What was made of the options that were left. It is missing if those can't stand for the whole. */
  readonly result?: Result;
  readonly mistakes: BankMistake[];
}

/** One thing has no more mistakes reported than this. */
const MOST_ROUNDS = 100;

/**
 * Calls `make` with the options, and after each error again without the option that it was about. `explain` can put
 * another error in the place of one, or hide it with `undefined`.
 */
export function findMistakes<Result>(
  file: string,
  root: string,
  json: unknown,
  make: (json: never) => Result,
  explain = (error: unknown): unknown => error,
): Attempt<Result> {
  const mistakes: BankMistake[] = [];
  const removed: string[] = [];
  let pruned: Pruned | undefined;
  let hasLostContext = false;
  for (let round = 0; round < MOST_ROUNDS; round++) {
    try {
      const result = make((pruned ? pruned.json : json) as never);
      return hasLostContext ? { mistakes } : { result, mistakes };
    } catch (thrown) {
      pruned ??= new Pruned(json);
      const [error, key] = [explain(thrown), blames.get(thrown as Error)?.key];
      const suffix = key === undefined ? "" : `.${key}`;
      const { steps, rest } = pruned.remove(pathOf(thrown) + suffix);
      const path = show(steps) + rest;
      const follows =
        removed.some((gone) => gone === path || gone.startsWith(`${path}.`) || gone.startsWith(`${path}[`)) ||
        (hasLostContext && DEPENDS_ON_CONTEXT.test(messageOf(thrown)));
      if (error && !follows) mistakes.push(mistakeOf(file, root, error, path.slice(0, path.length - suffix.length)));
      if (steps.length === 0) break;
      removed.push(show(steps));
      // A key that is misspelt may be any option.
      const lost =
        key === undefined
          ? steps.findLast((step) => typeof step === "string")
          : /mean "(\w+)"/.exec(messageOf(thrown))?.[1];
      hasLostContext ||= CONTEXT.has(lost as string) && (lost !== "by" || steps.length === 1);
    }
  }
  return { mistakes };
}
