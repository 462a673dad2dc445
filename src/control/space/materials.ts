// What rooms are made of, and how large they are.
import type { BoxMessage } from "../../protocol/space.ts";
import { Box } from "../../spatial/boxes.ts";
import { choice, either, type Input, number, optional, options, type Parsed } from "../schema.ts";

/** Typical published coefficients at 125 Hz, 1 kHz and 4 kHz. The treble's includes the air of a room. */
const MATERIALS = {
  furnished: { low: 0.2, mid: 0.25, high: 0.32, transmission: 0.1 },
  stone: { low: 0.03, mid: 0.05, high: 0.08, transmission: 0.03 },
  concrete: { low: 0.02, mid: 0.04, high: 0.06, transmission: 0.03 },
  brick: { low: 0.03, mid: 0.04, high: 0.08, transmission: 0.04 },
  tile: { low: 0.02, mid: 0.03, high: 0.04, transmission: 0.05 },
  plaster: { low: 0.14, mid: 0.05, high: 0.06, transmission: 0.1 },
  wood: { low: 0.15, mid: 0.08, high: 0.1, transmission: 0.15 },
  glass: { low: 0.18, mid: 0.04, high: 0.05, transmission: 0.2 },
  metal: { low: 0.08, mid: 0.04, high: 0.05, transmission: 0.1 },
  earth: { low: 0.15, mid: 0.4, high: 0.6, transmission: 0.01 },
  carpet: { low: 0.08, mid: 0.35, high: 0.65, transmission: 0.1 },
  curtain: { low: 0.14, mid: 0.7, high: 0.72, transmission: 0.7 },
};

const NAMES = Object.keys(MATERIALS) as (keyof typeof MATERIALS)[];
const share = number(0, 1);

export const material = either(
  `one of "${NAMES.join('", "')}", or an object with low, mid and high`,
  choice(NAMES),
  options({
    /** The share of a sound's energy that it absorbs at 125 Hz. */
    low: share,
    /** The same at 1 kHz. */
    mid: share,
    /** The same at 4 kHz. */
    high: share,
    /** The linear volume of the bass that goes through a wall of it. Default 0.1. */
    transmission: optional(share, 0.1),
  }),
);

/** What a surface is made of: a name, or how it absorbs and transmits sound. */
export type Material = Input<typeof material>;
export type Coefficients = (typeof MATERIALS)["stone"];

export const coefficientsOf = (given: Parsed<typeof material>): Coefficients =>
  typeof given === "string" ? MATERIALS[given] : given;

/** Boxes that are joined are measured at so many points along each side. */
const SAMPLES = 12;
/** In metres. Boxes that are this close have no wall between them. */
const TOUCHING = 0.01;

/** The volume of some boxes together, and the area of their outer faces: left, right, floor, ceiling, back and front. */
export function measureBoxes(given: readonly BoxMessage[]): { volume: number; areas: number[] } {
  const boxes = given.map((box) => new Box(box, TOUCHING));
  const point = new Float64Array(3);
  const areas = [0, 0, 0, 0, 0, 0];
  let volume = 0;
  for (const [index, box] of boxes.entries()) {
    const { centre, axes, half } = box;
    const others = boxes.filter((other) => other !== box && other.isNear(box));
    const earlier = others.filter((other) => boxes.indexOf(other) < index);
    const steps = others.length > 0 ? SAMPLES : 1;
    const along = (axis: number, step: number): number => half[axis] * ((2 * (step % steps) + 1) / steps - 1);
    const isIn = (some: Box[], local: number[]): boolean => {
      for (let part = 0; part < 3; part++)
        point[part] = centre[part] + local[0] * axes[part] + local[1] * axes[3 + part] + local[2] * axes[6 + part];
      return some.some((other) => other.contains(point, 0));
    };
    const whole = 8 * half[0] * half[1] * half[2];
    for (let i = 0; i < steps ** 3; i++) {
      if (
        !isIn(
          earlier,
          [0, 1, 2].map((axis) => along(axis, Math.floor(i / steps ** axis))),
        )
      )
        volume += whole / steps ** 3;
    }
    for (let face = 0; face < areas.length; face++) {
      const across = face >> 1;
      for (let i = 0; i < steps ** 2; i++) {
        const at = (depth: number): number[] =>
          [0, 1, 2].map((axis) =>
            axis === across
              ? (face & 1 ? 1 : -1) * (half[axis] + depth)
              : along(axis, axis === (across + 1) % 3 ? i : Math.floor(i / steps)),
          );
        if (!isIn(others, at(TOUCHING)) && !isIn(earlier, at(-TOUCHING)))
          areas[face] += whole / (2 * half[across]) / steps ** 2;
      }
    }
  }
  return { volume, areas };
}
