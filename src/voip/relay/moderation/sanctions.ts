// Mutes and bans. Every relay and every game's handle holds all of them, so whichever survives can tell the others.
import { schema as s } from "../../../platform/addon.ts";
import { StampClock } from "../../link/gateway/tickets.ts";
import { cutDetail } from "../../wire/chunks.ts";
import { shortName } from "../settings.ts";

export const SANCTION_KINDS = ["mute", "ban"] as const;
export type SanctionKind = (typeof SANCTION_KINDS)[number];

/** In seconds since 1970, in the year 5138. A time in milliseconds lies beyond it. */
const LATEST_END = 1e11;
/** In milliseconds since 1970, in the year 2223. Up to there a `StampClock` can still count on. */
const LATEST_STAMP = 8e12;
/** In milliseconds. One that is over is kept this long, so that a relay or game that missed its end cannot bring it back. */
const MEMORY = 30 * 86_400_000;
const CHORES_INTERVAL = 3_600_000;

export const reasonText = s.convert(
  s.custom<string>("a string", (value) => typeof value === "string"),
  cutDetail,
);
const endTime = s.where(s.number(0), "in seconds since 1970, not milliseconds", (time) => time <= LATEST_END);

export const sanctionOptions = s.options({
  /** How long it lasts. With neither this nor `until` it has no end. */
  seconds: s.optional(s.number(0, LATEST_END / 2)),
  /** When it ends, in seconds since 1970. */
  until: s.optional(endTime),
  /** What the player is told, of which the first 400 characters count. */
  reason: s.optional(reasonText),
});

/** For `relay.mute` and `relay.ban`. */
export interface SanctionOptions extends s.Input<typeof sanctionOptions> {}

/** A mute or a ban. */
export interface Sanction {
  readonly player: string;
  readonly kind: SanctionKind;
  /** When it ends, in seconds since 1970, if it does. */
  readonly until?: number | undefined;
  readonly reason?: string | undefined;
}

/** The latest call for one player and kind, as plain JSON. To lift a sanction is to end it at 0. */
export const sanctionRecord = s.options({
  player: shortName,
  kind: s.choice(SANCTION_KINDS),
  until: s.optional(endTime),
  reason: s.optional(reasonText),
  /** In milliseconds since 1970. The later one wins. */
  stamp: s.number(0, LATEST_STAMP),
});
export type SanctionRecord = s.Parsed<typeof sanctionRecord>;

/** In milliseconds since 1970. */
export const endOf = ({ until = Number.POSITIVE_INFINITY }: Sanction): number => 1000 * until;
export const isInForce = (sanction: Sanction): boolean => endOf(sanction) > Date.now();
const isSpent = (record: SanctionRecord): boolean => Math.max(record.stamp, endOf(record)) + MEMORY < Date.now();

/** Of two from the same instant the longer wins, so that all who have heard both choose alike. */
function outranks(a: SanctionRecord, b: SanctionRecord): boolean {
  if (a.stamp !== b.stamp) return a.stamp > b.stamp;
  return endOf(a) !== endOf(b) ? endOf(a) > endOf(b) : (a.reason ?? "") > (b.reason ?? "");
}

/** Tables that have merged the same records agree, whatever the order and however often they heard them. */
export class Sanctions {
  readonly #clock = new StampClock();
  readonly #byKind = { mute: new Map<string, SanctionRecord>(), ban: new Map<string, SanctionRecord>() };
  #choresAt = 0;

  constructor(records: Iterable<SanctionRecord> = []) {
    for (const record of records) this.merge(record);
  }

  /** With those that are over. */
  get records(): SanctionRecord[] {
    return SANCTION_KINDS.flatMap((kind) => [...this.#byKind[kind].values()]);
  }

  recordsOf(player: string): SanctionRecord[] {
    return SANCTION_KINDS.flatMap((kind) => this.#byKind[kind].get(player) ?? []);
  }

  inForce(kind: SanctionKind, player: string): SanctionRecord | undefined {
    const record = this.#byKind[kind].get(player);
    return record && isInForce(record) ? record : undefined;
  }

  /** Keeps a call of the game's, which outranks all that this table has heard of. */
  write(sanction: Sanction): SanctionRecord {
    const record = { ...s.definedOnly(sanction), stamp: this.#clock.next() };
    this.merge(record);
    return record;
  }

  /** Returns whether the record was news. */
  merge(record: SanctionRecord): boolean {
    const table = this.#byKind[record.kind];
    const known = table.get(record.player);
    if (known ? !outranks(record, known) : isSpent(record)) return false;
    this.#clock.witness(record.stamp);
    if (Date.now() >= this.#choresAt) this.#forgetSpent();
    table.set(record.player, record);
    return true;
  }

  #forgetSpent(): void {
    this.#choresAt = Date.now() + CHORES_INTERVAL;
    for (const record of this.records) if (isSpent(record)) this.#byKind[record.kind].delete(record.player);
  }
}
