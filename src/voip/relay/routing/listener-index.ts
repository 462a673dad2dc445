import type { Vector } from "../../../platform/addon.ts";
import type { Audibility } from "./audibility.ts";
import type { Player } from "./player.ts";

/** Two cells may share a key, which only adds candidates. */
const keyOf = (x: number, y: number, z: number): number =>
  (Math.imul(x, 0x1e35a7bd) + Math.imul(y, 0x2545f491) + Math.imul(z, 0x3c6ef35f)) >> 1;

/** A spatial hash of cubic cells. Only those that hold something take memory. */
class Grid<Item> {
  readonly #cellSize: number;
  readonly #cells = new Map<number, Item[]>();
  readonly #keys = new Map<Item, number>();

  /** In metres. A search is cheapest when its radius is about one cell. */
  constructor(cellSize: number) {
    this.#cellSize = cellSize;
  }

  set(item: Item, { x, y, z }: Vector): void {
    const key = keyOf(this.#cellOf(x), this.#cellOf(y), this.#cellOf(z));
    if (key === this.#keys.get(item)) return;
    this.delete(item);
    this.#keys.set(item, key);
    const cell = this.#cells.get(key);
    if (cell) cell.push(item);
    else this.#cells.set(key, [item]);
  }

  delete(item: Item): void {
    const key = this.#keys.get(item);
    if (key === undefined) return;
    this.#keys.delete(item);
    const cell = this.#cells.get(key) as Item[];
    if (cell.length === 1) this.#cells.delete(key);
    else cell.splice(cell.indexOf(item), 1);
  }

  /** Visits everything within the radius, and some things beyond it. It may visit one twice. */
  search({ x, y, z }: Vector, radius: number, visit: (item: Item) => void): void {
    const [left, right] = [this.#cellOf(x - radius), this.#cellOf(x + radius)];
    const [bottom, top] = [this.#cellOf(y - radius), this.#cellOf(y + radius)];
    const [far, near] = [this.#cellOf(z - radius), this.#cellOf(z + radius)];
    if ((right - left + 1) * (top - bottom + 1) * (near - far + 1) > this.#keys.size) {
      for (const item of this.#keys.keys()) visit(item);
      return;
    }
    for (let i = left; i <= right; i++) {
      for (let j = bottom; j <= top; j++) {
        for (let k = far; k <= near; k++) {
          const cell = this.#cells.get(keyOf(i, j, k));
          if (cell) for (const item of cell) visit(item);
        }
      }
    }
  }

  #cellOf(metres: number): number {
    return Math.floor(metres / this.#cellSize);
  }
}

/** The players of one room whose clients are connected here, by place and by channel. */
export class ListenerIndex {
  readonly all = new Set<Player>();
  readonly grid: Grid<Player>;
  readonly #spectators = new Set<Player>();
  readonly #channels = new Map<string, Set<Player>>();

  constructor(cellSize: number) {
    this.grid = new Grid(cellSize);
  }

  /** Visits all whom the talker's aim may reach, and some more. It may visit one twice. */
  search(talker: Player, { aimedChannels, proximity }: Audibility, visit: (listener: Player) => void): void {
    this.#spectators.forEach(visit);
    for (const name of aimedChannels) this.#channels.get(name)?.forEach(visit);
    if (!proximity) return;
    if (talker.position && talker.range > 0) this.grid.search(talker.position, talker.range, visit);
    for (const { position, range } of talker.loudspeakers) this.grid.search(position, range, visit);
  }

  add(player: Player): void {
    if (player.client) this.all.add(player);
    if (player.client && player.spectator) this.#spectators.add(player);
    this.indexPlace(player);
    this.indexChannels(player);
  }

  delete(player: Player): void {
    this.all.delete(player);
    this.#spectators.delete(player);
    this.grid.delete(player);
    this.unindexChannels(player);
  }

  indexPlace(player: Player): void {
    if (player.client && player.position) this.grid.set(player, player.position);
    else this.grid.delete(player);
  }

  indexChannels(player: Player): void {
    if (!player.client) return;
    for (const name of player.channels.names) {
      if (name !== null) this.#channels.set(name, (this.#channels.get(name) ?? new Set<Player>()).add(player));
    }
  }

  unindexChannels(player: Player): void {
    for (const name of player.channels.names) {
      if (name === null) continue;
      const listeners = this.#channels.get(name);
      if (listeners?.delete(player) && listeners.size === 0) this.#channels.delete(name);
    }
  }
}
