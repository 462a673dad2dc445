import type { Vector, Voice } from "../../platform/addon.ts";
import type { Route } from "./route-names.ts";
import type { TalkerStats } from "./types.ts";

/** A route that a talker can be heard on here. */
export interface TalkerRoute extends Route {
  /** An ordinary voice, which is virtual while the route is quiet. `applyRule` may replace it. */
  readonly voice: Voice;
  /** Whether it carries the talker's sound now. */
  readonly active: boolean;
}

/** What the chat keeps up to date behind a `Talker`. */
export interface TalkerState {
  readonly id: string;
  readonly routes: ReadonlyMap<string, TalkerRoute>;
  speaking: boolean;
  level: number;
  position: Vector | undefined;
  stats: TalkerStats;
  hasLeft: boolean;
  place(position: Vector | undefined): void;
}

/** Another player in the room. One who leaves and comes back is a new talker. */
export class Talker {
  /** The player's, as the server gave it. `chat.player(id)` has their volume and mute. */
  readonly id: string;
  /** By name. One that is switched off is not among them. */
  readonly routes: ReadonlyMap<string, TalkerRoute>;
  readonly #state: TalkerState;

  /** @internal */
  constructor(state: TalkerState) {
    this.id = state.id;
    this.routes = state.routes;
    this.#state = state;
  }

  /** Whether or not they are heard here. */
  get speaking(): boolean {
    return this.#state.speaking;
  }

  /** From 0 to 1: the smoothed RMS level of what is playing, before volumes and mutes, or the level that they feed. */
  get level(): number {
    return this.#state.level;
  }

  /** In metres: where their 3D route last played. */
  get position(): Vector | undefined {
    return this.#state.position;
  }

  get hasLeft(): boolean {
    return this.#state.hasLeft;
  }

  get stats(): TalkerStats {
    return this.#state.stats;
  }

  /** Places their 3D route, as on an avatar that the game smooths. After `undefined` it follows the server again. */
  setPosition(position: Vector | undefined): void {
    this.#state.place(position);
  }
}
