import { Grid } from "./grid.ts";
import type { Player } from "./player.ts";
import { Presence } from "./presence.ts";

/** The players who are present in one room, with its listeners indexed by place and by channel. */
export class Room {
  readonly name: string;
  readonly members = new Set<Player>();
  /** The members who have a line. */
  readonly listeners = new Set<Player>();
  readonly spectators = new Set<Player>();
  readonly grid: Grid<Player>;
  readonly channels = new Map<string, Set<Player>>();
  readonly presence = new Presence(this);

  constructor(name: string, cellSize: number) {
    this.name = name;
    this.grid = new Grid(cellSize);
  }

  add(player: Player): void {
    this.members.add(player);
    if (player.line) this.listeners.add(player);
    if (player.line && player.spectator) this.spectators.add(player);
    this.indexPlace(player);
    this.indexChannels(player);
  }

  delete(player: Player): void {
    this.members.delete(player);
    this.listeners.delete(player);
    this.spectators.delete(player);
    this.grid.delete(player);
    this.unindexChannels(player);
  }

  indexPlace(player: Player): void {
    if (player.line && player.position) this.grid.set(player, player.position);
    else this.grid.delete(player);
  }

  indexChannels(player: Player): void {
    if (!player.line) return;
    for (const name of player.channels.names) {
      if (name !== null) this.channels.set(name, (this.channels.get(name) ?? new Set<Player>()).add(player));
    }
  }

  unindexChannels(player: Player): void {
    for (const name of player.channels.names) {
      if (name === null) continue;
      const listeners = this.channels.get(name);
      if (listeners?.delete(player) && listeners.size === 0) this.channels.delete(name);
    }
  }
}
