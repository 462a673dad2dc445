import { AIM_PROXIMITY } from "../../wire/control.ts";
import type { Player } from "../routing/player.ts";
import { namesIn, type SettingName, type StoredSettings } from "../settings.ts";
import type { RelayServer } from "../worker/server.ts";
import type { Entry, MessageBody, Messenger, Speaker } from "./messages.ts";
import type { Registry } from "./registry.ts";
import type { RemotePlayers } from "./remote-players.ts";

/** Few enough that writing or reading one message holds up no speech. */
const ENTRIES_PER_MESSAGE = 100;

/** Milliseconds. A move goes at once to the relays that route by it, and this much later to all, in case those die. */
const SPREAD_MOVES_AFTER = 1000;

const MOVES: readonly SettingName[] = ["position", "loudspeakers"];

const bindingsOf = ({ loudspeakers = [] }: StoredSettings): string =>
  JSON.stringify(loudspeakers.map(({ id, range }) => [id, range]));

/** Whether it only shifts what already has a place. */
export function isMove(settings: StoredSettings, before: StoredSettings): boolean {
  const names = namesIn(settings);
  if (names.length === 0 || !names.every((name) => MOVES.includes(name) && settings[name] && before[name]))
    return false;
  return !settings.loudspeakers || bindingsOf(settings) === bindingsOf(before);
}

function addTo<Key, Item>(lists: Map<Key, Item[]>, key: Key, item: Item): void {
  if (!lists.get(key)?.push(item)) lists.set(key, [item]);
}

function inMessages<Item>(items: Item[], send: (items: Item[]) => void): void {
  for (let start = 0; start < items.length; start += ENTRIES_PER_MESSAGE) {
    send(items.slice(start, start + ENTRIES_PER_MESSAGE));
  }
}

/** Gathers what this relay has to tell, and tells each thing to the relays that need it. Times are in milliseconds. */
export class Publisher {
  readonly #server: RelayServer;
  readonly #registry: Registry;
  readonly #remotePlayers: RemotePlayers;
  readonly #messenger: Messenger;
  /** For all relays, with the settings that have changed. */
  readonly #news = new Map<string, Set<SettingName>>();
  readonly #ticketed = new Set<string>();
  /** For the player's own relay. */
  readonly #movedPlayers = new Set<string>();
  /** For the relays of the player's room. */
  readonly #movedLoudspeakers = new Set<string>();
  /** When each player's moves are due to all, soonest first. */
  readonly #unspread = new Map<string, number>();
  readonly #speaking = new Map<string, Speaker[]>();
  readonly #answers = new Map<number, { id: number; part: number; players: string[] }>();

  constructor(server: RelayServer, registry: Registry, remotePlayers: RemotePlayers, messenger: Messenger) {
    this.#server = server;
    this.#registry = registry;
    this.#remotePlayers = remotePlayers;
    this.#messenger = messenger;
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

  moved(id: string, { position, loudspeakers }: StoredSettings, now: number): void {
    if (position) this.#movedPlayers.add(id);
    if (loudspeakers) this.#movedLoudspeakers.add(id);
    if (!this.#unspread.has(id)) this.#unspread.set(id, now + SPREAD_MOVES_AFTER);
  }

  /** Sends moves to all without the wait: one player's, who has come to another relay or room, or everybody's. */
  spreadMoves(player?: string): void {
    for (const id of player === undefined ? this.#unspread.keys() : [player]) {
      if (this.#unspread.has(id)) this.changed(id);
    }
  }

  speaking(talker: Player): void {
    const { id: player, roomName, speaking, aim, position } = talker;
    const aimed = { channels: talker.channelsIn(aim), proximity: (aim & AIM_PROXIMITY) !== 0 };
    addTo(this.#speaking, roomName, { player, speaking, position, ...aimed });
  }

  asked(relay: number, { id, since }: NonNullable<MessageBody["ask"]>): void {
    this.#answers.set(relay, { id, part: 0, players: this.#registry.changedSince(since) });
  }

  /** Sends what is in no hurry, a little at a time. */
  tick(now: number): void {
    for (const [id, dueAt] of this.#unspread) {
      if (now < dueAt) break;
      this.changed(id);
    }
    for (const [relay, answer] of this.#answers) {
      const entries = answer.players.splice(-ENTRIES_PER_MESSAGE).map((id) => this.#entryOf(id));
      const last = answer.players.length === 0;
      if (last) this.#answers.delete(relay);
      this.#messenger.toRelay(relay, { entries, answer: { id: answer.id, part: answer.part++, last } }, now);
    }
  }

  flush(now: number): void {
    inMessages([...this.#news], (news) => {
      for (const [id] of news) this.#registry.touch(id, now);
      this.#messenger.toAll({ entries: news.map(([id, names]) => this.#entryOf(id, names)) }, now);
    });
    this.#sendMoves(now);
    for (const [room, speaking] of this.#speaking) this.#messenger.toRoom(room, { speaking }, now);
    this.#news.clear();
    this.#ticketed.clear();
    this.#speaking.clear();
  }

  #sendMoves(now: number): void {
    const byRelay = new Map<number, Entry[]>();
    const byRoom = new Map<string, Entry[]>();
    for (const player of this.#movedPlayers) {
      const relay = this.#remotePlayers.relayOf(player);
      if (relay) addTo(byRelay, relay, { player, facts: this.#registry.factsOf(player, ["position"]) });
    }
    for (const player of this.#movedLoudspeakers) {
      const { isPresent, roomName } = this.#server.router.players.get(player) ?? {};
      const room = isPresent && roomName;
      if (room) addTo(byRoom, room, { player, facts: this.#registry.factsOf(player, ["loudspeakers"]) });
    }
    this.#movedPlayers.clear();
    this.#movedLoudspeakers.clear();
    for (const [relay, all] of byRelay) inMessages(all, (entries) => this.#messenger.toRelay(relay, { entries }, now));
    for (const [room, all] of byRoom) inMessages(all, (entries) => this.#messenger.toRoom(room, { entries }, now));
  }

  #entryOf(player: string, names?: ReadonlySet<SettingName>): Entry {
    const facts = this.#registry.factsOf(player, names);
    const whole = namesIn(facts.settings).length === namesIn(this.#registry.settingsOf(player)).length || undefined;
    const records = this.#server.moderator.sanctions.recordsOf(player);
    const entry = { player, facts, whole, sanctions: records.length > 0 ? records : undefined };
    // Most entries are only moves, and tickets would treble them.
    if (names && !this.#ticketed.has(player)) return entry;
    const record = this.#server.gateway.records.recordOf(player);
    return { ...entry, record, visit: this.#server.tracker.visits.get(player)?.record ?? null };
  }
}
