import { cutDetail, type Farewell } from "../../../wire/chunks.ts";
import { MAX_PLAYER_ID_LENGTH } from "../../../wire/limits.ts";
import type { TicketRecord } from "../../gateway-types.ts";
import { StampClock } from "./stamp-clock.ts";
import { HOLDER_LENGTH } from "./tokens.ts";

export const LONGEST_TICKET_SECONDS = 86_400;

/** Milliseconds. A record outlives every credential that it could refuse, with an hour for clocks that disagree. */
const MEMORY = 1000 * (LONGEST_TICKET_SECONDS + 3600);

interface Entry {
  record: TicketRecord;
  /** Milliseconds since 1970. */
  keepUntil: number;
}

/** Why the newer record leaves no room for the older, or `undefined` if it is not newer. All relays judge alike. */
export function outdates(newer: TicketRecord, older: TicketRecord): Farewell | undefined {
  if (newer.issuedAt < older.issuedAt) return undefined;
  const sameTicket = newer.issuedAt === older.issuedAt;
  if (sameTicket && older.holder === null) return undefined;
  if (newer.holder === null) return { reason: "revoked", detail: newer.detail };
  if (!sameTicket) return { reason: "replaced" };
  // Two clients got in with one ticket at two relays. Either may stay, so long as all agree which.
  if (newer.holder !== older.holder) return newer.holder < (older.holder ?? "") ? { reason: "used" } : undefined;
  return newer.attempt > older.attempt ? { reason: "moved" } : undefined;
}

/** Whether it is a revocation that no credential is left for. */
export const isSpent = ({ holder, issuedAt }: TicketRecord): boolean =>
  holder === null && issuedAt + MEMORY < Date.now();

/** Gives a clean copy of a record from elsewhere. */
export function readRecord(value: unknown): TicketRecord | undefined {
  const { player, issuedAt, holder, attempt, detail } = (value ?? {}) as Record<string, unknown>;
  if (typeof player !== "string" || player === "" || player.length > MAX_PLAYER_ID_LENGTH) return undefined;
  if (typeof issuedAt !== "number" || !(issuedAt >= 0 && issuedAt <= Date.now() + MEMORY)) return undefined;
  if (holder !== null && (typeof holder !== "string" || holder.length !== HOLDER_LENGTH)) return undefined;
  if (typeof attempt !== "number" || !Number.isSafeInteger(attempt) || attempt < 0) return undefined;
  if (detail === undefined) return { player, issuedAt, holder, attempt };
  return typeof detail === "string" ? { player, issuedAt, holder, attempt, detail: cutDetail(detail) } : undefined;
}

/** The newest record of each player. Only a good ticket, the game or another relay can add one. */
export class Ledger {
  readonly clock = new StampClock();
  /** In the order of `keepUntil`. */
  readonly #entries = new Map<string, Entry>();

  /** A time for a ticket or a revocation, later than all that this relay knows of the player. */
  stamp(player: string): number {
    this.clock.witness(this.recordOf(player)?.issuedAt ?? 0);
    return this.clock.next();
  }

  /** Why a client may not connect. "moved" means that this or a later request of its own has been granted already. */
  objection(wish: TicketRecord): Farewell | undefined {
    const record = this.#entries.get(wish.player)?.record;
    if (!record || wish.issuedAt > record.issuedAt) return undefined;
    if (record.holder === null || record.issuedAt > wish.issuedAt) return outdates(record, wish);
    if (record.holder !== wish.holder) return { reason: "used" };
    return wish.attempt > record.attempt ? undefined : { reason: "moved" };
  }

  isNewest(record: TicketRecord): boolean {
    return this.#entries.get(record.player)?.record === record;
  }

  /** Returns whether the record was news. */
  merge(record: TicketRecord): boolean {
    const entry = this.#entries.get(record.player);
    if (entry && !outdates(record, entry.record)) return false;
    this.#keep(record);
    return true;
  }

  /** For a player who is given another reconnect secret. */
  prolong(player: string): void {
    const entry = this.#entries.get(player);
    if (entry) this.#keep(entry.record);
  }

  recordOf(player: string): TicketRecord | undefined {
    return this.#entries.get(player)?.record;
  }

  records(): TicketRecord[] {
    return Array.from(this.#entries.values(), ({ record }) => ({ ...record }));
  }

  forgetOld(): void {
    for (const [player, { keepUntil }] of this.#entries) {
      if (keepUntil > Date.now()) return;
      this.#entries.delete(player);
    }
  }

  #keep(record: TicketRecord): void {
    this.#entries.delete(record.player);
    this.#entries.set(record.player, { record, keepUntil: Date.now() + MEMORY });
  }
}
