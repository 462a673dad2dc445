import type { BankQueue, Mixer, QueueBank, SoundClass, Voice } from "../../platform/addon.ts";
import { checkOptions, definedOnly, wrong } from "../../platform/addon.ts";
import type { SparePool } from "./messages.ts";
import { checkRouteOptions, type RouteOptions, type RoutesOptions } from "./options.ts";
import { channelRoute, kindOf, ROUTE_2D, ROUTE_3D, ROUTE_TYPES, type Route, speakerRoute } from "./route-names.ts";

/** A voice that waits on a queue of its own. */
export interface Standby {
  readonly key: number;
  readonly voice: Voice;
  options: RouteOptions;
}

/** Speech is the last thing that a crowded mixer should drop. */
const PRIORITY = 100;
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
  readonly #mixer: Mixer;
  readonly #bank: QueueBank;
  readonly #soundClass: SoundClass;
  /** By kind. One that is switched off is missing. */
  readonly #defaults = new Map<string, RouteOptions>();
  readonly #queues = new Map<number, BankQueue>();

  constructor(mixer: Mixer, bank: QueueBank, soundClass: SoundClass, options: RoutesOptions) {
    const { channels = {} } = checkOptions("routes", options, [...ROUTE_TYPES, "channels"]);
    if (!isPlain(channels) || Array.isArray(channels)) throw wrong("routes.channels", "an object", channels);
    this.#mixer = mixer;
    this.#bank = bank;
    this.#soundClass = soundClass;
    this.commonRoutes = [...Object.keys(channels).map(channelRoute), ROUTE_2D, ROUTE_3D];
    for (const type of ROUTE_TYPES) this.#setDefault(type, `routes["${type}"]`, options[type]);
    for (const [channel, own] of Object.entries(channels)) {
      this.#setDefault(channelRoute(channel).name, `routes.channels["${channel}"]`, own, this.#defaults.get("2d"));
    }
  }

  /** `undefined` if the route is switched off. */
  defaultsOf(route: Route): RouteOptions | undefined {
    return this.#defaults.get(kindOf(route));
  }

  /** Throws if the mixer refuses a route's options, even with a `count` of 0. */
  makeSpares(count: number): SparePool[] {
    return [...this.commonRoutes, speakerRoute("")].flatMap((route) => {
      const options = this.defaultsOf(route);
      if (!options) return [];
      const keys = Array.from({ length: Math.max(1, count) }, () => this.play(route, options).key);
      for (const key of keys.splice(count)) this.release(key);
      return [{ kind: kindOf(route), keys, unless: options.unless ?? [] }];
    });
  }

  play(route: Route, options: RouteOptions): Standby {
    const { unless: _, attenuation = {}, priority = PRIORITY, ...rest } = options;
    const queue = this.#bank.createQueue();
    try {
      queue.entry.carriesChat = true;
      const voice = this.#mixer.play(queue, {
        ...rest,
        priority,
        class: this.#soundClass,
        position: route.type === "2d" ? undefined : ORIGIN,
        // Live speech can't be played faster or slower than it comes.
        attenuation: isPlain(attenuation) ? { doppler: 0, ...attenuation } : attenuation,
        resampler: "sinc",
      });
      this.#queues.set(queue.key, queue);
      return { key: queue.key, voice, options };
    } catch (thrown) {
      queue.unload();
      throw thrown;
    }
  }

  /** Changes a voice in place. Returns false if the options need a new one. */
  adjust(standby: Standby, options: RouteOptions): boolean {
    const { voice, options: old } = standby;
    const neutral = { volume: 1, pan: 0, lowpass: this.#mixer.sampleRate / 2, highpass: 0 };
    if (voice.state === "ended" || !isSame({ ...old, ...neutral }, { ...options, ...neutral })) return false;
    for (const name of PARAMETERS) if (options[name] !== old[name]) voice[name].set(options[name] ?? neutral[name]);
    standby.options = options;
    return true;
  }

  /** The voip thread must not write to a queue that the mixer has not been told of. */
  flush(): void {
    this.#mixer.flush();
  }

  release(key: number): void {
    this.#queues.get(key)?.unload();
    this.#queues.delete(key);
  }

  #setDefault(kind: string, name: string, options: RouteOptions | false = {}, base: RouteOptions = {}): void {
    if (options !== false) this.#defaults.set(kind, { ...base, ...definedOnly(checkRouteOptions(name, options)) });
  }
}
