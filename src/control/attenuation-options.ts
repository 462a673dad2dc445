import { type AttenuationMessage, DISTANCE_CURVES, type Muffling, type RoundedBox } from "../protocol/space.ts";
import {
  checkArray,
  checkChoice,
  checkNumber,
  checkOptions,
  checkVector,
  FARTHEST,
  type Vector,
  wrong,
} from "./check.ts";

/** Pairs of a distance in metres and a value, nearest first. Between them the value is interpolated, and beyond it holds. */
export type DistancePoints = readonly (readonly [distance: number, value: number])[];

/** What a sound comes from. Distance is measured from its surface, and inside it the sound is all round. In metres. A `radius` defaults to 0. */
export type Shape =
  | { type: "sphere"; radius?: number }
  /** Its size to the right, up and forward of the voice's orientation. */
  | { type: "box"; size: Vector }
  /** It lies along the voice's orientation. `length` is without the round ends. */
  | { type: "capsule"; length: number; radius?: number }
  /**
   * A point that is at full volume within the inner angle around the voice's orientation. The angles are whole widths.
   * Beyond the outer one it has `outerVolume`, by default 0.
   */
  | { type: "cone"; innerDegrees: number; outerDegrees: number; outerVolume?: number };

/** What a wall does to a sound behind it. */
export interface MuffleOptions {
  /** In hertz. Default 1,000. */
  lowpass?: number;
  /** Linear. Default 0.5. */
  volume?: number;
}

/** How a positional voice changes with distance. */
export interface AttenuationOptions {
  /** Default `"inverse"`. The other named curves need a `maxDistance`. Points give the volume at each distance. */
  curve?: (typeof DISTANCE_CURVES)[number] | DistancePoints;
  /** Metres within which it has its full volume. Default 1. */
  minDistance?: number;
  /** Metres from which it is silent, and so virtual. Default: no limit. */
  maxDistance?: number;
  /** For the inverse curve. Default 1, which halves the volume at each doubling of distance. */
  rolloff?: number;
  /** Default: a point. */
  shape?: Shape;
  /** Cutoffs in hertz by distance. Default: none. */
  lowpass?: DistancePoints;
  /** Cutoffs in hertz by distance. Default: none. */
  highpass?: DistancePoints;
  /** The volume of a send to `mixer.reverb` by distance. Like every send, it comes after the attenuation. Default: none. */
  reverb?: DistancePoints;
  /** By distance, from 0 for a point to 1 for all round. Default 0. */
  spread?: DistancePoints;
  /** Metres between the two channels of a stereo sound. Default 0, which plays both from one point. */
  stereoWidth?: number;
  /** Scales the Doppler shift. Default 1. */
  doppler?: number;
  /** What full occlusion does, and the seconds that a change takes (default 0.2). With `false` no ray is cast. Default true. */
  occlusion?: (MuffleOptions & { seconds?: number }) | boolean;
}

/** An attenuation's options after they have been checked. */
export interface AttenuationPlan {
  readonly message: AttenuationMessage;
  readonly occlusionSeconds: number;
}

export const ATTENUATION_OPTIONS = [
  ...["curve", "minDistance", "maxDistance", "rolloff", "shape", "lowpass", "highpass", "reverb", "spread"],
  ...["stereoWidth", "doppler", "occlusion"],
];
const SHAPE_OPTIONS = {
  sphere: ["radius"],
  box: ["size"],
  capsule: ["length", "radius"],
  cone: ["innerDegrees", "outerDegrees", "outerVolume"],
};
const ENDLESS = Number.POSITIVE_INFINITY;

function planPoints(
  name: string,
  points: DistancePoints | undefined,
  min: number,
  max: number,
): Float64Array | undefined {
  if (points === undefined) return undefined;
  if (checkArray(name, points).length === 0) throw wrong(name, "at least one pair of a distance and a value", points);
  const pairs = points.map((point, i) => [
    checkNumber(`${name}[${i}]'s distance`, checkArray(`${name}[${i}]`, point)[0], i > 0 ? points[i - 1][0] : 0),
    checkNumber(`${name}[${i}]'s value`, point[1], min, max),
  ]);
  return Float64Array.from(pairs.flat());
}

const planCutoffs = (name: string, points: DistancePoints | undefined): Float64Array | undefined =>
  planPoints(name, points, 1, 1e6)?.map((value, i) => (i % 2 === 0 ? value : Math.log(value)));

export function halfOf(name: string, size: Vector): RoundedBox["half"] {
  const { x, y, z } = checkVector(name, size);
  return [checkNumber(`${name}.x`, x, 0) / 2, checkNumber(`${name}.y`, y, 0) / 2, checkNumber(`${name}.z`, z, 0) / 2];
}

function planShape(name: string, shape: Shape): Pick<AttenuationMessage, "shape" | "cone"> {
  const type = checkChoice(`${name}.type`, shape?.type, ["sphere", "box", "capsule", "cone"] as const);
  checkOptions(name, shape, ["type", ...SHAPE_OPTIONS[type]]);
  const radius = checkNumber(`${name}.radius`, ("radius" in shape ? shape.radius : 0) ?? 0, 0, FARTHEST);
  const length = shape.type === "capsule" ? checkNumber(`${name}.length`, shape.length, 0, FARTHEST) : 0;
  const half = shape.type === "box" ? halfOf(`${name}.size`, shape.size) : ([0, 0, length / 2] as const);
  if (shape.type !== "cone") return { shape: { half, radius }, cone: undefined };
  const inner = checkNumber(`${name}.innerDegrees`, shape.innerDegrees, 0, 360);
  const outer = checkNumber(`${name}.outerDegrees`, shape.outerDegrees, inner, 360);
  const outerVolume = checkNumber(`${name}.outerVolume`, shape.outerVolume ?? 0, 0, 1);
  return {
    shape: { half, radius },
    cone: { inner: (inner * Math.PI) / 360, outer: (outer * Math.PI) / 360, outerVolume },
  };
}

export function planMuffling(name: string, options: MuffleOptions, extras: readonly string[] = []): Muffling {
  const { lowpass = 1000, volume = 0.5 } = checkOptions(name, options, ["lowpass", "volume", ...extras]);
  return { lowpass: checkNumber(`${name}.lowpass`, lowpass, 10), volume: checkNumber(`${name}.volume`, volume, 0, 1) };
}

/** `prefix` goes before each option's name in errors. */
export function planAttenuation(prefix: string, options: AttenuationOptions): AttenuationPlan {
  const {
    curve = "inverse",
    minDistance = 1,
    maxDistance = ENDLESS,
    rolloff = 1,
    shape = { type: "sphere" },
  } = options;
  const { stereoWidth = 0, doppler = 1 } = options;
  const occlusion = options.occlusion === undefined || options.occlusion === true ? {} : options.occlusion;
  const named = Array.isArray(curve) ? undefined : checkChoice(`${prefix}curve`, curve, DISTANCE_CURVES);
  if (named !== undefined && named !== "inverse" && maxDistance === ENDLESS) {
    throw wrong(`${prefix}maxDistance`, `given for the ${named} curve`, options.maxDistance, RangeError);
  }
  const message: AttenuationMessage = {
    curve: named ?? (planPoints(`${prefix}curve`, curve as DistancePoints, 0, 1000) as Float64Array),
    minDistance: checkNumber(
      `${prefix}minDistance`,
      minDistance,
      named === "linear" || named === "natural" ? 0 : Number.MIN_VALUE,
    ),
    maxDistance: checkNumber(`${prefix}maxDistance`, maxDistance, minDistance, ENDLESS),
    rolloff: checkNumber(`${prefix}rolloff`, rolloff, 0, 1000),
    ...planShape(`${prefix}shape`, shape),
    lowpass: planCutoffs(`${prefix}lowpass`, options.lowpass),
    highpass: planCutoffs(`${prefix}highpass`, options.highpass),
    reverb: planPoints(`${prefix}reverb`, options.reverb, 0, 1000),
    spread: planPoints(`${prefix}spread`, options.spread, 0, 1),
    stereoWidth: checkNumber(`${prefix}stereoWidth`, stereoWidth, 0, FARTHEST),
    doppler: checkNumber(`${prefix}doppler`, doppler, 0, 100),
    occlusion: occlusion === false ? undefined : planMuffling(`${prefix}occlusion`, occlusion, ["seconds"]),
  };
  const occlusionSeconds = checkNumber(
    `${prefix}occlusion.seconds`,
    occlusion === false ? 0 : (occlusion.seconds ?? 0.2),
    0,
    60,
  );
  return { message, occlusionSeconds };
}
