import { Pose } from "../protocol/commands.ts";
import { isVector, type Vector } from "./check.ts";
import type { Link } from "./link.ts";

export const UP: Vector = { x: 0, y: 1, z: 0 };

const cross = (a: number[], b: number[]): number[] =>
  [0, 1, 2].map((i) => a[(i + 1) % 3] * b[(i + 2) % 3] - a[(i + 2) % 3] * b[(i + 1) % 3]);

function unit(vector: number[]): number[] {
  const length = Math.hypot(...vector);
  return vector.map((part) => part / length);
}

/** The unit vectors right, up and forward, or `undefined` if the two given span no plane. */
function axesOf(forward: Vector, up: Vector): number[] | undefined {
  const ahead = unit([forward.x, forward.y, forward.z]);
  const right = unit(cross(ahead, [up.x, up.y, up.z]));
  return right.every(Number.isFinite) ? [...right, ...cross(right, ahead), ...ahead] : undefined;
}

/** Like `axesOf`, for a thing that may point straight up or down and whose roll hardly matters. */
export function axesAlong(forward: Vector, up: Vector = UP): number[] | undefined {
  return axesOf(forward, up) ?? axesOf(forward, { x: 0, y: 0, z: 1 }) ?? axesOf(forward, UP);
}

/** Sends where voices or listeners are. A position that has not left yet is overwritten by the next. */
export class PoseSender {
  readonly #link: Link;
  readonly #command: number;
  readonly #owner: "voice" | "listener";
  /** By id: the batch that holds its last position, and where. In one array, so that moving a crowd stays in the cache. */
  readonly #pending: Int32Array;

  constructor(link: Link, command: number, owner: "voice" | "listener", ids: number) {
    this.#link = link;
    this.#command = command;
    this.#owner = owner;
    this.#pending = new Int32Array(2 * ids);
  }

  /** An id has a new owner. */
  begin(id: number): void {
    this.#pending[2 * id] = -1;
  }

  position(id: number, position: Vector): void {
    if (!isVector(position)) {
      this.#link.ignoreBadValue(`${this.#owner}.setPosition`);
      return;
    }
    const { commands } = this.#link;
    const pending = this.#pending;
    if (pending[2 * id] !== commands.serial) {
      pending[2 * id + 1] = this.#link.reserve(this.#command, 5);
      pending[2 * id] = commands.serial;
    }
    const { words } = commands;
    const at = pending[2 * id + 1];
    words[at] = id;
    words[at + 1] = Pose.Position;
    words[at + 2] = position.x;
    words[at + 3] = position.y;
    words[at + 4] = position.z;
  }

  velocity(id: number, velocity: Vector): void {
    if (isVector(velocity)) this.#link.send(this.#command, id, Pose.Velocity, velocity.x, velocity.y, velocity.z);
    else this.#link.ignoreBadValue(`${this.#owner}.setVelocity`);
  }

  orientation(id: number, forward: Vector, up: Vector): void {
    const name = `${this.#owner}.setOrientation`;
    if (!isVector(forward) || !isVector(up)) {
      this.#link.ignoreBadValue(name);
      return;
    }
    const axes = (this.#owner === "voice" ? axesAlong : axesOf)(forward, up);
    if (axes) this.#link.send(this.#command, id, Pose.Axes, ...axes);
    else
      this.#link.warnOnce(
        "bad-value",
        `${name} needs forward and up to point different ways, and keeps its last value.`,
      );
  }
}
