import type { Notice, RelayMessage, TalkerPresence } from "../../wire/control.ts";
import { Audibility } from "./audibility.ts";
import { ListenerIndex } from "./listener-index.ts";
import { distanceBetween, type Player } from "./player.ts";

/** A room's notices wait this many milliseconds for each listener, so no room costs over 2,000 messages a second. */
const WAIT_PER_LISTENER = 0.5;

/** How often listeners are told what has followed from moves, in milliseconds. */
const MOVES_INTERVAL = 100;

/** Listeners learn of a loudspeaker's move this many metres before they could hear it. */
const MOVES_MARGIN = 10;

/** In place of an aim, for a talker who has stopped. */
const SILENT = -1;

const presenceOf = ({ id, number, loudspeakers }: Player, speaking: boolean): TalkerPresence => ({
  id,
  number,
  speaking,
  loudspeakers,
});
const loudspeakersOf = ({ number, loudspeakers }: Player): Notice => ({ type: "loudspeakers", number, loudspeakers });
const channelsOf = ({ channels, speakSlots: speak, listenSlots: listen }: Player): Notice => ({
  type: "channels",
  channels: [...channels.names],
  speak,
  listen,
});
const serverMuteOf = ({ serverMute }: Player): Notice => ({ type: "serverMute", mute: serverMute });
const positionOf = ({ position }: Player): Notice[] => (position ? [{ type: "position", position }] : []);
const tell = (player: Player, message: RelayMessage): void => player.client?.sendControl(message);

/** The players who are present in one room. It gathers what happens there, and tells its listeners in batches. */
export class Room {
  readonly name: string;
  readonly members = new Set<Player>();
  readonly listeners: ListenerIndex;
  readonly #audibility = new Audibility();
  /** The next batch: for every listener, and for each one alone. */
  #shared: Notice[] = [];
  readonly #own = new Map<Player, Notice[]>();
  /** For those who came since the last batch, how many of the shared notices their roster already held. */
  readonly #known = new Map<Player, number>();
  /** Each talker's aims since the last batch, with `SILENT` where they stopped. */
  readonly #aims = new Map<Player, number[]>();
  /** The talkers who are speaking, and the listeners who have been told so. */
  readonly #speakers = new Map<Player, Set<Player>>();
  /** Talkers whose loudspeakers have moved since the whole room was told, and the listeners who are up to date. */
  readonly #moved = new Map<Player, WeakSet<Player>>();
  #nextBatchAt = Number.NEGATIVE_INFINITY;
  #nextMovesAt = Number.NEGATIVE_INFINITY;

  /** `cellSize` is in metres. */
  constructor(name: string, cellSize: number) {
    this.name = name;
    this.listeners = new ListenerIndex(cellSize);
  }

  add(player: Player): void {
    this.members.add(player);
    this.listeners.add(player);
    if (!player.spectator) this.#shared.push({ type: "joined", talker: presenceOf(player, false) });
    if (player.seenSpeaking) this.speakingChanged(player);
    this.greet(player);
  }

  delete(player: Player): void {
    for (const table of [this.members, this.listeners, this.#known, this.#aims, this.#speakers, this.#moved]) {
      table.delete(player);
    }
    if (!player.spectator) this.#shared.push({ type: "left", number: player.number });
  }

  /** Sends the player's client all that it has to know. */
  greet(player: Player): void {
    if (!player.client) return;
    this.#known.set(player, this.#shared.length);
    for (const [talker, told] of this.#speakers) {
      this.#audibility.aim(talker, talker.aim);
      told[talker.seenSpeaking && this.#audibility.measure(talker, player) ? "add" : "delete"](player);
    }
    const talkers = [...this.members]
      .filter((each) => !each.spectator || each === player)
      .map((each) => presenceOf(each, this.#speakers.get(each)?.has(player) ?? false));
    tell(player, [
      channelsOf(player),
      serverMuteOf(player),
      ...positionOf(player),
      { type: "room", room: this.name, self: player.id, talkers },
    ]);
  }

  /** The talker has begun or stopped, or has another aim. */
  speakingChanged(talker: Player): void {
    const aims = this.#aims.get(talker) ?? [];
    // An aim that was replaced within one batch is told to nobody.
    if (talker.seenSpeaking && aims.at(-1) !== SILENT) aims.pop();
    this.#aims.set(talker, [...aims, talker.seenSpeaking ? talker.aim : SILENT]);
  }

  channelsChanged(player: Player): void {
    tell(player, [channelsOf(player)]);
  }

  serverMuteChanged(player: Player): void {
    tell(player, [serverMuteOf(player)]);
  }

  loudspeakersChanged(player: Player): void {
    this.#moved.delete(player);
    if (!player.spectator) this.#shared.push(loudspeakersOf(player));
  }

  loudspeakersMoved(player: Player): void {
    if (!player.spectator) this.#moved.set(player, new WeakSet());
  }

  /** Both are in milliseconds. `leastWait` is until the next batch. */
  sendDue(now: number, leastWait: number): void {
    if (now < this.#nextBatchAt) return;
    if (now >= this.#nextMovesAt) this.#gatherMoves(now);
    for (const [talker, aims] of this.#aims) for (const aim of aims) this.#gatherSpeaking(talker, aim);
    this.#aims.clear();
    if (this.#shared.length === 0 && this.#own.size === 0) return;
    for (const listener of this.listeners.all) {
      const message = this.#shared.slice(this.#known.get(listener)).concat(this.#own.get(listener) ?? []);
      if (message.length > 0) tell(listener, message);
    }
    this.#shared = [];
    this.#own.clear();
    this.#known.clear();
    this.#nextBatchAt = now + Math.max(leastWait, this.listeners.all.size * WAIT_PER_LISTENER);
  }

  #add(listener: Player, notice: Notice): void {
    if (!this.#own.get(listener)?.push(notice)) this.#own.set(listener, [notice]);
  }

  /** Who could hear the talker is judged as the batch leaves, so that no notice goes by settings that have changed. */
  #gatherSpeaking(talker: Player, aim: number): void {
    // The set is kept. A new one for each batch would live just long enough to need a full collection.
    const told = this.#speakers.get(talker) ?? new Set<Player>();
    const addChange = (listener: Player, change: number): void => {
      const last = this.#own.get(listener)?.at(-1);
      if (last?.type === "speaking") last.changes.push(change);
      else this.#add(listener, { type: "speaking", changes: [change] });
    };
    if (aim === SILENT || !talker.audible) {
      this.#speakers.delete(talker);
      for (const listener of told) addChange(listener, -talker.number);
      return;
    }
    this.#speakers.set(talker, told);
    this.#audibility.aim(talker, aim);
    for (const listener of told) {
      if (this.listeners.all.has(listener) && this.#audibility.measure(talker, listener)) continue;
      told.delete(listener);
      addChange(listener, -talker.number);
    }
    this.listeners.search(talker, this.#audibility, (listener) => {
      if (told.has(listener) || !this.#audibility.measure(talker, listener)) return;
      told.add(listener);
      addChange(listener, talker.number);
    });
  }

  #gatherMoves(now: number): void {
    this.#nextMovesAt = now + MOVES_INTERVAL;
    for (const talker of this.#speakers.keys()) if (!this.#aims.has(talker)) this.speakingChanged(talker);
    for (const listener of this.listeners.all) {
      if (listener.hasMoved && listener.wantsPosition)
        for (const each of positionOf(listener)) this.#add(listener, each);
      listener.hasMoved = false;
    }
    for (const [talker, informed] of this.#moved) {
      for (const { position, range } of talker.loudspeakers) {
        const radius = range + MOVES_MARGIN;
        this.listeners.grid.search(position, radius, (listener) => {
          if (!listener.position || distanceBetween(position, listener.position) > radius) return;
          if (!informed.has(listener)) this.#add(listener, loudspeakersOf(talker));
          informed.add(listener);
        });
      }
    }
  }
}
