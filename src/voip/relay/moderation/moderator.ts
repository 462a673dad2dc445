import { TuttiError } from "../../../platform/addon.ts";
import type { Router } from "../routing/router.ts";
import { endOf, isInForce, type Sanction, type SanctionRecord, Sanctions } from "./sanctions.ts";

/** What a moderator needs of its relay. */
interface ModeratorHost {
  /** Whether the player has a client, here or at another relay. */
  isVisiting(player: string): boolean;
  kick(player: string, reason: string | undefined): void;
  /** Is called for each record that is news, before it is enforced. */
  onRecord(record: SanctionRecord): void;
}

/** Enforces mutes and bans at one relay. */
export class Moderator {
  readonly sanctions = new Sanctions();
  readonly #router: Router;
  readonly #host: ModeratorHost;
  /** In milliseconds since 1970. No mute ends before it. */
  #nextEnd = Number.POSITIVE_INFINITY;

  constructor(router: Router, host: ModeratorHost) {
    this.#router = router;
    this.#host = host;
  }

  get inForce(): Sanction[] {
    return this.sanctions.records.filter(isInForce).map(({ stamp: _, ...sanction }) => sanction);
  }

  /** From the game, from another relay or from a file. */
  impose(record: SanctionRecord): void {
    if (!this.sanctions.merge(record)) return;
    const { player, kind, until, reason } = record;
    this.#host.onRecord(record);
    if (kind === "mute") {
      this.#router.setServerMute(player, isInForce(record) ? { until, reason } : undefined);
      if (isInForce(record)) this.#nextEnd = Math.min(this.#nextEnd, endOf(record));
    } else if (this.#host.isVisiting(player)) this.kickIfBanned(player);
  }

  /** Returns whether it did. */
  kickIfBanned(player: string): boolean {
    const ban = this.sanctions.inForce("ban", player);
    if (ban) this.#host.kick(player, ban.reason);
    return ban !== undefined;
  }

  refuseIfBanned(player: string): void {
    const ban = this.sanctions.inForce("ban", player);
    if (!ban) return;
    const end = ban.until === undefined ? "" : ` until ${new Date(endOf(ban)).toISOString()}`;
    throw new TuttiError("banned", `${JSON.stringify(player)} is banned${end}`);
  }

  /** A ban that ends needs nothing done. */
  tick(): void {
    if (Date.now() < this.#nextEnd) return;
    this.#nextEnd = Number.POSITIVE_INFINITY;
    for (const player of this.#router.serverMutes.keys()) {
      const mute = this.sanctions.inForce("mute", player);
      if (mute) this.#nextEnd = Math.min(this.#nextEnd, endOf(mute));
      else this.#router.setServerMute(player, undefined);
    }
  }
}
