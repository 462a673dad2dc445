import { isVector, type Vector } from "../../platform/addon.ts";
import type { ChatEventHub } from "./event-hub.ts";
import type { TalkerNews, TalkerReport } from "./messages.ts";
import type { VoipRule } from "./options.ts";
import { PlayerControls } from "./player-controls.ts";
import type { RouteVoices } from "./route-voices.ts";
import { Talker, type TalkerState } from "./talker.ts";
import { TalkerRoutes } from "./talker-routes.ts";
import type { ThreadLine } from "./thread-line.ts";
import { NO_TALKER_STATS } from "./types.ts";

interface Entry {
  readonly serial: number;
  readonly talker: Talker;
  readonly state: TalkerState;
  readonly routes: TalkerRoutes;
}

/** The game thread's picture of who is in the room. */
export class Talkers {
  readonly byId = new Map<string, Talker>();
  rule: VoipRule | undefined;
  readonly #line: ThreadLine;
  readonly #voices: RouteVoices;
  readonly #events: ChatEventHub;
  readonly #entries = new Map<number, Entry>();
  readonly #controls = new Map<string, PlayerControls>();
  /** By serial. A game moves every avatar on every frame, so these leave together. */
  readonly #places = new Map<number, Vector | undefined>();

  constructor(line: ThreadLine, voices: RouteVoices, events: ChatEventHub) {
    this.#line = line;
    this.#voices = voices;
    this.#events = events;
  }

  controlsOf(id: string): PlayerControls {
    const controls = this.#controls.get(id) ?? new PlayerControls(id, this.#line, this.#events.ignoreBadValue);
    this.#controls.set(id, controls);
    return controls;
  }

  applyRule(only: Talker | undefined): void {
    for (const entry of this.#entries.values()) if (!only || entry.talker === only) this.#bind(entry);
  }

  hear(news: TalkerNews): void {
    const entry = news.type === "talker" ? this.#add(news.talker, news.id) : this.#entries.get(news.talker);
    if (!entry) return;
    const { talker } = entry;
    if (news.type === "speaking") this.#setSpeaking(entry, news.speaking);
    else if (news.type === "audio") this.#events.emit("audio", { talker, samples: news.samples });
    else if (news.type === "talkerLeft") this.#remove(entry);
    else {
      entry.routes.loudspeakers = news.loudspeakers;
      this.#bind(entry);
      if (news.type === "talker") this.#events.emit("talker", talker);
    }
  }

  note({ talker, level, position, routes, stats }: TalkerReport): void {
    const entry = this.#entries.get(talker);
    if (!entry) return;
    Object.assign(entry.state, { level, position, stats });
    entry.routes.active = routes;
  }

  clear(): void {
    for (const entry of this.#entries.values()) this.#remove(entry);
  }

  #add(serial: number, id: string): Entry {
    const routes = new TalkerRoutes(this.#voices, (message) =>
      this.#events.warnOnce({ code: "callback-failed", message }),
    );
    const state: TalkerState = {
      id,
      routes: routes.shown,
      speaking: false,
      level: 0,
      position: undefined,
      stats: NO_TALKER_STATS,
      hasLeft: false,
      place: (position) => this.#place(serial, position),
    };
    const entry = { serial, talker: new Talker(state), state, routes };
    this.#entries.set(serial, entry);
    this.byId.set(id, entry.talker);
    return entry;
  }

  #remove(entry: Entry): void {
    const { serial, talker, state, routes } = entry;
    this.#entries.delete(serial);
    this.byId.delete(talker.id);
    Object.assign(state, { level: 0, hasLeft: true });
    routes.active = [];
    this.#setSpeaking(entry, false);
    this.#events.emit("talkerLeft", talker);
  }

  #setSpeaking({ talker, state }: Entry, speaking: boolean): void {
    if (speaking === state.speaking) return;
    state.speaking = speaking;
    this.#events.emit("speaking", { player: talker.id, speaking, talker });
  }

  #bind({ serial, talker, routes }: Entry): void {
    const changes = routes.update((route) => this.rule?.(talker, route));
    if (changes.routes.length + changes.gone.length === 0) return;
    this.#voices.flush();
    this.#line.order({ type: "bind", talker: serial, ...changes });
  }

  #place(serial: number, position: Vector | undefined): void {
    if (position !== undefined && !isVector(position)) {
      this.#events.ignoreBadValue("talker.setPosition");
      return;
    }
    if (this.#places.size === 0) queueMicrotask(this.#sendPlaces);
    this.#places.set(serial, position && { x: position.x, y: position.y, z: position.z });
  }

  readonly #sendPlaces = (): void => {
    this.#line.order({ type: "place", places: [...this.#places] });
    this.#places.clear();
  };
}
