import type { Session, TicketRecord } from "../../link/gateway/types.ts";
import type { EndReason } from "../../wire/chunks.ts";
import type { Player } from "../routing/player.ts";
import type { Router } from "../routing/router.ts";

/** How long a player whose connection broke stays in the room, in milliseconds. */
const GRACE = 10_000;

/** The whole room hears of each change of speaking, so a client gets a burst of 20 and then one every 50 ms. */
const SPEAKING_COST = 50;
const SPEAKING_CREDIT = 20 * SPEAKING_COST;

interface Visit {
  session: Session | undefined;
  /** The client that the session belongs to. */
  holder: string | null | undefined;
  /** Until when the changes of speaking so far have been paid for. */
  paidUntil: number;
}

/** Turns sessions, which come and go with the network, into players who join and leave. Times are in milliseconds. */
export class SessionTracker {
  readonly #router: Router;
  readonly #visits = new Map<string, Visit>();
  /** When each player who is reconnecting counts as gone, soonest first. */
  readonly #deadlines = new Map<string, number>();
  /** The latest word of those who change too often. */
  readonly #deferred = new Map<string, boolean>();
  #latestTicket: TicketRecord | undefined;

  constructor(router: Router) {
    this.#router = router;
  }

  /** Comes just before the session that it admits. */
  ticketUsed(record: TicketRecord): void {
    this.#latestTicket = record;
  }

  opened(session: Session): void {
    const id = session.player;
    const holder = this.#latestTicket?.player === id ? this.#latestTicket.holder : undefined;
    // Another client counts its frames from the start, so the listeners must take it for a new talker.
    if (this.#visits.has(id) && this.#visits.get(id)?.holder !== holder) this.dismiss(id);
    this.#deadlines.delete(id);
    this.#visits.set(id, { session, holder, paidUntil: Number.NEGATIVE_INFINITY });
    const player = this.#router.players.get(id);
    if (player) this.#router.join(player, session);
  }

  /** After a restart, a client may be back before its settings are. Until then it hears nothing and is not heard. */
  enrolled(player: Player): void {
    const session = this.#visits.get(player.id)?.session;
    if (session) this.#router.join(player, session);
  }

  closed(session: Session, reason: EndReason, now: number): void {
    const id = session.player;
    const visit = this.#visits.get(id);
    if (visit?.session !== session) return;
    const player = this.#router.players.get(id);
    if (player && (reason === "lost" || reason === "moved" || reason === "overflow")) {
      visit.session = undefined;
      this.#deferred.delete(id);
      this.#deadlines.set(id, now + GRACE);
      this.#router.setSpeaking(player, false);
      this.#router.join(player, undefined);
    } else {
      this.dismiss(id);
    }
  }

  /** Whether the player's client is connected here, or awaited back. */
  has(id: string): boolean {
    return this.#visits.has(id);
  }

  /** Stops waiting for a client that has turned up at another relay. The player stays in the room. */
  release(id: string): void {
    this.#visits.delete(id);
    this.#deadlines.delete(id);
    this.#deferred.delete(id);
  }

  dismiss(id: string): void {
    this.release(id);
    const player = this.#router.players.get(id);
    if (player) this.#router.leave(player);
  }

  speaking(id: string, speaking: boolean, now: number): void {
    const visit = this.#visits.get(id);
    if (!visit) return;
    const player = this.#router.players.get(id);
    this.#deferred.delete(id);
    if (player?.speaking === speaking) return;
    const paidUntil = Math.max(visit.paidUntil, now) + SPEAKING_COST;
    if (!player || paidUntil > now + SPEAKING_CREDIT) {
      this.#deferred.set(id, speaking);
    } else {
      visit.paidUntil = paidUntil;
      this.#router.setSpeaking(player, speaking);
    }
  }

  tick(now: number): void {
    for (const [id, deadline] of this.#deadlines) {
      if (now < deadline) break;
      this.dismiss(id);
    }
    if (this.#deferred.size > 0) for (const [id, speaking] of [...this.#deferred]) this.speaking(id, speaking, now);
  }
}
