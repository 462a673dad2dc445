import { isSpent, outdates, type TicketRecord } from "../../link/gateway/tickets.ts";
import type { SanctionRecord } from "../moderation/sanctions.ts";
import type { Player } from "../routing/player.ts";
import { namesIn, type StoredSettings } from "../settings.ts";
import type { Observer, RelayServer } from "../worker/server.ts";
import type { Entry, Messenger, StampedSettings } from "./messages.ts";
import { isMove, Publisher } from "./publisher.ts";
import { Registry } from "./registry.ts";
import { RemotePlayers } from "./remote-players.ts";
import type { Subscriptions } from "./subscriptions.ts";

/** Keeps a relay's players the same as at the other relays: it passes on what happens here, and applies what they tell. */
export class Replica implements Observer {
  readonly registry: Registry;
  readonly remotePlayers: RemotePlayers;
  readonly publisher: Publisher;
  readonly #server: RelayServer;
  readonly #subscriptions: Subscriptions;
  /** Has the publisher's news sent soon. */
  readonly #wake: () => void;
  /** Set while applying another relay's settings or sanctions, which are no news to pass on. */
  #applying = false;

  constructor(server: RelayServer, messenger: Messenger, subscriptions: Subscriptions, wake: () => void) {
    this.#server = server;
    this.#subscriptions = subscriptions;
    this.#wake = wake;
    this.registry = new Registry(server.gateway.records.clock);
    this.remotePlayers = new RemotePlayers(server);
    this.publisher = new Publisher(server, this.registry, this.remotePlayers, messenger);
    for (const { player } of server.moderator.sanctions.records) this.registry.touch(player, performance.now());
  }

  updated(player: Player, settings: StoredSettings, isOfVisit: boolean): void {
    if (this.#applying) return;
    const { id } = player;
    const onlyMoves = this.#subscriptions.named.has(id) && isMove(settings, this.registry.settingsOf(id));
    this.registry.write(id, settings, isOfVisit);
    this.#subscriptions.named.add(id);
    if (onlyMoves) this.publisher.moved(id, settings, performance.now());
    else this.publisher.changed(id, namesIn(settings));
    this.#settle(player, onlyMoves);
    this.#wake();
  }

  removed(id: string): void {
    this.registry.remove(id);
    this.publisher.changed(id);
    this.#follow(id);
    this.#wake();
  }

  sanctioned({ player }: SanctionRecord): void {
    this.registry.touch(player, performance.now());
    if (this.#applying) return;
    this.publisher.changed(player);
    this.#wake();
  }

  /** A client is about to be admitted here, or the game has kicked the player here. */
  ticketRecord(record: TicketRecord): void {
    const { player: id, holder } = record;
    this.remotePlayers.superseded(record);
    if (holder !== null) {
      this.remotePlayers.movedHere(id);
      // As a remote player they stood wherever their last frame was said.
      const player = this.#server.router.players.get(id);
      if (player) this.#server.router.update(player, { position: this.registry.settingsOf(id).position ?? null });
    }
    this.visitChanged(id);
  }

  changed(event: string, player: Player): void {
    if ((event !== "speaking" && event !== "aimed") || !this.#server.tracker.visits.has(player.id)) return;
    this.publisher.speaking(player);
    this.#wake();
  }

  visitChanged(id: string): void {
    this.publisher.ticketChanged(id);
    this.#follow(id);
    this.#wake();
  }

  /** Tickets and sanctions come first, so that a kicked or muted client never gets into a room by the settings beside them. */
  apply(relay: number, entry: Entry, isBehind: boolean, now: number): void {
    const { player: id, facts, whole, record, visit, sanctions = [] } = entry;
    const { moderator } = this.#server;
    if (record) this.#applyRecord(record, now);
    if (visit) this.#applyRecord(visit, now);
    this.#applying = true;
    for (const sanction of sanctions) moderator.impose(sanction);
    this.#applying = false;
    // An admission alone would let them in without an earlier mute. The answer that is due has it too.
    const isPremature = isBehind && !whole && !this.#server.router.players.get(id)?.isAdmitted;
    if (facts && !isPremature) this.#applyFacts(id, facts, now);
    if (visit === null) this.remotePlayers.departed(relay, id);
    else if (visit && !outdates(this.#server.gateway.records.recordOf(id) ?? visit, visit)) {
      if (moderator.kickIfBanned(id)) return;
      this.remotePlayers.arrived(relay, visit);
      this.publisher.spreadMoves(id);
      this.#wake();
    }
  }

  #applyRecord(record: TicketRecord, now: number): void {
    const { gateway, tracker } = this.#server;
    const { player: id } = record;
    const known = gateway.records.recordOf(id);
    // Each relay keeps a record afresh, so those that restart in turn would hand a spent one on for ever.
    if (known ? !outdates(record, known) : isSpent(record)) return;
    gateway.enforce(record);
    this.registry.touch(id, now);
    this.remotePlayers.superseded(record);
    if (record.holder === null) this.#server.endVisit(id);
    const visit = tracker.visits.get(id);
    if (visit && visit.record.holder !== record.holder) tracker.dismiss(id);
  }

  #applyFacts(id: string, facts: StampedSettings, now: number): void {
    const { router } = this.#server;
    const before = { ...this.registry.settingsOf(id) };
    const change = this.registry.merge(id, facts);
    if (!change) return;
    const onlyMoves = !change.removed && isMove(change.settings ?? {}, before);
    // Moves are soon overtaken, and would put every player into each answer.
    if (!onlyMoves) this.registry.touch(id, now);
    const known = router.players.get(id);
    if (change.removed && known) router.forget(known);
    if (change.settings) {
      this.#applying = true;
      this.#server.update(id, change.settings, this.registry.ofVisit(id, change.settings));
      this.#applying = false;
      this.#settle(router.ensure(id), onlyMoves);
    } else this.#follow(id);
  }

  #settle(player: Player, onlyMoved: boolean): void {
    if (onlyMoved) this.#subscriptions.moved(player);
    else {
      this.remotePlayers.enter(player.id);
      this.#follow(player.id);
      // Their loudspeakers' last moves went only to the relays of the room that they were in.
      this.publisher.spreadMoves(player.id);
    }
  }

  #follow(id: string): void {
    this.#subscriptions.follow(id, this.#server.router.players.get(id), this.#server.tracker.visits.has(id));
  }
}
