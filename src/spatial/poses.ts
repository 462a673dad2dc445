import { Pose } from "../protocol/commands.ts";
import { REST_AXES } from "./shapes.ts";

/** Where some things are, how they move and which way they face. */
export class Poses {
  /** Three to a row, in metres. */
  readonly positions: Float64Array;
  /** Three to a row, in metres a second. */
  readonly velocities: Float64Array;
  /** Nine to a row: the unit vectors right, up and forward. */
  readonly axes: Float64Array;

  constructor(rows: number) {
    this.positions = new Float64Array(3 * rows);
    this.velocities = new Float64Array(3 * rows);
    this.axes = new Float64Array(9 * rows);
  }

  reset(row: number): void {
    for (let i = 0; i < 3; i++) this.positions[3 * row + i] = this.velocities[3 * row + i] = 0;
    for (let i = 0; i < 9; i++) this.axes[9 * row + i] = REST_AXES[i];
  }

  /** `part` is a `Pose`. Its numbers come from a command's words. */
  set(row: number, part: number, words: Float64Array, at: number): void {
    const table = part === Pose.Position ? this.positions : part === Pose.Velocity ? this.velocities : this.axes;
    const count = part === Pose.Axes ? 9 : 3;
    for (let i = 0; i < count; i++) table[count * row + i] = words[at + i];
  }
}
