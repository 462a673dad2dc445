// The geometry that zones, rooms and portals share.
import type { BoxMessage } from "../protocol/space.ts";

/** In metres: how far outside a box rounding may leave a point that is inside. */
export const SKIN = 1e-9;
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

const OFFSET = new Float64Array(4);

/** A box that may be turned. Its numbers are in metres. */
export class Box {
  readonly centre: Float64Array;
  /** The unit vectors right, up and forward. */
  readonly axes: Float64Array;
  /** Half its size along each of its axes. */
  readonly half: Float64Array;
  /** How far from its centre it has any effect, along each of the world's axes. */
  readonly reach: Float64Array;

  /** It has an effect up to `margin` outside it. */
  constructor({ centre, axes, half }: BoxMessage, margin = 0) {
    this.centre = Float64Array.from(centre);
    this.axes = Float64Array.from(axes);
    this.half = Float64Array.from(half);
    this.reach = this.centre.map((_, part) =>
      this.half.reduce((sum, side, axis) => sum + side * Math.abs(axes[3 * axis + part]), margin + 2 * SKIN),
    );
  }

  /** The offset from `points[at..at + 2]` to its nearest point, and then the length of that. It lasts until any box's next call. */
  measure(points: Float64Array, at: number): Float64Array {
    for (let part = 0; part < 3; part++) OFFSET[part] = this.centre[part] - points[at + part];
    towardBox(OFFSET, this.axes, 0, this.half);
    return OFFSET;
  }

  contains(points: Float64Array, at: number): boolean {
    return this.measure(points, at)[3] <= SKIN;
  }

  /** Whether the two reach into each other. */
  isNear({ centre, reach }: Box): boolean {
    for (let part = 0; part < 3; part++) {
      if (Math.abs(centre[part] - this.centre[part]) > reach[part] + this.reach[part]) return false;
    }
    return true;
  }
}

/** Boxes in cubic cells of one size. Cells are hashed, so that space has no bounds. */
class Grid<T extends Box> {
  /** In metres. */
  readonly cellSize: number;
  readonly cells = new Map<number, T[]>();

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

  /** A box is no wider than a cell, so its corners touch all the cells that it does. */
  keysOf({ centre, reach }: Box): Set<number> {
    const corner = (bits: number): Float64Array =>
      centre.map((x, part) => x + ((bits >> part) & 1 ? 1 : -1) * reach[part]);
    return new Set(Array.from({ length: 8 }, (_, bits) => this.keyAt(corner(bits), 0)));
  }
}

/** Boxes, each in the finest grid that fits it. Finding those at a place costs the same however many lie elsewhere. */
export class BoxIndex<T extends Box> {
  /** What `find` found. */
  readonly found: T[] = [];
  #grids: Grid<T>[] = [];

  get isEmpty(): boolean {
    return this.#grids.length === 0;
  }

  add(box: T): void {
    const grid = this.#gridFor(box);
    for (const key of grid.keysOf(box)) {
      if (!grid.cells.get(key)?.push(box)) grid.cells.set(key, [box]);
    }
  }

  remove(box: T): void {
    const grid = this.#gridFor(box);
    for (const key of grid.keysOf(box)) {
      const cell = grid.cells.get(key) as T[];
      cell.splice(cell.indexOf(box), 1);
      if (cell.length === 0) grid.cells.delete(key);
    }
    if (grid.cells.size === 0) this.#grids = this.#grids.filter((other) => other !== grid);
  }

  /** Lists in `found` the boxes that may reach `points[at..at + 2]`, and returns how many they are. */
  find(points: Float64Array, at: number): number {
    let count = 0;
    for (let level = 0; level < this.#grids.length; level++) {
      const grid = this.#grids[level];
      const cell = grid.cells.get(grid.keyAt(points, at));
      for (let i = 0; cell !== undefined && i < cell.length; i++) this.found[count++] = cell[i];
    }
    return count;
  }

  #gridFor({ reach }: Box): Grid<T> {
    const cellSize = 2 ** (1 + Math.floor(Math.log2(Math.max(1, 2 * Math.max(...reach)))));
    const grid = this.#grids.find((other) => other.cellSize === cellSize) ?? new Grid<T>(cellSize);
    if (!this.#grids.includes(grid)) this.#grids.push(grid);
    return grid;
  }
}
