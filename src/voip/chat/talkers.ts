import {
  defineParam,
  MAX_VOLUME,
  type Mouth,
  type MouthReading,
  schema as s,
  type Vector,
  type Warning,
} from "../../platform/addon.ts";
import type { Remote } from "../channel.ts";
import type { WarningEmitter } from "../events.ts";
import { MAX_BLOCKS } from "../wire/control.ts";
import type { TalkerNews, TalkerReport, VoipWarningCode } from "./messages.ts";
import { RemoteMouth } from "./mouth.ts";
import { type RouteOptions, type RouteVoices, type TalkerRoute, TalkerRoutes } from "./route-voices.ts";
import type { Route } from "./routes.ts";
import { addStats, NO_TALKER_STATS, type TalkerStats } from "./stats.ts";
import type { Listening } from "./thread/listening.ts";

/** Returns options to lay over the route's, `false` to silence it, or `true` or nothing to leave it. */
export type VoipRule = (talker: Talker, route: Route) => RouteOptions | boolean | undefined;

/** A player has begun or stopped speaking. */
export interface SpeakingEvent {
  /** Their id. */
  readonly player: string;
  readonly speaking: boolean;
  /** `undefined` for a local player. */
  readonly talker: Talker | undefined;
}

/** A piece of a talker's decoded speech. */
export interface TalkerAudio {
  readonly talker: Talker;
  /** Mono at 48,000 Hz, before volumes, mutes and effects. The listener may keep it. */
  readonly samples: Float32Array;
}

/** The events of a chat as a whole. */
export interface RoomEvents {
  /** A player is in the room. A new listener is first called for those who already are. */
  talker: Talker;
  talkerLeft: Talker;
  /** Once for each change, of talkers and local players. A new listener is first told who speaks. */
  speaking: SpeakingEvent;
  /** What has been decoded of a talker, in order, about every 40 ms while they are heard. */
  audio: TalkerAudio;
  /** Something went wrong, and the chat went on. With no listener it goes to the console. */
  warning: Warning<VoipWarningCode>;
}

export type ChatEmitter = WarningEmitter<RoomEvents>;

/** Linear, and clamped from 0 to 1,000. It acts ahead of the mixer, so unlike a `Param` it has no `at` or modulation. */
export interface PlayerVolume {
  /** The last target that was given. */
  readonly value: number;
  /** Glides to a value in about 16 ms. */
  set(value: number): void;
  /** Moves to a value in a straight line. `seconds` is by default, and at least, about 16 ms. */
  to(value: number, options?: { seconds?: number }): void;
}

const GLIDE_SECONDS = 0.016;
/** A setter that runs on every frame warns of a bad number, and does not throw. */
const glideOptions = s.options({
  seconds: s.optional(
    s.custom<number>("a number", () => true),
    0,
  ),
});

/** How loud one player is here, and whether they are blocked. The voip thread applies it, so it holds from their first word whatever the game does. */
export class PlayerControls {
  /** For all of their routes. Default 1. */
  declare readonly volume: PlayerVolume;
  readonly #id: string;
  readonly #thread: Remote<Listening>;
  /** The ids of all whom the chat has blocked. */
  readonly #blocked: Set<string>;
  #muted = false;

  /** @internal */
  constructor(id: string, thread: Remote<Listening>, events: ChatEmitter, blocked: Set<string>) {
    this.#id = s.check("id", s.text(), id);
    this.#blocked = blocked;
    this.#thread = thread;
    let volume = 1;
    const glide = (value: number, seconds: number): void => {
      if (Number.isFinite(value) && Number.isFinite(seconds)) {
        volume = Math.max(0, Math.min(MAX_VOLUME, value));
        thread.setVolume(id, volume, Math.max(GLIDE_SECONDS, seconds));
      } else events.ignoreBadValue("A player's volume");
    };
    const param: PlayerVolume = {
      get value() {
        return volume;
      },
      set: (value) => glide(value, 0),
      to: (value, options = {}) => glide(value, s.parse("to", glideOptions, options).seconds),
    };
    defineParam(this, "volume", () => param);
  }

  /** Switching it fades them out or in, and leaves `volume` as it is. */
  get muted(): boolean {
    return this.#muted;
  }

  set muted(muted: boolean) {
    this.#muted = s.check("muted", s.boolean, muted);
    this.#thread.setMuted(this.#id, muted);
  }

  /** The relay sends neither their speech to any local player, nor any local player's to them. They are not told. */
  get blocked(): boolean {
    return this.#blocked.has(this.#id);
  }

  set blocked(blocked: boolean) {
    if (s.check("blocked", s.boolean, blocked) === this.blocked) return;
    if (!blocked) this.#blocked.delete(this.#id);
    else if (this.#blocked.size < MAX_BLOCKS) this.#blocked.add(this.#id);
    else throw new RangeError(`A chat can block at most ${MAX_BLOCKS} players`);
    this.#thread.setBlocked(this.#id, blocked);
  }
}

/** Another player in the room. One who leaves and comes back is a new talker. The chat keeps its fields up to date. */
export class Talker {
  /** The player's, as the server gave it. `chat.player(id)` has their volume and mute. */
  readonly id: string;
  /** By name. One that is switched off is not among them. */
  readonly routes: ReadonlyMap<string, TalkerRoute>;
  readonly speaking: boolean = false;
  /** From 0 to 1: the smoothed RMS level of what is playing, before volumes and mutes, or the level that they feed. */
  readonly level: number = 0;
  /** In metres: where their 3D route last played. */
  readonly position: Vector | undefined = undefined;
  readonly hasLeft: boolean = false;
  readonly stats: TalkerStats = NO_TALKER_STATS;
  readonly #place: (position: Vector | undefined) => void;
  readonly #mouth: RemoteMouth;

  /** @internal */
  constructor(id: string, routes: Talker["routes"], place: (position: Vector | undefined) => void, mouth: RemoteMouth) {
    this.id = id;
    this.routes = routes;
    this.#place = place;
    this.#mouth = mouth;
  }

  /** The shape of their mouth for what is being heard now, before volumes and mutes. The analysis begins when it is first read. */
  get mouth(): Mouth {
    return this.#mouth.handle;
  }

  /** Places their 3D route, as on an avatar that the game smooths. After `undefined` it follows the server again. */
  setPosition(position: Vector | undefined): void {
    this.#place(position);
  }
}

const update = (talker: Talker, fields: Partial<Talker>): void => void Object.assign(talker, fields);

interface Entry {
  readonly serial: number;
  readonly talker: Talker;
  readonly routes: TalkerRoutes;
  readonly mouth: RemoteMouth;
}

/** @internal The game thread's picture of who is in the room. */
export class Talkers implements TalkerNews {
  readonly byId = new Map<string, Talker>();
  readonly blocked = new Set<string>();
  rule: VoipRule | undefined;
  /** The sums over all talkers, with those who have left. */
  received = NO_TALKER_STATS;
  readonly #thread: Remote<Listening>;
  readonly #voices: RouteVoices;
  readonly #events: ChatEmitter;
  readonly #entries = new Map<number, Entry>();
  readonly #controls = new Map<string, PlayerControls>();
  /** By serial. A game moves every avatar on every frame, so these leave together. */
  readonly #places = new Map<number, Vector | undefined>();

  constructor(thread: Remote<Listening>, voices: RouteVoices, events: ChatEmitter) {
    this.#thread = thread;
    this.#voices = voices;
    this.#events = events;
  }

  controlsOf(id: string): PlayerControls {
    const controls = this.#controls.get(id) ?? new PlayerControls(id, this.#thread, this.#events, this.blocked);
    this.#controls.set(id, controls);
    return controls;
  }

  applyRule(only: Talker | undefined): void {
    for (const entry of this.#entries.values()) if (!only || entry.talker === only) this.#bind(entry);
  }

  joined(serial: number, id: string, loudspeakers: string[]): void {
    const routes = new TalkerRoutes(this.#voices, (message) => this.#events.warnOnce("callback-failed", message));
    const mouth = new RemoteMouth(this.#voices.mixer, () => this.#thread.followMouth(serial));
    const talker = new Talker(id, routes.shown, (position) => this.#place(serial, position), mouth);
    this.#entries.set(serial, { serial, routes, talker, mouth });
    this.byId.set(id, talker);
    this.loudspeakers(serial, loudspeakers);
    this.#events.emit("talker", talker);
  }

  loudspeakers(serial: number, ids: string[]): void {
    const entry = this.#entries.get(serial);
    if (!entry) return;
    entry.routes.loudspeakers = ids;
    this.#bind(entry);
  }

  speaking(serial: number, speaking: boolean): void {
    const talker = this.#entries.get(serial)?.talker;
    if (!talker || speaking === talker.speaking) return;
    update(talker, { speaking });
    this.#events.emit("speaking", { player: talker.id, speaking, talker });
  }

  audio(serial: number, samples: Float32Array): void {
    const talker = this.#entries.get(serial)?.talker;
    if (talker) this.#events.emit("audio", { talker, samples });
  }

  mouths(all: [serial: number, readings: MouthReading[]][]): void {
    for (const [serial, readings] of all) this.#entries.get(serial)?.mouth.track.add(readings);
  }

  left(serial: number): void {
    const { talker, routes } = this.#entries.get(serial) as Entry;
    this.byId.delete(talker.id);
    update(talker, { level: 0, hasLeft: true });
    routes.active = [];
    this.speaking(serial, false);
    this.#entries.delete(serial);
    this.#events.emit("talkerLeft", talker);
  }

  takeReports(reports: TalkerReport[]): void {
    this.received = reports.map(({ stats }) => stats).reduce(addStats, { ...this.received, bufferDepth: 0 });
    for (const { talker: serial, level, position, routes, stats } of reports) {
      const entry = this.#entries.get(serial);
      if (!entry) continue;
      update(entry.talker, { level, position, stats: addStats({ ...entry.talker.stats, bufferDepth: 0 }, stats) });
      entry.routes.active = routes;
    }
  }

  clear(): void {
    for (const serial of this.#entries.keys()) this.left(serial);
  }

  #bind({ serial, talker, routes }: Entry): void {
    const { mixer } = this.#voices;
    if (mixer.state === "closed") return;
    const changes = routes.update((route) => this.rule?.(talker, route));
    if (changes.routes.length + changes.gone.length === 0) return;
    // The voip thread must not write to a queue that the mixer has not been told of.
    mixer.flush();
    this.#thread.bind(serial, changes.routes, changes.gone);
  }

  #place(serial: number, position: Vector | undefined): void {
    if (position !== undefined && !s.isVector(position)) {
      this.#events.ignoreBadValue("talker.setPosition");
      return;
    }
    if (this.#places.size === 0) queueMicrotask(this.#sendPlaces);
    this.#places.set(serial, position && { x: position.x, y: position.y, z: position.z });
  }

  readonly #sendPlaces = (): void => {
    this.#thread.place(this.#places);
    this.#places.clear();
  };
}
