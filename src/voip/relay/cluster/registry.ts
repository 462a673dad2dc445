import type { StampClock } from "../../link/gateway/tickets.ts";
import { namesIn, type SettingName, type StoredSettings } from "../settings.ts";
import type { StampedSettings } from "./messages.ts";

interface PlayerRecord extends StampedSettings {
  /** When this relay last told or learned something of the player, by `performance.now()`. */
  changedAt: number;
}

/** What another relay's facts have changed here. */
export interface Change {
  /** The player is to be forgotten first. */
  removed: boolean;
  /** `undefined` if the game has not named them since. */
  settings: StoredSettings | undefined;
}

/**
 * Every player's settings, whichever relay the game gave them to. The latest value of each setting wins, so relays that
 * have heard the same agree, whatever the order and however often they heard it.
 */
export class Registry {
  readonly #records = new Map<string, PlayerRecord>();
  readonly #clock: StampClock;

  constructor(clock: StampClock) {
    this.#clock = clock;
  }

  settingsOf(player: string): Readonly<StoredSettings> {
    return this.#records.get(player)?.settings ?? {};
  }

  /** Stamps the settings that the game gave to this relay. */
  write(player: string, settings: StoredSettings, isOfVisit = false): void {
    const record = this.#recordOf(player);
    record.named = this.#clock.next();
    if (isOfVisit) record.visited = record.named;
    Object.assign(record.settings, settings);
    for (const name of namesIn(settings)) record.stamps[name] = record.named;
  }

  /** The names of those of the settings that were given during a visit, or before it. */
  ofVisit(player: string, settings: StoredSettings): SettingName[] {
    const { stamps, visited } = this.#recordOf(player);
    return namesIn(settings).filter((name) => stamps[name] <= visited);
  }

  remove(player: string): void {
    Object.assign(this.#recordOf(player), { settings: {}, stamps: {}, removed: this.#clock.next() });
  }

  /** Gives `undefined` if nothing was new. */
  merge(player: string, facts: StampedSettings): Change | undefined {
    const record = this.#recordOf(player);
    const wasNamed = record.named > record.removed;
    const removed = facts.removed > record.removed;
    this.#clock.witness(Math.max(facts.named, facts.removed));
    record.named = Math.max(record.named, facts.named);
    record.removed = Math.max(record.removed, facts.removed);
    record.visited = Math.max(record.visited, facts.visited);
    if (removed) Object.assign(record, pick(record, namesIn(record.settings)));
    const news = namesIn(facts.settings).filter((name) => outranks(facts, record, name));
    const { settings, stamps } = pick({ ...facts, removed: record.removed }, news);
    Object.assign(record.settings, settings);
    Object.assign(record.stamps, stamps);
    const isNamed = record.named > record.removed;
    if (!removed && isNamed === wasNamed && namesIn(settings).length === 0) return undefined;
    return { removed, settings: !isNamed ? undefined : removed ? { ...record.settings } : settings };
  }

  /** Without `names`, all of them. */
  factsOf(player: string, names?: Iterable<SettingName>): StampedSettings {
    const record = this.#recordOf(player);
    return pick(record, names ?? namesIn(record.settings));
  }

  touch(player: string, now: number): void {
    this.#recordOf(player).changedAt = now;
  }

  /** The most urgent come last. A day's removals can far outnumber the players, whose clients wait for their settings. */
  changedSince(time: number): string[] {
    const gone: string[] = [];
    const players: string[] = [];
    for (const [player, { changedAt, named, removed }] of this.#records) {
      if (changedAt >= time) (named > removed ? players : gone).push(player);
    }
    return gone.concat(players);
  }

  /** A removal is remembered for as long as `matters` says, so that a relay that missed it cannot undo it. */
  forgetRemoved(matters: (player: string) => boolean): void {
    for (const [player, { named, removed }] of this.#records) {
      if (named <= removed && !matters(player)) this.#records.delete(player);
    }
  }

  #recordOf(player: string): PlayerRecord {
    let record = this.#records.get(player);
    if (!record) {
      record = { settings: {}, stamps: {}, named: 0, removed: 0, visited: 0, changedAt: 0 };
      this.#records.set(player, record);
    }
    return record;
  }
}

/** Those of the named settings that were given after the last removal. */
function pick(facts: StampedSettings, names: Iterable<SettingName>): StampedSettings {
  const settings: Record<string, unknown> = {};
  const stamps: StampedSettings["stamps"] = {};
  for (const name of names) {
    if ((facts.stamps[name] ?? 0) <= facts.removed) continue;
    settings[name] = facts.settings[name];
    stamps[name] = facts.stamps[name];
  }
  return { settings, stamps, named: facts.named, removed: facts.removed, visited: facts.visited };
}

/** Of two values from the same instant either may win, so long as all relays choose alike. */
function outranks(theirs: StampedSettings, ours: StampedSettings, name: SettingName): boolean {
  const lead = (theirs.stamps[name] ?? 0) - (ours.stamps[name] ?? 0);
  return lead > 0 || (lead === 0 && JSON.stringify(theirs.settings[name]) > JSON.stringify(ours.settings[name]));
}
