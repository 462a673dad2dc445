import {
  type GroupQueue,
  type Mixer,
  messageOf,
  type PlayOptions,
  type QueueGroup,
  type SoundClass,
  schema as s,
  type Voice,
} from "../../platform/addon.ts";
import type { Binding, SparePool } from "./messages.ts";
import { channelRoute, kindOf, ROUTE_2D, ROUTE_3D, ROUTE_TYPES, type Route, speakerRoute } from "./routes.ts";

/** The mixer checks the value when it plays the voice. */
export const playOption = <Name extends keyof PlayOptions>() =>
  s.optional(s.custom<NonNullable<PlayOptions[Name]>>("as for mixer.play", () => true));

const routeOptions = s.options({
  volume: playOption<"volume">(),
  pan: playOption<"pan">(),
  lowpass: playOption<"lowpass">(),
  highpass: playOption<"highpass">(),
  attenuation: playOption<"attenuation">(),
  submix: playOption<"submix">(),
  sends: playOption<"sends">(),
  sendsOnly: playOption<"sendsOnly">(),
  effects: playOption<"effects">(),
  priority: playOption<"priority">(),
  /** It is silent while the talker is heard on another route of one of these types. */
  unless: s.optional(s.list(s.choice(ROUTE_TYPES))),
});

/** The options of a route's voice, as for `mixer.play`. */
export interface RouteOptions extends s.Input<typeof routeOptions> {}

const routeOrOff = s.either(
  "an object or false",
  s.custom<false>("false", (value) => value === false),
  routeOptions,
);

export const routesOptions = s.options({
  "2d": s.optional(routeOrOff),
  "3d": s.optional(routeOrOff),
  speaker: s.optional(routeOrOff),
  /** Gives channels routes of their own, laid over `"2d"`. A talker is heard on the first that they share. */
  channels: s.optional(s.dictionary(routeOrOff)),
});

/** How each type of route sounds. `false` switches one off. */
export interface RoutesOptions extends s.Input<typeof routesOptions> {}

/** A route that a talker can be heard on here. */
export interface TalkerRoute extends Route {
  /** An ordinary voice, which is virtual while the route is quiet. `applyRule` may replace it. */
  readonly voice: Voice;
  /** Whether it carries the talker's sound now. */
  readonly active: boolean;
}

type AskRule = (route: Route) => RouteOptions | boolean | undefined;

/** A voice that waits on a queue of its own. */
interface RouteVoice {
  readonly key: number;
  readonly voice: Voice;
  options: RouteOptions;
}

/** Speech is the last thing that a crowded mixer should drop. */
const PRIORITY = 100;
/** For each kind of route: how many talkers can be heard before the game thread knows of them. */
const SPARES = 4;
/** The voip thread places a voice before it sounds. */
const ORIGIN = { x: 0, y: 0, z: 0 };
/** Options that a playing voice can change. */
const PARAMETERS = ["volume", "pan", "lowpass", "highpass"] as const;

const isPlain = (value: unknown): value is Record<string, unknown> =>
  Array.isArray(value) || (value instanceof Object && Object.getPrototypeOf(value) === Object.prototype);

/** Handles count as the same only if they are. */
function isSame(a: unknown, b: unknown): boolean {
  if (!isPlain(a) || !isPlain(b)) return Object.is(a, b);
  return Object.keys({ ...a, ...b }).every((key) => isSame(a[key], b[key]));
}

/** Makes the mixer's voices for routes, and knows the routes' default options. */
export class RouteVoices {
  /** Those that every talker has. */
  readonly commonRoutes: readonly Route[];
  readonly mixer: Mixer;
  readonly group: QueueGroup;
  readonly #soundClass: SoundClass;
  /** By kind. One that is switched off is missing. */
  readonly #defaults = new Map<string, RouteOptions>();
  readonly #playing = new Map<number, { queue: GroupQueue; voice: Voice }>();

  constructor(mixer: Mixer, group: QueueGroup, soundClass: SoundClass, options: RoutesOptions) {
    const { channels = {} } = options;
    this.mixer = mixer;
    this.group = group;
    this.#soundClass = soundClass;
    this.commonRoutes = [...Object.keys(channels).map(channelRoute), ROUTE_2D, ROUTE_3D];
    for (const type of ROUTE_TYPES) this.#setDefault(type, options[type]);
    for (const [channel, own] of Object.entries(channels)) {
      this.#setDefault(channelRoute(channel).name, own, this.#defaults.get("2d"));
    }
  }

  /** `undefined` if the route is switched off. */
  defaultsOf(route: Route): RouteOptions | undefined {
    return this.#defaults.get(kindOf(route));
  }

  /** Throws if the mixer refuses a route's options. */
  makeSpares(): SparePool[] {
    return [...this.commonRoutes, speakerRoute("")].flatMap((route) => {
      const options = this.defaultsOf(route);
      if (!options) return [];
      const keys = Array.from({ length: SPARES }, () => this.play(route, options).key);
      return [{ kind: kindOf(route), keys, unless: options.unless ?? [] }];
    });
  }

  play(route: Route, options: RouteOptions): RouteVoice {
    const { unless: _, priority = PRIORITY, ...rest } = options;
    const queue = this.group.createQueue();
    try {
      const voice = this.mixer.play(queue, {
        ...rest,
        priority,
        class: this.#soundClass,
        position: route.type === "2d" ? undefined : ORIGIN,
        resampler: "sinc",
      });
      this.#playing.set(queue.key, { queue, voice });
      return { key: queue.key, voice, options };
    } catch (thrown) {
      queue.unload();
      throw thrown;
    }
  }

  /** Changes a voice in place. Returns false if the options need a new one. */
  adjust(routeVoice: RouteVoice, options: RouteOptions): boolean {
    const { voice, options: old } = routeVoice;
    const neutral = { volume: 1, pan: 0, lowpass: this.mixer.sampleRate / 2, highpass: 0 };
    if (voice.state === "ended" || !isSame({ ...old, ...neutral }, { ...options, ...neutral })) return false;
    for (const name of PARAMETERS) if (options[name] !== old[name]) voice[name].set(options[name] ?? neutral[name]);
    routeVoice.options = options;
    return true;
  }

  release(key: number): void {
    this.#playing.get(key)?.queue.unload();
    this.#playing.delete(key);
  }

  close(): void {
    this.group.unload();
    // Any sooner, voices that are fading out would lose the chat's volume.
    void Promise.all([...this.#playing.values()].map(({ voice }) => voice.ended)).then(() => this.#soundClass.remove());
  }

  #setDefault(kind: string, options: RouteOptions | false = {}, base: RouteOptions = {}): void {
    if (options !== false) this.#defaults.set(kind, { ...base, ...s.definedOnly(options) });
  }
}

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
  readonly #bound = new Map<string, RouteVoice | undefined>();

  constructor(voices: RouteVoices, onFailure: (message: string) => void) {
    this.#voices = voices;
    this.#onFailure = onFailure;
  }

  /** Makes the voices agree with the rule. Returns what the voip thread must be told; it releases the old queues. */
  update(ask: AskRule): { routes: Change[]; gone: string[] } {
    const routes = [...this.#voices.commonRoutes, ...this.loudspeakers.map(speakerRoute)];
    const gone = [...this.#bound.keys()].filter((name) => !routes.some((route) => route.name === name));
    for (const name of gone) {
      this.#bound.delete(name);
      this.shown.delete(name);
    }
    return { routes: routes.flatMap((route) => this.#rule(route, ask)), gone };
  }

  #rule(route: Route, ask: AskRule): Change[] {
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
      const options = s.check("the rule's answer", routeOptions, answer);
      // One answer may serve all of a talker's routes, and those with a position have no pan.
      if (route.type !== "2d") options.pan = undefined;
      return this.#apply(route, { ...defaults, ...s.definedOnly(options) });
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
    const routeVoice = options && this.#voices.play(route, options);
    this.#bound.set(name, routeVoice);
    if (!routeVoice) {
      this.shown.delete(name);
      return [[name, undefined]];
    }
    const isActive = (): boolean => this.active.includes(name);
    this.shown.set(name, {
      ...route,
      voice: routeVoice.voice,
      get active() {
        return isActive();
      },
    });
    return [[name, { key: routeVoice.key, unless: routeVoice.options.unless ?? [] }]];
  }
}
