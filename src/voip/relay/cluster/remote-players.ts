import type { TicketRecord } from "../../link/gateway/tickets.ts";
import { tickTime } from "../../link/timing.ts";
import { aimOf } from "../../wire/control.ts";
import type { RelayServer } from "../worker/server.ts";
import type { Speaker } from "./messages.ts";
import type { Speech } from "./speech.ts";

/** A remote player has stopped speaking if their relay has not said otherwise for so many milliseconds. */
const SPEAKING_LASTS = 1500;

interface RemotePlayer {
  relay: number;
  /** Their client. Another counts its frames from the start, and so is a new talker. */
  holder: string | null;
  lastSerial: number;
}

/** The players of other relays. They are present on this one's router, without a client. */
export class RemotePlayers {
  readonly #server: RelayServer;
  readonly #players = new Map<string, RemotePlayer>();
  /** Until when each counts as speaking, by the ticker. */
  readonly #speakers = new Map<string, number>();

  constructor(server: RelayServer) {
    this.#server = server;
  }

  get size(): number {
    return this.#players.size;
  }

  relayOf(id: string): number | undefined {
    return this.#players.get(id)?.relay;
  }

  /** Takes the record that admitted them there, which is the newest. */
  arrived(relay: number, { player: id, holder }: TicketRecord): void {
    if (this.relayOf(id) === relay) return;
    this.#players.set(id, { relay, holder, lastSerial: 0 });
    this.#server.tracker.release(id);
    this.#setSpeaking(id, false);
    this.enter(id);
  }

  /** For a remote player whose admission may have come after they did. */
  enter(id: string): void {
    const player = this.#players.has(id) ? this.#server.router.players.get(id) : undefined;
    if (player?.isAdmitted && !player.isPresent) this.#server.router.join(player, undefined);
  }

  departed(relay: number, id: string): void {
    if (this.relayOf(id) === relay) this.#dismiss(id);
  }

  relayGone(relay: number): void {
    for (const id of this.#players.keys()) this.departed(relay, id);
  }

  /** A kick or another client ends a visit there at once, even if their relay is dead. */
  superseded({ player: id, holder }: TicketRecord): void {
    const remote = this.#players.get(id);
    if (remote && remote.holder !== holder) this.#dismiss(id);
  }

  /** Their client has connected here. They stay in the room, so the others notice nothing. */
  movedHere(id: string): void {
    if (this.#players.delete(id)) this.#setSpeaking(id, false);
  }

  speaking(relay: number, { player: id, speaking, channels, proximity, position }: Speaker): void {
    const talker = this.#server.router.players.get(id);
    if (!talker || this.relayOf(id) !== relay) return;
    talker.position = position;
    this.#setSpeaking(
      id,
      speaking,
      aimOf({ channels: channels.map((name) => talker.channels.slotOf(name)), proximity }),
    );
  }

  /** Routes a frame by this relay's own rules. Says what became of it. */
  hear(speech: Speech): "routed" | "copy" | "stray" {
    const { frame } = speech;
    const remote = this.#players.get(speech.player);
    const talker = this.#server.router.players.get(speech.player);
    if (remote?.relay !== speech.relay || !talker?.isPresent) return "stray";
    if (remote.lastSerial === speech.serial) return "copy";
    // The frames between were for nobody here, and a listener must not take them for lost.
    if (speech.serial !== remote.lastSerial + 1) frame.first = true;
    remote.lastSerial = speech.serial;
    // While a change is on its way the two relays differ, and then the stricter one holds.
    if (speech.room !== talker.roomName || speech.layer !== talker.layer) return "stray";
    if (talker.audible && !speech.audible) return "stray";
    talker.position = speech.position;
    frame.channels = speech.channels?.map((name) => talker.channels.slotOf(name));
    this.#server.routeStage(talker, frame);
    return "routed";
  }

  tick(): void {
    for (const [id, until] of this.#speakers) if (tickTime() >= until) this.#setSpeaking(id, false);
  }

  #setSpeaking(id: string, speaking: boolean, aim?: number): void {
    if (speaking) this.#speakers.set(id, tickTime() + SPEAKING_LASTS);
    else this.#speakers.delete(id);
    const player = this.#server.router.players.get(id);
    if (player) this.#server.router.setSpeaking(player, speaking, aim);
  }

  #dismiss(id: string): void {
    this.#players.delete(id);
    this.#speakers.delete(id);
    this.#server.tracker.dismiss(id);
  }
}
