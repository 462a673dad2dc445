import { checkName, listOf, wrong } from "./check.ts";

/** A mixer's handles of one kind, so that an option can take either a handle or its name. */
export class Names<T extends object> {
  readonly #noun: string;
  readonly #byName = new Map<string, T>();
  readonly #known = new WeakSet<T>();
  readonly #deleted = new WeakSet<T>();

  /** `noun` is how errors speak of one, such as "a clock". */
  constructor(noun: string) {
    this.#noun = noun;
  }

  /** Call it before anything is made, so that a name that is taken leaves nothing behind. */
  checkFree(name: string | undefined): string | undefined {
    if (name === undefined || !this.#byName.has(checkName("name", name))) return name;
    throw wrong("name", `one that is not yet that of ${this.#noun}`, name, RangeError);
  }

  add(name: string | undefined, handle: T): void {
    this.#known.add(handle);
    if (name !== undefined) this.#byName.set(name, handle);
  }

  delete(name: string | undefined, handle: T): void {
    this.#known.delete(handle);
    this.#deleted.add(handle);
    if (name !== undefined) this.#byName.delete(name);
  }

  wasDeleted(handle: T | string): boolean {
    return this.#deleted.has(handle as T);
  }

  has(handle: unknown): boolean {
    return typeof handle === "string" ? this.#byName.has(handle) : this.#known.has(handle as T);
  }

  /** `where` names the argument in errors. */
  find(where: string, given: T | string): T {
    if (this.has(given)) return typeof given === "string" ? (this.#byName.get(given) as T) : given;
    const names = listOf(this.#byName.keys());
    throw wrong(where, `${this.#noun} of this mixer${names && `, or one of the names ${names}`}`, given, RangeError);
  }
}
