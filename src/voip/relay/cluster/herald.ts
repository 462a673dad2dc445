import type { TicketRecord } from "../../link/gateway-types.ts";
import type { Player } from "../core/player.ts";
import type { PlayerSettings } from "../settings.ts";
import type { Station } from "../worker/station.ts";
import type { Guests } from "./guests.ts";
import type { Contents, Entry, SettingName } from "./letters.ts";
import type { Post } from "./post.ts";
import { namesIn, type Registry } from "./registry.ts";

/** Few enough that writing or reading one letter holds up no speech. */
const ENTRIES_PER_LETTER = 100;

/** Milliseconds. A move goes at once to the relays that route by it, and this much later to all, in case those die. */
const SPREAD_MOVES_AFTER = 1000;

const MOVES: readonly SettingName[] = ["position", "loudspeakers"];

const bindingsOf = ({ loudspeakers = [] }: PlayerSettings): string =>
  JSON.stringify(loudspeakers.map(({ id, range }) => [id, range]));

/** Whether it only shifts what already has a place. */
export function isMove(settings: PlayerSettings, before: PlayerSettings): boolean {
  const names = namesIn(settings);
  if (names.length === 0 || !names.every((name) => MOVES.includes(name) && settings[name] && before[name]))
    return false;
  return !settings.loudspeakers || bindingsOf(settings) === bindingsOf(before);
}

function addTo<Key, Item>(lists: Map<Key, Item[]>, key: Key, item: Item): void {
  if (!lists.get(key)?.push(item)) lists.set(key, [item]);
}

function inLetters<Item>(items: Item[], send: (items: Item[]) => void): void {
  for (let start = 0; start < items.length; start += ENTRIES_PER_LETTER) {
    send(items.slice(start, start + ENTRIES_PER_LETTER));
  }
}

/** Gathers what this relay has to tell, and tells each thing to the relays that need it. Times are in milliseconds. */
export class Herald {
  /** The players whose clients are here or are awaited back, with what admitted them. */
  readonly visits = new Map<string, TicketRecord>();
  readonly #station: Station;
  readonly #registry: Registry;
  readonly #guests: Guests;
  readonly #post: Post;
  /** For all relays, with the settings that have changed. */
  readonly #news = new Map<string, Set<SettingName>>();
  readonly #ticketed = new Set<string>();
  /** For the player's own relay. */
  readonly #walked = new Set<string>();
  /** For the relays of the player's room. */
  readonly #carried = new Set<string>();
  /** When each player's moves are due to all, soonest first. */
  readonly #unspread = new Map<string, number>();
  readonly #speaking = new Map<string, NonNullable<Contents["speaking"]>>();
  readonly #answers = new Map<number, { id: number; part: number; players: string[] }>();

  constructor(station: Station, registry: Registry, guests: Guests, post: Post) {
    this.#station = station;
    this.#registry = registry;
    this.#guests = guests;
    this.#post = post;
  }

  /** Their tickets or their visit. */
  ticketChanged(id: string): void {
    this.#ticketed.add(id);
    this.changed(id);
  }

  changed(id: string, names: readonly SettingName[] = []): void {
    const moves = this.#unspread.delete(id) ? MOVES : [];
    this.#news.set(id, new Set([...(this.#news.get(id) ?? []), ...names, ...moves]));
  }

  moved(id: string, { position, loudspeakers }: PlayerSettings, now: number): void {
    if (position) this.#walked.add(id);
    if (loudspeakers) this.#carried.add(id);
    if (!this.#unspread.has(id)) this.#unspread.set(id, now + SPREAD_MOVES_AFTER);
  }

  /** Sends moves to all without the wait: one player's, who has come to another relay or room, or everybody's. */
  spreadMoves(player?: string): void {
    for (const id of player === undefined ? this.#unspread.keys() : [player]) {
      if (this.#unspread.has(id)) this.changed(id);
    }
  }

  speaking({ id, roomName, speaking }: Player): void {
    addTo(this.#speaking, roomName, [id, speaking]);
  }

  asked(relay: number, { id, since }: NonNullable<Contents["ask"]>): void {
    this.#answers.set(relay, { id, part: 0, players: this.#registry.changedSince(since) });
  }

  /** Sends what is in no hurry, a little at a time. */
  tick(now: number): void {
    for (const [id, dueAt] of this.#unspread) {
      if (now < dueAt) break;
      this.changed(id);
    }
    for (const [relay, answer] of this.#answers) {
      const entries = answer.players.splice(-ENTRIES_PER_LETTER).map((id) => this.#entryOf(id));
      const last = answer.players.length === 0;
      if (last) this.#answers.delete(relay);
      this.#post.toRelay(relay, { entries, answer: { id: answer.id, part: answer.part++, last } }, now);
    }
  }

  flush(now: number): void {
    inLetters([...this.#news], (news) => {
      for (const [id] of news) this.#registry.touch(id, now);
      this.#post.toAll({ entries: news.map(([id, names]) => this.#entryOf(id, names)) }, now);
    });
    this.#sendMoves(now);
    for (const [room, speaking] of this.#speaking) this.#post.toRoom(room, { speaking }, now);
    this.#news.clear();
    this.#ticketed.clear();
    this.#speaking.clear();
  }

  #sendMoves(now: number): void {
    const byRelay = new Map<number, Entry[]>();
    const byRoom = new Map<string, Entry[]>();
    for (const player of this.#walked) {
      const relay = this.#guests.relayOf(player);
      if (relay) addTo(byRelay, relay, { player, facts: this.#registry.factsOf(player, ["position"]) });
    }
    for (const player of this.#carried) {
      const room = this.#station.board.players.get(player)?.room?.name;
      if (room) addTo(byRoom, room, { player, facts: this.#registry.factsOf(player, ["loudspeakers"]) });
    }
    this.#walked.clear();
    this.#carried.clear();
    for (const [relay, all] of byRelay) inLetters(all, (entries) => this.#post.toRelay(relay, { entries }, now));
    for (const [room, all] of byRoom) inLetters(all, (entries) => this.#post.toRoom(room, { entries }, now));
  }

  #entryOf(player: string, names?: ReadonlySet<SettingName>): Entry {
    const facts = this.#registry.factsOf(player, names);
    const whole = namesIn(facts.settings).length === namesIn(this.#registry.settingsOf(player)).length || undefined;
    // Most entries are only moves, and tickets would treble them.
    if (names && !this.#ticketed.has(player)) return { player, facts, whole };
    const record = this.#station.gateway.ticketRecordOf(player);
    return { player, facts, whole, record, visit: this.visits.get(player) ?? null };
  }
}
