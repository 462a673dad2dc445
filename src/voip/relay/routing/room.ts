import type { Notice, RelayMessage, TalkerPresence } from "../../wire/control.ts";
import { distanceBetween } from "./audibility.ts";
import type { Room } from "./listener-index.ts";
import type { Player } from "./player.ts";

/** A room's news waits this many milliseconds for each listener, so no room costs over 2,000 messages a second. */
const WAIT_PER_LISTENER = 0.5;

/** How often listeners are told where the loudspeakers near them have moved, in milliseconds. */
const MOVES_INTERVAL = 100;

/** Listeners learn of a move this many metres before they could hear it. */
const MOVES_MARGIN = 10;

function presenceOf({ id, number, seenSpeaking, loudspeakers }: Player): TalkerPresence {
  return { id, number, speaking: seenSpeaking, loudspeakers };
}

const loudspeakersOf = ({ number, loudspeakers }: Player): Notice => ({ type: "loudspeakers", number, loudspeakers });

const channelsOf = ({ channels }: Player): Notice => ({ type: "channels", channels: [...channels.names] });

const tell = (player: Player, message: RelayMessage): void => player.client?.sendControl(message);

/** Gathers what happens in one room, and tells its listeners in batches. */
export class Presence {
  readonly #room: Room;
  #news: Notice[] = [];
  /** For those who came since the last batch, how much of the news their roster already held. */
  readonly #known = new Map<Player, number>();
  /** The list that further changes of speaking may still join. */
  #changes: number[] | undefined;
  /** Talkers whose loudspeakers have moved since the whole room was told, and the listeners who are up to date. */
  readonly #moved = new Map<Player, WeakSet<Player>>();
  #nextBatchAt = Number.NEGATIVE_INFINITY;
  #nextMovesAt = Number.NEGATIVE_INFINITY;

  constructor(room: Room) {
    this.#room = room;
  }

  joined(player: Player): void {
    if (!player.spectator) this.#add({ type: "joined", talker: presenceOf(player) });
    this.greet(player);
  }

  /** Sends the player's client all that it has to know. */
  greet(player: Player): void {
    if (!player.client) return;
    this.#known.set(player, this.#news.length);
    this.#changes = undefined;
    const talkers = [...this.#room.members].filter((each) => !each.spectator || each === player).map(presenceOf);
    tell(player, [channelsOf(player), { type: "room", room: this.#room.name, self: player.id, talkers }]);
  }

  left(player: Player): void {
    this.#known.delete(player);
    this.#moved.delete(player);
    if (!player.spectator) this.#add({ type: "left", number: player.number });
  }

  speakingChanged({ number, seenSpeaking }: Player): void {
    if (!this.#changes) {
      this.#changes = [];
      this.#news.push({ type: "speaking", changes: this.#changes });
    }
    this.#changes.push(seenSpeaking ? number : -number);
  }

  channelsChanged(player: Player): void {
    tell(player, [channelsOf(player)]);
  }

  loudspeakersChanged(player: Player): void {
    this.#moved.delete(player);
    if (!player.spectator) this.#add(loudspeakersOf(player));
  }

  loudspeakersMoved(player: Player): void {
    if (!player.spectator) this.#moved.set(player, new WeakSet());
  }

  /** `now` is in milliseconds. */
  sendDue(now: number): void {
    if (now < this.#nextBatchAt) return;
    const moves = this.#moved.size > 0 && now >= this.#nextMovesAt ? this.#gatherMoves(now) : undefined;
    if (this.#news.length === 0 && !moves?.size) return;
    const news: RelayMessage = this.#news;
    for (const listener of this.#room.listeners) {
      const known = this.#known.get(listener);
      const nearby = moves?.get(listener);
      const message = known || nearby ? [...news.slice(known), ...(nearby ?? [])] : news;
      if (message.length > 0) tell(listener, message);
    }
    this.#news = [];
    this.#changes = undefined;
    this.#known.clear();
    this.#nextBatchAt = now + this.#room.listeners.size * WAIT_PER_LISTENER;
  }

  #add(notice: Notice): void {
    this.#news.push(notice);
    this.#changes = undefined;
  }

  #gatherMoves(now: number): Map<Player, Notice[]> {
    this.#nextMovesAt = now + MOVES_INTERVAL;
    const moves = new Map<Player, Notice[]>();
    for (const [talker, informed] of this.#moved) {
      const notice = loudspeakersOf(talker);
      for (const { position, range } of talker.loudspeakers) {
        const radius = range + MOVES_MARGIN;
        this.#room.grid.search(position, radius, (listener) => {
          if (!listener.position || distanceBetween(position, listener.position) > radius) return;
          if (informed.has(listener)) return;
          informed.add(listener);
          if (!moves.get(listener)?.push(notice)) moves.set(listener, [notice]);
        });
      }
    }
    return moves;
  }
}
