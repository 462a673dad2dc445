import { definedOnly, messageOf } from "../../platform/addon.ts";
import type { Binding } from "./messages.ts";
import { checkRouteOptions, type RouteOptions, type VoipRule } from "./options.ts";
import { type Route, speakerRoute } from "./route-names.ts";
import type { RouteVoices, Standby } from "./route-voices.ts";
import type { TalkerRoute } from "./talker.ts";

type Change = [name: string, binding: Binding | undefined];

/** The voices that stand by for one talker. */
export class TalkerRoutes {
  readonly shown = new Map<string, TalkerRoute>();
  loudspeakers: readonly string[] = [];
  /** The names of those that carry sound. */
  active: readonly string[] = [];
  readonly #voices: RouteVoices;
  readonly #onFailure: (message: string) => void;
  /** By name, as the voip thread knows them. One that is switched off has no voice. */
  readonly #bound = new Map<string, Standby | undefined>();

  constructor(voices: RouteVoices, onFailure: (message: string) => void) {
    this.#voices = voices;
    this.#onFailure = onFailure;
  }

  /** Makes the voices agree with the rule. Returns what the voip thread must be told; it releases the old queues. */
  update(ask: (route: Route) => ReturnType<VoipRule>): { routes: Change[]; gone: string[] } {
    const routes = [...this.#voices.commonRoutes, ...this.loudspeakers.map(speakerRoute)];
    const gone = [...this.#bound.keys()].filter((name) => !routes.some((route) => route.name === name));
    for (const name of gone) {
      this.#bound.delete(name);
      this.shown.delete(name);
    }
    return { routes: routes.flatMap((route) => this.#rule(route, ask)), gone };
  }

  #rule(route: Route, ask: (route: Route) => ReturnType<VoipRule>): Change[] {
    const defaults = this.#voices.defaultsOf(route);
    if (!defaults) return this.#apply(route, undefined);
    try {
      const answer = ask(route) ?? true;
      if (typeof answer === "boolean") return this.#apply(route, answer ? defaults : undefined);
      if (answer instanceof Promise) {
        // The warning covers it. Left unhandled, its rejection would end a Node process.
        answer.catch(() => {});
        throw new TypeError("a rule must answer at once, and not with a promise");
      }
      return this.#apply(route, { ...defaults, ...definedOnly(checkRouteOptions("the rule's answer", answer)) });
    } catch (thrown) {
      this.#onFailure(`The chat's rule failed, and a route keeps its default options: ${messageOf(thrown)}`);
    }
    try {
      return this.#apply(route, defaults);
    } catch (thrown) {
      this.#onFailure(`A route's options no longer work, and it is silent: ${messageOf(thrown)}`);
      return this.#apply(route, undefined);
    }
  }

  #apply(route: Route, options: RouteOptions | undefined): Change[] {
    const { name } = route;
    const old = this.#bound.get(name);
    const isUnchanged = options ? old && this.#voices.adjust(old, options) : !old && this.#bound.has(name);
    if (isUnchanged) return [];
    const standby = options && this.#voices.play(route, options);
    this.#bound.set(name, standby);
    if (!standby) {
      this.shown.delete(name);
      return [[name, undefined]];
    }
    const isActive = (): boolean => this.active.includes(name);
    this.shown.set(name, {
      ...route,
      voice: standby.voice,
      get active() {
        return isActive();
      },
    });
    return [[name, { key: standby.key, unless: standby.options.unless ?? [] }]];
  }
}
