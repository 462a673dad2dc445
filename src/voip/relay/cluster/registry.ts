import type { StampClock } from "../../link/node/gateway/stamp-clock.ts";
import type { PlayerSettings } from "../settings.ts";
import type { Facts, SettingName } from "./letters.ts";

interface Card extends Facts {
  /** When this relay last told or learned something of the player, by `performance.now()`. */
  changedAt: number;
}

/** What another relay's facts have changed here. */
export interface Change {
  /** The player is to be forgotten first. */
  removed: boolean;
  /** `undefined` if the game has not named them since. */
  settings: PlayerSettings | undefined;
}

export const namesIn = (settings: PlayerSettings): SettingName[] => Object.keys(settings) as SettingName[];

/**
 * Every player's settings, whichever relay the game gave them to. The latest word on each setting wins, so relays that
 * have heard the same agree, whatever the order and however often they heard it.
 */
export class Registry {
  readonly #cards = new Map<string, Card>();
  readonly #clock: StampClock;

  constructor(clock: StampClock) {
    this.#clock = clock;
  }

  settingsOf(player: string): Readonly<PlayerSettings> {
    return this.#cards.get(player)?.settings ?? {};
  }

  /** The game's word at this relay. */
  write(player: string, settings: PlayerSettings): void {
    const card = this.#cardOf(player);
    card.named = this.#clock.next();
    Object.assign(card.settings, settings);
    for (const name of namesIn(settings)) card.stamps[name] = card.named;
  }

  remove(player: string): void {
    Object.assign(this.#cardOf(player), { settings: {}, stamps: {}, removed: this.#clock.next() });
  }

  /** Gives `undefined` if nothing was news. */
  merge(player: string, facts: Facts): Change | undefined {
    const card = this.#cardOf(player);
    const wasNamed = card.named > card.removed;
    const removed = facts.removed > card.removed;
    this.#clock.witness(Math.max(facts.named, facts.removed));
    card.named = Math.max(card.named, facts.named);
    card.removed = Math.max(card.removed, facts.removed);
    if (removed) Object.assign(card, pick(card, namesIn(card.settings)));
    const news = namesIn(facts.settings).filter((name) => outranks(facts, card, name));
    const { settings, stamps } = pick({ ...facts, removed: card.removed }, news);
    Object.assign(card.settings, settings);
    Object.assign(card.stamps, stamps);
    const isNamed = card.named > card.removed;
    if (!removed && isNamed === wasNamed && namesIn(settings).length === 0) return undefined;
    return { removed, settings: !isNamed ? undefined : removed ? { ...card.settings } : settings };
  }

  /** Without `names`, all of them. */
  factsOf(player: string, names?: Iterable<SettingName>): Facts {
    const card = this.#cardOf(player);
    return pick(card, names ?? namesIn(card.settings));
  }

  touch(player: string, now: number): void {
    this.#cardOf(player).changedAt = now;
  }

  /** The most urgent come last. A day's removals can far outnumber the players, whose clients wait for their settings. */
  changedSince(time: number): string[] {
    const gone: string[] = [];
    const players: string[] = [];
    for (const [player, { changedAt, named, removed }] of this.#cards) {
      if (changedAt >= time) (named > removed ? players : gone).push(player);
    }
    return gone.concat(players);
  }

  /** A removal is remembered for as long as `matters` says, so that a relay that missed it cannot undo it. */
  forgetRemoved(matters: (player: string) => boolean): void {
    for (const [player, { named, removed }] of this.#cards) {
      if (named <= removed && !matters(player)) this.#cards.delete(player);
    }
  }

  #cardOf(player: string): Card {
    let card = this.#cards.get(player);
    if (!card) {
      card = { settings: {}, stamps: {}, named: 0, removed: 0, changedAt: 0 };
      this.#cards.set(player, card);
    }
    return card;
  }
}

/** Those of the named settings that were given after the last removal. */
function pick(facts: Facts, names: Iterable<SettingName>): Facts {
  const settings: Record<string, unknown> = {};
  const stamps: Facts["stamps"] = {};
  for (const name of names) {
    if ((facts.stamps[name] ?? 0) <= facts.removed) continue;
    settings[name] = facts.settings[name];
    stamps[name] = facts.stamps[name];
  }
  return { settings, stamps, named: facts.named, removed: facts.removed };
}

/** Of two words from the same instant either may win, so long as all relays choose alike. */
function outranks(theirs: Facts, ours: Facts, name: SettingName): boolean {
  const lead = (theirs.stamps[name] ?? 0) - (ours.stamps[name] ?? 0);
  return lead > 0 || (lead === 0 && JSON.stringify(theirs.settings[name]) > JSON.stringify(ours.settings[name]));
}
