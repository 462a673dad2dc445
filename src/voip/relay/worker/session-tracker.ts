import type { RelaySession } from "../../link/gateway/session.ts";
import type { TicketRecord } from "../../link/gateway/tickets.ts";
import type { EndReason } from "../../wire/chunks.ts";
import type { Player } from "../routing/player.ts";
import type { Router } from "../routing/router.ts";

/** How long a player whose connection broke stays in the room, in milliseconds. */
const GRACE = 10_000;

/** Many listeners hear of each change of speaking, so a client gets a burst of 20 and then one every 50 ms. */
const SPEAKING_COST = 50;
const SPEAKING_CREDIT = 20 * SPEAKING_COST;

/** Milliseconds before the game is told of a client that waits, in case its admission is on the way, and between repeats. */
const FIRST_REMINDER = 200;
const NEXT_REMINDER = 2000;

interface Visit {
  session: RelaySession | undefined;
  /** What admitted the client. */
  record: TicketRecord;
  /** Until when the changes of speaking so far have been paid for. */
  paidUntil: number;
}

type OnEvent = (event: "waiting" | "visitChanged", id: string) => void;

/** Turns sessions, which come and go with the network, into players who join and leave. Times are in milliseconds. */
export class SessionTracker {
  readonly #router: Router;
  /** Of the players whose clients are connected here, or awaited back. */
  readonly visits = new Map<string, Visit>();
  /** When each player who is reconnecting counts as gone, soonest first. */
  readonly #deadlines = new Map<string, number>();
  /** When the game is next told of each client that waits to be admitted. */
  readonly #waiting = new Map<string, number>();
  /** The latest state of those who change it too often, or wait. */
  readonly #deferred = new Map<string, { speaking: boolean; aim: number }>();
  readonly #onEvent: OnEvent;

  constructor(router: Router, onEvent: OnEvent) {
    this.#router = router;
    this.#onEvent = onEvent;
  }

  /** After a restart, a client may be back before the game has admitted it. Until then it hears nothing and is not heard. */
  opened(session: RelaySession, now: number): void {
    const { record } = session.admission;
    const id = record.player;
    // Another client counts its frames from the start, so the listeners must take it for a new talker.
    if (this.visits.has(id) && this.visits.get(id)?.record.holder !== record.holder) this.dismiss(id);
    this.#deadlines.delete(id);
    this.visits.set(id, { session, record, paidUntil: Number.NEGATIVE_INFINITY });
    this.#onEvent("visitChanged", id);
    const player = this.#router.players.get(id);
    if (player?.isAdmitted) this.#router.join(player, session);
    else this.#waiting.set(id, now + FIRST_REMINDER);
  }

  admitted(player: Player): void {
    const session = this.visits.get(player.id)?.session;
    this.#waiting.delete(player.id);
    if (session && !player.isPresent) this.#router.join(player, session);
  }

  closed(session: RelaySession, reason: EndReason, now: number): void {
    const id = session.player;
    const visit = this.visits.get(id);
    if (visit?.session !== session) return;
    const player = this.#router.players.get(id);
    if (player?.isPresent && (reason === "lost" || reason === "moved" || reason === "overflow")) {
      visit.session = undefined;
      this.#deferred.delete(id);
      this.#deadlines.set(id, now + GRACE);
      this.#router.setSpeaking(player, false);
      this.#router.join(player, undefined);
    } else {
      this.dismiss(id);
    }
  }

  /** Stops waiting for a client that has turned up at another relay. The player stays in the room. */
  release(id: string): void {
    if (this.visits.delete(id)) this.#onEvent("visitChanged", id);
    this.#deadlines.delete(id);
    this.#waiting.delete(id);
    this.#deferred.delete(id);
  }

  dismiss(id: string): void {
    this.release(id);
    const player = this.#router.players.get(id);
    if (player) this.#router.leave(player);
  }

  speaking(id: string, speaking: boolean, aim: number, now: number): void {
    const visit = this.visits.get(id);
    if (!visit) return;
    const player = this.#router.players.get(id);
    this.#deferred.delete(id);
    if (player?.speaking === speaking && (!speaking || player.aim === aim)) return;
    const paidUntil = Math.max(visit.paidUntil, now) + SPEAKING_COST;
    if (!player?.isPresent || paidUntil > now + SPEAKING_CREDIT) {
      this.#deferred.set(id, { speaking, aim });
    } else {
      visit.paidUntil = paidUntil;
      // A frame's aim is that of the speech in it, where the message's may be newer.
      this.#router.setSpeaking(player, speaking, now < player.quietAt ? player.aim : aim);
    }
  }

  tick(now: number): void {
    for (const [id, deadline] of this.#deadlines) {
      if (now < deadline) break;
      this.dismiss(id);
    }
    for (const [id, dueAt] of this.#waiting) {
      if (now < dueAt) continue;
      this.#waiting.set(id, now + NEXT_REMINDER);
      this.#onEvent("waiting", id);
    }
    for (const [id, { speaking, aim }] of [...this.#deferred]) this.speaking(id, speaking, aim, now);
  }
}
