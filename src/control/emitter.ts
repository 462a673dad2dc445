import { checkChoice, checkFunction } from "./check.ts";
import { callGuarded } from "./guard.ts";

/** Named events with one argument each. */
export class Emitter<Events> {
  readonly #listeners: Map<keyof Events, Set<(event: never) => void>>;
  readonly #onThrow: (name: keyof Events, thrown: unknown) => void;

  /** A listener that throws or rejects is reported to `onThrow`, and keeps no other from being called. */
  constructor(names: readonly (keyof Events)[], onThrow: (name: keyof Events, thrown: unknown) => void) {
    this.#listeners = new Map(names.map((name) => [name, new Set()]));
    this.#onThrow = onThrow;
  }

  on<Name extends keyof Events>(name: Name, listener: (event: Events[Name]) => void): () => void {
    const listeners = this.#listeners.get(checkChoice("event", name, [...this.#listeners.keys()]));
    listeners?.add(checkFunction("listener", listener));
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
