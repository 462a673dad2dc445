import type { TicketRecord } from "../../link/gateway-types.ts";
import { isSpent, outdates } from "../../link/node/gateway/ledger.ts";
import type { Player } from "../core/player.ts";
import type { PlayerSettings } from "../settings.ts";
import type { Observer, Station } from "../worker/station.ts";
import type { Ears } from "./ears.ts";
import { Guests } from "./guests.ts";
import { Herald, isMove } from "./herald.ts";
import type { Entry, Facts } from "./letters.ts";
import type { Post } from "./post.ts";
import { namesIn, Registry } from "./registry.ts";

/** Keeps a station's players the same as at the other relays: it passes on what happens here, and applies what they tell. */
export class Replica implements Observer {
  readonly registry: Registry;
  readonly guests: Guests;
  readonly herald: Herald;
  readonly #station: Station;
  readonly #ears: Ears;
  /** Has the herald's news sent soon. */
  readonly #wake: () => void;
  /** Set while applying another relay's settings, which are no news to pass on. */
  #applying = false;

  constructor(station: Station, post: Post, ears: Ears, wake: () => void) {
    this.#station = station;
    this.#ears = ears;
    this.#wake = wake;
    this.registry = new Registry(station.gateway.clock);
    this.guests = new Guests(station);
    this.herald = new Herald(station, this.registry, this.guests, post);
  }

  updated(player: Player, settings: PlayerSettings): void {
    if (this.#applying) return;
    const { id } = player;
    const onlyMoves = this.#ears.named.has(id) && isMove(settings, this.registry.settingsOf(id));
    this.registry.write(id, settings);
    this.#ears.named.add(id);
    if (onlyMoves) this.herald.moved(id, settings, performance.now());
    else this.herald.changed(id, namesIn(settings));
    this.#settle(player, onlyMoves);
    this.#wake();
  }

  removed(id: string): void {
    this.registry.remove(id);
    this.herald.changed(id);
    this.#follow(id);
    this.#wake();
  }

  /** A client is about to be admitted here, or the game has kicked the player here. */
  ticketRecord(record: TicketRecord): void {
    const { player: id, holder } = record;
    this.guests.superseded(record);
    if (holder === null) this.herald.visits.delete(id);
    else {
      this.guests.movedHere(id);
      this.herald.visits.set(id, record);
      // As a guest they stood wherever their last frame was said.
      const player = this.#station.board.players.get(id);
      if (player) this.#station.board.update(player, { position: this.registry.settingsOf(id).position ?? null });
    }
    this.#visitChanged(id);
  }

  left({ id }: Player): void {
    // One whom a new client replaces leaves after its ticket was used, and so the visit is checked once that is over.
    if (this.herald.visits.has(id)) queueMicrotask(() => this.checkVisit(id));
  }

  speaking(player: Player): void {
    if (!this.herald.visits.has(player.id)) return;
    this.herald.speaking(player);
    this.#wake();
  }

  /** Ends the visit of a player who is no longer here. */
  checkVisit(id: string): void {
    if (!this.#station.attendance.has(id) && this.herald.visits.delete(id)) this.#visitChanged(id);
  }

  /** Tickets come first, so that a kicked client never gets into a room by the settings beside them. */
  apply(relay: number, { player: id, facts, whole, record, visit }: Entry, isBehind: boolean, now: number): void {
    if (record) this.#applyRecord(record, now);
    if (visit) this.#applyRecord(visit, now);
    // A stranger's move alone would put them in the default room, unmuted. The answer that is due has it too.
    const isPremature = isBehind && !whole && !this.#station.board.players.has(id);
    if (facts && !isPremature) this.#applyFacts(id, facts, now);
    if (visit === null) this.guests.departed(relay, id);
    else if (visit && !outdates(this.#station.gateway.ticketRecordOf(id) ?? visit, visit)) {
      if (this.herald.visits.delete(id)) this.#visitChanged(id);
      this.guests.arrived(relay, visit);
      this.herald.spreadMoves(id);
      this.#wake();
    }
  }

  #applyRecord(record: TicketRecord, now: number): void {
    const { gateway, attendance } = this.#station;
    const { player: id } = record;
    const known = gateway.ticketRecordOf(id);
    // Each relay keeps a record afresh, so those that restart in turn would hand a spent one on for ever.
    if (known ? !outdates(record, known) : isSpent(record)) return;
    gateway.mergeTicketRecord(record);
    this.registry.touch(id, now);
    this.guests.superseded(record);
    const visit = this.herald.visits.get(id);
    if (visit && visit.holder !== record.holder) {
      attendance.dismiss(id);
      this.checkVisit(id);
    }
  }

  #applyFacts(id: string, facts: Facts, now: number): void {
    const { board } = this.#station;
    const before = { ...this.registry.settingsOf(id) };
    const change = this.registry.merge(id, facts);
    if (!change) return;
    const onlyMoves = !change.removed && isMove(change.settings ?? {}, before);
    // Moves are soon overtaken, and would put every player into each answer.
    if (!onlyMoves) this.registry.touch(id, now);
    const known = board.players.get(id);
    if (change.removed && known) board.forget(known);
    if (change.settings) {
      this.#applying = true;
      this.#station.update(id, change.settings);
      this.#applying = false;
      this.#settle(board.enrol(id), onlyMoves);
    } else this.#follow(id);
  }

  #settle(player: Player, onlyMoved: boolean): void {
    if (onlyMoved) this.#ears.moved(player);
    else {
      this.guests.seat(player.id);
      this.#follow(player.id);
      // Their loudspeakers' last moves went only to the relays of the room that they were in.
      this.herald.spreadMoves(player.id);
    }
  }

  #visitChanged(id: string): void {
    this.herald.ticketChanged(id);
    this.#follow(id);
    this.#wake();
  }

  #follow(id: string): void {
    this.#ears.follow(id, this.#station.board.players.get(id), this.herald.visits.has(id));
  }
}
