// The map's geometry, in metres, seen from above: +X is east and −Z is north.
import type { Vector } from "tutti-audio";

export const MAP = { width: 44, depth: 24 } as const;
/** It runs from north to south. */
export const WALL = { x: -8, north: -8, south: 5 } as const;
export const CAVE = { x: 15, z: 5, radius: 6 } as const;

/** The map's plane is at the height of the ears. */
export const onGround = (x: number, z: number): Vector => ({ x, y: 0, z });

export function crossesWall(from: Vector, to: Vector): boolean {
  if (from.x < WALL.x === to.x < WALL.x) return false;
  const z = from.z + ((to.z - from.z) * (WALL.x - from.x)) / (to.x - from.x);
  return z >= WALL.north && z <= WALL.south;
}
