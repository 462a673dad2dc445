import { callback, check, choice } from "./schema.ts";
/** Runs the game's code. What it throws goes to `report`, and so does the rejection of a promise that it returns. */
export function callGuarded(call: () => unknown, report: (thrown: unknown) => void): void {
  try {
    const result = call();
    if (result instanceof Promise) result.catch(report);
  } catch (thrown) {
    report(thrown);
  }
}

/** Named events with one argument each. */
export class EventEmitter<Events> {
  readonly #listeners: Map<keyof Events, Set<(event: never) => void>>;
  readonly #onThrow: (name: keyof Events, thrown: unknown) => void;

  /** A listener that throws or rejects is reported to `onThrow`, and keeps no other from being called. */
  constructor(names: readonly (keyof Events)[], onThrow: (name: keyof Events, thrown: unknown) => void) {
    this.#listeners = new Map(names.map((name) => [name, new Set()]));
    this.#onThrow = onThrow;
  }

  on<Name extends keyof Events>(name: Name, listener: (event: Events[Name]) => void): () => void {
    const listeners = this.#listeners.get(
      check("event", choice([...this.#listeners.keys()] as string[]), name) as Name,
    );
    listeners?.add(check("listener", callback<typeof listener>(), listener));
    return () => void listeners?.delete(listener);
  }

  /** Returns whether anyone was listening. */
  emit<Name extends keyof Events>(name: Name, event: Events[Name]): boolean {
    const listeners = [...(this.#listeners.get(name) ?? [])];
    for (const listener of listeners) {
      callGuarded(
        () => listener(event as never),
        (thrown) => this.#onThrow(name, thrown),
      );
    }
    return listeners.length > 0;
  }
}

/** The game's delegates for one kind of event. */
export class Delegates<Event> {
  readonly #all = new Set<(event: Event) => void>();
  readonly #link: { callDelegate(name: string, call: () => unknown): void };
  readonly #name: string;

  /** `name` is that of the method that takes them. */
  constructor(link: { callDelegate(name: string, call: () => unknown): void }, name: string) {
    this.#link = link;
    this.#name = name;
  }

  /** Returns a function that removes it. It is called for the events that `wants` picks. */
  add(delegate: (event: Event) => void, wants?: (event: Event) => boolean): () => void {
    check("delegate", callback<typeof delegate>(), delegate);
    const picking = wants ? (event: Event): unknown => wants(event) && delegate(event) : delegate;
    this.#all.add(picking);
    return () => void this.#all.delete(picking);
  }

  call(event: Event): void {
    for (const delegate of [...this.#all]) this.#link.callDelegate(this.#name, () => delegate(event));
  }
}
