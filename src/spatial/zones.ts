import { MAX_MODULATORS } from "../protocol/limits.ts";
import type { ZoneMessage } from "../protocol/space.ts";
import { Spatial } from "./attenuation.ts";

/** In metres: how far outside a zone rounding may leave a point that is inside. */
const SKIN = 1e-9;
/** The unit vectors right, up and forward of something that faces −Z with +Y up. */
export const REST_AXES = [1, 0, 0, 0, 1, 0, 0, 0, -1];

/**
 * Turns `offset[0..2]`, from a point to the centre of a box, into the offset to the box's nearest point, and puts that
 * length in `offset[3]`. The box's axes begin at `axes[at]`, and `half` holds half its size along each.
 */
export function towardBox(offset: Float64Array, axes: Float64Array, at: number, half: Float64Array): void {
  for (let axis = 0, i = at; axis < 3; axis++, i += 3) {
    if (half[axis] === 0) continue;
    const along = offset[0] * axes[i] + offset[1] * axes[i + 1] + offset[2] * axes[i + 2];
    const within = Math.max(-half[axis], Math.min(half[axis], along));
    for (let part = 0; part < 3; part++) offset[part] -= within * axes[i + part];
  }
  offset[3] = Math.sqrt(offset[0] * offset[0] + offset[1] * offset[1] + offset[2] * offset[2]);
}

/** A region of space, such as a cave. */
export class Zone {
  /** That of its modulator. */
  readonly id: number;
  readonly centre: Float64Array;
  /** In metres from its centre, along each of the world's axes: beyond this its weight is 0. */
  readonly reach: readonly number[];
  readonly lowpassDepth: number;
  readonly volume: number;
  /** What `weigh` found: 1 inside, falling to 0 over the blend. */
  readonly weight = new Float64Array(1);
  readonly #axes: Float64Array;
  readonly #half: Float64Array;
  readonly #offset = new Float64Array(4);
  readonly #radius: number;
  readonly #blend: number;

  constructor(id: number, sampleRate: number, { centre, axes, shape, blend, muffle }: ZoneMessage) {
    const { half, radius } = shape;
    this.id = id;
    this.centre = Float64Array.from(centre);
    this.reach = centre.map((_, part) =>
      half.reduce((sum, side, axis) => sum + side * Math.abs(axes[3 * axis + part]), radius + blend + 2 * SKIN),
    );
    this.#axes = Float64Array.from(axes);
    this.#half = Float64Array.from(half);
    this.#radius = radius;
    this.#blend = blend;
    this.lowpassDepth = muffle ? Math.max(0, Math.log(sampleRate / 2 / muffle.lowpass)) : 0;
    this.volume = muffle?.volume ?? 1;
  }

  /** Sets `weight` for where a pose is. */
  weigh(positions: Float64Array, pose: number): void {
    const offset = this.#offset;
    for (let part = 0; part < 3; part++) offset[part] = this.centre[part] - positions[3 * pose + part];
    towardBox(offset, this.#axes, 0, this.#half);
    const outside = offset[3] - this.#radius;
    this.weight[0] = outside <= SKIN ? 1 : outside < this.#blend ? 1 - outside / this.#blend : 0;
  }
}

/** The zones in cubic cells of one size. Cells are hashed, so that space has no bounds. */
class Grid {
  /** In metres. */
  readonly cellSize: number;
  readonly cells = new Map<number, Zone[]>();

  constructor(cellSize: number) {
    this.cellSize = cellSize;
  }

  /** That of the cell around `points[at..at + 2]`. It has 30 bits, so that it is not boxed. */
  keyAt(points: Float64Array, at: number): number {
    let key = 0;
    for (let part = 0; part < 3; part++) {
      key = Math.imul(key ^ (key >>> 15) ^ Math.floor(points[at + part] / this.cellSize), 0x2c1b3c6d) + 1;
    }
    return key >>> 2;
  }

  /** A zone is no wider than a cell, so its corners touch all the cells that it does. */
  keysOf({ centre, reach }: Zone): Set<number> {
    const corner = (bits: number): Float64Array =>
      centre.map((x, part) => x + ((bits >> part) & 1 ? 1 : -1) * reach[part]);
    return new Set(Array.from({ length: 8 }, (_, bits) => this.keyAt(corner(bits), 0)));
  }
}

/** All zones, each in the finest grid that fits it. Finding those at a place costs the same however many lie elsewhere. */
export class Zones {
  /** What `find` found. */
  readonly found: (Zone | undefined)[] = Array.from({ length: MAX_MODULATORS });
  #grids: Grid[] = [];

  add(zone: Zone): void {
    const grid = this.#gridFor(zone);
    for (const key of grid.keysOf(zone)) {
      if (!grid.cells.get(key)?.push(zone)) grid.cells.set(key, [zone]);
    }
  }

  remove(zone: Zone): void {
    const grid = this.#gridFor(zone);
    for (const key of grid.keysOf(zone)) {
      const cell = grid.cells.get(key) as Zone[];
      cell.splice(cell.indexOf(zone), 1);
      if (cell.length === 0) grid.cells.delete(key);
    }
    if (grid.cells.size === 0) this.#grids = this.#grids.filter((other) => other !== grid);
  }

  /** Lists in `found` the zones that have any weight at a pose, and returns how many they are. */
  find(positions: Float64Array, pose: number): number {
    let count = 0;
    for (let level = 0; level < this.#grids.length; level++) {
      const grid = this.#grids[level];
      const cell = grid.cells.get(grid.keyAt(positions, 3 * pose));
      for (let i = 0; cell !== undefined && i < cell.length; i++) {
        cell[i].weigh(positions, pose);
        if (cell[i].weight[0] > 0) this.found[count++] = cell[i];
      }
    }
    return count;
  }

  /** Muffles the spatial values as far as each zone's boundary lies between two poses. */
  muffle(spatial: Float64Array, positions: Float64Array, listener: number, voice: number): void {
    if (this.#grids.length === 0) return;
    for (let side = 0; side < 2; side++) {
      const count = this.find(positions, side === 0 ? listener : voice);
      for (let i = 0; i < count; i++) {
        const zone = this.found[i] as Zone;
        const here = zone.weight[0];
        zone.weigh(positions, side === 0 ? voice : listener);
        // A zone that holds both is found twice, and counts from the side that is further in.
        const between = Math.max(0, here - zone.weight[0]);
        spatial[Spatial.Gain] *= 1 + (zone.volume - 1) * between;
        spatial[Spatial.LowpassDepth] = Math.max(spatial[Spatial.LowpassDepth], zone.lowpassDepth * between);
      }
    }
  }

  #gridFor({ reach }: Zone): Grid {
    const cellSize = 2 ** (1 + Math.floor(Math.log2(Math.max(1, 2 * Math.max(...reach)))));
    const grid = this.#grids.find((other) => other.cellSize === cellSize) ?? new Grid(cellSize);
    if (!this.#grids.includes(grid)) this.#grids.push(grid);
    return grid;
  }
}
