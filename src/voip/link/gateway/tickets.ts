import { createSecretKey, type KeyObject } from "node:crypto";
import type { Close } from "../../wire/chunks.ts";
import { CIPHER_NONCE_BYTES, KEY_BYTES, TAG_BYTES } from "../../wire/packets.ts";
import type { Credential } from "../../wire/ticket.ts";
import { derivation } from "../keys.ts";
import { decrypt, encrypt, nodeCrypto } from "../node/crypto.ts";

/** Milliseconds between stamps that the system's clock cannot tell apart. */
const STEP = 2 ** -10;

/**
 * Orders the game's calls, in milliseconds since 1970. A stamp is later than all that the clock has given or seen, so
 * the game's next call wins even at a relay whose system clock is behind.
 */
export class StampClock {
  #latest = 0;

  next(): number {
    this.#latest = Math.max(Date.now(), this.#latest + STEP);
    return this.#latest;
  }

  witness(stamp: number): void {
    this.#latest = Math.max(this.#latest, stamp);
  }
}

/** What a token says. Times are in milliseconds since 1970. */
export interface Claims {
  player: string;
  /** Of the ticket, also in the reconnect secrets that descend from it. It has a fraction. */
  issuedAt: number;
  expiresAt: number;
  /** The client that a reconnect secret was given to. A ticket has "". */
  holder: string;
}

export const HOLDER_LENGTH = 22;
const SALT_BYTES = 16;

/** Each token has a key of its own, used once, so a secret that lives for years never repeats a nonce. */
const ZERO_NONCE = new Uint8Array(CIPHER_NONCE_BYTES);

/** Makes and reads credentials. Any relay with the same secret reads them, with no record of their making. */
export class Tokens {
  readonly #secret: Uint8Array;

  constructor(secret: Uint8Array) {
    this.#secret = secret;
  }

  issue({ player, issuedAt, expiresAt, holder }: Claims): Credential {
    const plain = Buffer.from(JSON.stringify([player, issuedAt, expiresAt, holder]));
    const salt = nodeCrypto.random(SALT_BYTES);
    const { sealingKey, key } = this.#keysOf(salt);
    const token = new Uint8Array(SALT_BYTES + plain.length + TAG_BYTES);
    encrypt(sealingKey, ZERO_NONCE, plain, token);
    token.set(salt);
    return { key, token };
  }

  read(token: Uint8Array): { claims: Claims; key: Uint8Array } | undefined {
    const { sealingKey, key } = this.#keysOf(token.subarray(0, SALT_BYTES));
    const plain = decrypt(sealingKey, ZERO_NONCE, token, SALT_BYTES);
    if (!plain) return undefined;
    const [player, issuedAt, expiresAt, holder] = JSON.parse(Buffer.from(plain).toString());
    return { claims: { player, issuedAt, expiresAt, holder }, key };
  }

  #keysOf(salt: Uint8Array): { sealingKey: KeyObject; key: Uint8Array } {
    const keys = nodeCrypto.derive(derivation("token", salt, this.#secret, 2 * KEY_BYTES));
    return { sealingKey: createSecretKey(keys.subarray(0, KEY_BYTES)), key: keys.subarray(KEY_BYTES) };
  }
}

/** The newest fact about a player's tickets. It is plain JSON, and relays may exchange it in any order. */
export interface TicketRecord {
  player: string;
  /** When the ticket was issued, in milliseconds since 1970. The player's older tickets are void. */
  issuedAt: number;
  /** The client that the ticket admitted, or null if it is revoked. */
  holder: string | null;
  /** Rises with each connection of the holder. */
  attempt: number;
  /** What the game said when it revoked the ticket. */
  detail?: string;
}

export const LONGEST_TICKET_SECONDS = 86_400;

/** Milliseconds. A record outlives every credential that it could refuse, with an hour for clocks that disagree. */
const MEMORY = 1000 * (LONGEST_TICKET_SECONDS + 3600);

interface Entry {
  record: TicketRecord;
  /** Milliseconds since 1970. */
  keepUntil: number;
}

/** Why the newer record leaves no room for the older, or `undefined` if it is not newer. All relays judge alike. */
export function outdates(newer: TicketRecord, older: TicketRecord): Close | undefined {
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

/** The newest record of each player. Only a good ticket, the game or another relay can add one. */
export class TicketRecords {
  readonly clock = new StampClock();
  /** In the order of `keepUntil`. */
  readonly #entries = new Map<string, Entry>();

  /** A time for a ticket or a revocation, later than all that this relay knows of the player. */
  stamp(player: string): number {
    this.clock.witness(this.recordOf(player)?.issuedAt ?? 0);
    return this.clock.next();
  }

  /** Why a client may not connect. "moved" means that this or a later request of its own has been granted already. */
  refusalOf(wanted: TicketRecord): Close | undefined {
    const record = this.#entries.get(wanted.player)?.record;
    if (!record || wanted.issuedAt > record.issuedAt) return undefined;
    if (record.holder === null || record.issuedAt > wanted.issuedAt) return outdates(record, wanted);
    if (record.holder !== wanted.holder) return { reason: "used" };
    return wanted.attempt > record.attempt ? undefined : { reason: "moved" };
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
