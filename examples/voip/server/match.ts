import type { Relay } from "tutti-audio/voip/relay";
import { onField, type Player, positionOf, type Spot, type Team, VOICE_RANGE } from "../world.ts";

/** Who is playing, and where. This is all that a game has to tell the relay. */
export class Match {
  readonly players = new Map<string, Player>();
  readonly #relay: Relay;
  #joined = 0;

  constructor(relay: Relay) {
    this.#relay = relay;
  }

  async add(name: string, team: Team, spot: Spot): Promise<{ player: Player; ticket: string }> {
    const player = { id: `player-${++this.#joined}`, name, team, ...onField(spot) };
    this.players.set(player.id, player);
    const settings = { channels: [team], position: positionOf(player), range: VOICE_RANGE };
    return { player, ticket: await this.#relay.admit(player.id, settings) };
  }

  move(player: Player, spot: Spot): void {
    Object.assign(player, onField(spot));
    this.#relay.update(player.id, { position: positionOf(player) });
  }

  remove(player: Player): void {
    this.players.delete(player.id);
    this.#relay.remove(player.id);
  }
}
