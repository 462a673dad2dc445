import { Command } from "../../protocol/commands.ts";
import {
  FIRST_EMITTER_POSE,
  FIRST_LISTENER_POSE,
  POSES,
  type PortalMessage,
  type RoomMessage,
  SPARE_POSE,
  type Vector,
} from "../../protocol/space.ts";
import { type Attenuation, EARSHOT, Spatial } from "../../spatial/attenuation.ts";
import { Placements } from "../../spatial/placements.ts";
import { FloorPlan } from "../../spatial/rooms/plan.ts";
import type { Link } from "../link.ts";
import { refuseAssignments } from "../registry.ts";
import { isVector, wrong } from "../schema.ts";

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

/** Checks the options that say where something is. */
export function placeFrom({ position, velocity, orientation }: Place & { orientation?: Vector | undefined }): Place {
  const axes = orientation && axesAlong(orientation);
  if (orientation && !axes) throw wrong("orientation", "a direction", orientation, RangeError);
  return { position, velocity, axes };
}

/** For a listener or an emitter, on which `position = …` would do nothing. */
export function refusePlaceAssignments(prototype: object): void {
  const remedy = (name: string): string => `Call set${name[0].toUpperCase()}${name.slice(1)}`;
  refuseAssignments(prototype, ["position", "velocity", "orientation"], remedy);
}

/** Where a voice or an emitter is. */
export interface Place {
  readonly position?: Vector | undefined;
  readonly velocity?: Vector | undefined;
  readonly axes?: ArrayLike<number> | undefined;
}

/** The line from a listener to the voice in a slot. */
export interface Ray {
  readonly slot: number;
  readonly from: Vector;
  readonly to: Vector;
}

export const vectorAt = (table: Float64Array, pose: number): Vector => ({
  x: table[3 * pose],
  y: table[3 * pose + 1],
  z: table[3 * pose + 2],
});

const ownerOf = (pose: number): string =>
  pose < FIRST_LISTENER_POSE ? "voice" : pose < FIRST_EMITTER_POSE ? "listener" : "emitter";

/** Sends where the voices and listeners are, and keeps a copy, so that the game's side can tell what is within earshot. */
export class Poses {
  readonly #link: Link;
  readonly #copy = new Placements();
  #plan: FloorPlan | undefined;
  /** By pose: the batch that holds its last position, and where. In one array, so that moving a crowd stays in the cache. */
  readonly #pending = new Int32Array(2 * POSES);

  constructor(link: Link) {
    this.#link = link;
  }

  /** For a new voice or emitter. */
  begin(slot: number, { position, velocity, axes }: Place): void {
    this.#pending[2 * slot] = -1;
    this.#copy.reset(slot);
    if (position) this.setPosition(slot, position);
    if (velocity) this.setVelocity(slot, velocity);
    if (axes) this.#setAxes(slot, axes);
  }

  attach(slot: number, pose: number): void {
    this.#copy.attach(slot, pose);
    this.#link.send(Command.Attach, { slot, pose });
  }

  removeEmitter(pose: number): void {
    this.#copy.reset(pose);
    this.#link.send(Command.RemoveEmitter, { pose });
  }

  useListener(listener: number, used: boolean): void {
    this.#pending[2 * (FIRST_LISTENER_POSE + listener)] = -1;
    this.#copy.useListener(listener, used);
    this.#link.send(Command.UseListener, { listener, used });
  }

  /** The first is the outside. With no settings it is removed. */
  setRoom(room: number, settings: RoomMessage | undefined): void {
    this.#plan ??= new FloorPlan(settings as RoomMessage);
    this.#plan.setRoom(room, settings);
    this.#link.send(Command.DefineRoom, { room, settings });
  }

  setPortal(portal: number, settings: PortalMessage | undefined): void {
    this.#plan?.setPortal(portal, settings);
    if (settings) this.#link.send(Command.DefinePortal, { portal, ...settings });
    else this.#link.send(Command.RemovePortal, { portal });
  }

  /** A position that has not left yet is overwritten by the next. */
  setPosition(pose: number, position: Vector): void {
    if (!isVector(position)) {
      this.#link.ignoreBadValue(`${ownerOf(pose)}.setPosition`);
      return;
    }
    const { commands } = this.#link;
    const pending = this.#pending;
    if (pending[2 * pose] !== commands.serial) {
      pending[2 * pose] = commands.serial;
      pending[2 * pose + 1] = commands.length;
      this.#link.add(Command.Position);
    }
    const command = Command.Position.at(commands.words, pending[2 * pose + 1]);
    command.pose = pose;
    command.x = position.x;
    command.y = position.y;
    command.z = position.z;
    this.#copy.setPosition(pose, command);
  }

  setVelocity(pose: number, velocity: Vector): void {
    if (!isVector(velocity)) {
      this.#link.ignoreBadValue(`${ownerOf(pose)}.setVelocity`);
      return;
    }
    const command = this.#link.add(Command.Velocity);
    command.pose = pose;
    command.x = velocity.x;
    command.y = velocity.y;
    command.z = velocity.z;
    this.#copy.setVelocity(pose, command);
  }

  setOrientation(pose: number, forward: Vector, up: Vector): void {
    const name = `${ownerOf(pose)}.setOrientation`;
    if (!isVector(forward) || !isVector(up)) {
      this.#link.ignoreBadValue(name);
      return;
    }
    const axes = (ownerOf(pose) === "listener" ? axesOf : axesAlong)(forward, up);
    if (axes) this.#setAxes(pose, axes);
    else
      this.#link.warnOnce(
        "bad-value",
        `${name} needs forward and up to point different ways, and keeps its last value.`,
      );
  }

  isPositional(slot: number): boolean {
    return this.#copy.positional[slot] === 1;
  }

  /** A copy of where a voice is, if it is anywhere. */
  placeOf(slot: number): Place {
    return this.isPositional(slot) ? this.poseAt(slot) : {};
  }

  poseAt(pose: number): { position: Vector; velocity: Vector; axes: number[] } {
    const { positions, velocities, axes } = this.#copy;
    const ownAxes: number[] = [];
    for (let i = 0; i < 9; i++) ownAxes.push(axes[9 * pose + i]);
    return { position: vectorAt(positions, pose), velocity: vectorAt(velocities, pose), axes: ownAxes };
  }

  /** Whether a voice there would be heard by any listener, as the renderer will judge it. */
  isInEarshot({ position, axes }: Place, attenuation: Attenuation): boolean {
    if (!position) return true;
    const copy = this.#copy;
    copy.reset(SPARE_POSE);
    copy.attenuations[SPARE_POSE] = attenuation;
    copy.setPosition(SPARE_POSE, position);
    if (axes) copy.setAxes(SPARE_POSE, axes);
    return copy.measureGain(SPARE_POSE)[Spatial.Gain] >= EARSHOT;
  }

  /** From the nearest listener, for a voice that is in earshot and can be occluded. The renderer asks for one in another room. */
  rayTo(slot: number, attenuation: Attenuation): Ray | undefined {
    if (!this.isPositional(slot) || !attenuation.settings.occlusion) return undefined;
    if (!this.isInEarshot(this.placeOf(slot), attenuation)) return undefined;
    const { positions, listener } = this.#copy;
    const plan = attenuation.settings.rooms ? this.#plan : undefined;
    plan?.settle();
    if (plan?.roomAt(positions, 3 * slot) !== plan?.roomAt(positions, 3 * listener)) return undefined;
    return { slot, from: vectorAt(positions, listener), to: vectorAt(positions, slot) };
  }

  #setAxes(pose: number, axes: ArrayLike<number>): void {
    this.#link.send(Command.Orientation, { pose, axes });
    this.#copy.setAxes(pose, axes);
  }
}
