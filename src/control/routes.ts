import { Bus } from "./bus.ts";
import { checkName, listOf, wrong } from "./check.ts";
import { Submix } from "./submix.ts";

/** What a voice can send to. */
export type Route = Submix | Bus;

/** A mixer's submixes and buses, by name. */
export class Routes {
  readonly #byName = new Map<string, Route>();
  #unnamed = 0;

  /** Checks that a name is free, or invents one from `noun`. */
  freeName(name: string | undefined, noun: string): string {
    if (name === undefined) {
      const invented = `${noun} ${++this.#unnamed}`;
      return this.#byName.has(invented) ? this.freeName(undefined, noun) : invented;
    }
    if (!this.#byName.has(checkName("name", name))) return name;
    throw wrong("name", "one that no other submix or bus has", name, RangeError);
  }

  remember<T extends Route>(route: T): T {
    this.#byName.set(route.name, route);
    return route;
  }

  forget(route: Route): void {
    this.#byName.delete(route.name);
  }

  submixes(): Submix[] {
    return [...this.#byName.values()].filter((route) => route instanceof Submix);
  }

  // These resolve a handle or a name. `where` names the argument in errors.

  any(where: string, route: Route | string): Route {
    return this.#find(where, route, "submix or bus", () => true);
  }

  submix(where: string, submix: Submix | string): Submix {
    return this.#find(where, submix, "submix", (route) => route instanceof Submix) as Submix;
  }

  bus(where: string, name: string): Bus {
    return this.#find(where, name, "loaded sound, a cue or a bus", (route) => route instanceof Bus) as Bus;
  }

  #find(where: string, given: Route | string, noun: string, fits: (route: Route) => boolean): Route {
    const isHandle = given instanceof Submix || given instanceof Bus;
    const found = this.#byName.get(isHandle ? given.name : given);
    if (isHandle && found !== given)
      throw new RangeError(`${where}: "${given.name}" was removed, or is another mixer's`);
    if (found && fits(found)) return found;
    const names = listOf([...this.#byName.values()].filter(fits).map(({ name }) => name));
    throw wrong(
      where,
      `a ${noun}${names && `, or one of the names ${names}`}`,
      isHandle ? given.name : given,
      RangeError,
    );
  }
}
