/** Third-order ambisonics, in ACN order with N3D scaling: each harmonic's mean square over the sphere is 1. */
export const CHANNELS = 16;

/** The channels that stay the same when left and right are swapped. */
export const MID_CHANNELS: readonly number[] = [0, 2, 3, 6, 7, 8, 12, 13, 14, 15];
/** The channels that change sign. */
export const SIDE_CHANNELS: readonly number[] = [1, 4, 5, 9, 10, 11];

const ROOT_3 = Math.sqrt(3);
const ROOT_5 = Math.sqrt(5);
const ROOT_7 = Math.sqrt(7);
const ROOT_15 = Math.sqrt(15);
const ROOT_105 = Math.sqrt(105);
const ROOT_21_8THS = Math.sqrt(21 / 8);
const ROOT_35_8THS = Math.sqrt(35 / 8);

/**
 * Writes the real spherical harmonics of a direction given as right, up and front. Each polynomial is homogeneous, so
 * order `n` fades as the direction's length to the power `n`, which widens a point smoothly until it is all round.
 */
export function writeHarmonics(direction: Float64Array, gains: Float64Array): void {
  // Ambisonics has x to the front, y to the left and z up.
  const x = direction[2];
  const y = -direction[0];
  const z = direction[1];
  const xx = x * x;
  const yy = y * y;
  const zz = z * z;
  const level = xx + yy;
  gains[0] = 1;
  gains[1] = ROOT_3 * y;
  gains[2] = ROOT_3 * z;
  gains[3] = ROOT_3 * x;
  gains[4] = ROOT_15 * x * y;
  gains[5] = ROOT_15 * y * z;
  gains[6] = ROOT_5 * (zz - 0.5 * level);
  gains[7] = ROOT_15 * x * z;
  gains[8] = ROOT_15 * 0.5 * (xx - yy);
  gains[9] = ROOT_35_8THS * y * (3 * xx - yy);
  gains[10] = ROOT_105 * x * y * z;
  gains[11] = ROOT_21_8THS * y * (4 * zz - level);
  gains[12] = ROOT_7 * z * (zz - 1.5 * level);
  gains[13] = ROOT_21_8THS * x * (4 * zz - level);
  gains[14] = ROOT_105 * 0.5 * z * (xx - yy);
  gains[15] = ROOT_35_8THS * x * (xx - 3 * yy);
}
