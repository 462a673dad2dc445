import { execFileSync } from "node:child_process";

/** From Debian's libmysofa1. Measured by Bill Gardner and Keith Martin, MIT Media Laboratory, 1994. */
const KEMAR_PATH = "/usr/share/libmysofa/MIT_KEMAR_normal_pinna.sofa";
export const KEMAR_RATE = 44100;

export interface HeadResponse {
  /** In degrees, anticlockwise from the front. */
  readonly azimuth: number;
  /** In degrees, from -40 to 90. */
  readonly elevation: number;
  /** Right, up and front. */
  readonly direction: Float64Array;
  /** Left and right. */
  readonly ears: readonly Float32Array[];
}

export function directionOf(azimuth: number, elevation: number): Float64Array {
  const [around, up] = [azimuth, elevation].map((degrees) => (degrees * Math.PI) / 180);
  return Float64Array.of(-Math.sin(around) * Math.cos(up), Math.sin(up), Math.cos(around) * Math.cos(up));
}

/** All 710 directions. Needs `mysofa2json`, from libmysofa-utils. */
export function readKemar(): HeadResponse[] {
  const { Dimensions, Variables } = JSON.parse(
    execFileSync("mysofa2json", [KEMAR_PATH], { encoding: "utf8", maxBuffer: 2 ** 26 }),
  );
  const samples = Float32Array.from(Variables["Data.IR"].Values);
  return Array.from({ length: Dimensions.M }, (_, index) => {
    const [azimuth, elevation] = Variables.SourcePosition.Values.slice(3 * index, 3 * index + 2);
    const ears = [2 * index, 2 * index + 1].map((row) => samples.slice(row * Dimensions.N, (row + 1) * Dimensions.N));
    return { azimuth, elevation, direction: directionOf(azimuth, elevation), ears };
  });
}
