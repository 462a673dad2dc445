import { Command } from "../protocol/commands.ts";
import { isVector, type Vector } from "./check.ts";
import type { Link } from "./link.ts";

const UP: Vector = { x: 0, y: 1, z: 0 };

/** The ears that positional voices are heard by. It starts at the origin, facing −Z with +Y up. */
export class Listener {
  readonly #link: Link;

  /** @internal */
  constructor(link: Link) {
    this.#link = link;
  }

  /** In metres. */
  setPosition(position: Vector): void {
    if (isVector(position)) this.#link.send(Command.ListenerPosition, position.x, position.y, position.z);
    else this.#link.ignoreBadValue("listener.setPosition");
  }

  /** The two need be neither of unit length nor square to each other. `up` defaults to +Y. */
  setOrientation(forward: Vector, up: Vector = UP): void {
    if (!isVector(forward) || !isVector(up)) {
      this.#link.ignoreBadValue("listener.setOrientation");
      return;
    }
    const { x, y, z } = forward;
    const right = [y * up.z - z * up.y, z * up.x - x * up.z, x * up.y - y * up.x];
    const length = Math.hypot(x, y, z);
    const width = Math.hypot(...right);
    if (width > 0) {
      const axes = [x / length, y / length, z / length, ...right.map((part) => part / width)];
      this.#link.send(Command.ListenerOrientation, ...axes);
    } else {
      const message = "listener.setOrientation needs forward and up to point different ways, and keeps its last value.";
      this.#link.warnOnce("bad-value", message);
    }
  }
}
