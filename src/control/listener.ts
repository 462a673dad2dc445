import { Command } from "../protocol/commands.ts";
import type { Vector } from "./check.ts";
import type { IdPool } from "./ids.ts";
import type { Link } from "./link.ts";
import { PoseSender, UP } from "./poses.ts";

/** Ears that positional voices are heard by. They start at the origin, facing −Z with +Y up. */
export class Listener {
  readonly #link: Link;
  readonly #ids: IdPool;
  readonly #id: number;
  #pose: PoseSender | undefined;

  /** @internal */
  constructor(link: Link, ids: IdPool) {
    this.#link = link;
    this.#ids = ids;
    this.#id = ids.take();
    this.#pose = new PoseSender(link, Command.PoseListener, this.#id, "listener");
    link.send(Command.UseListener, this.#id, 1);
  }

  /** In metres. */
  setPosition(position: Vector): void {
    this.#pose?.position(position);
  }

  /** In metres a second, for the Doppler shift. It does not move the listener. */
  setVelocity(velocity: Vector): void {
    this.#pose?.velocity(velocity);
  }

  /** The two need be neither of unit length nor square to each other. `up` defaults to +Y. */
  setOrientation(forward: Vector, up: Vector = UP): void {
    this.#pose?.orientation(forward, up);
  }

  /** For one made with `createListener`. */
  remove(): void {
    if (this.#id === 0) throw new TypeError("mixer.listener belongs to the mixer, and can't be removed");
    if (!this.#pose) return;
    this.#pose = undefined;
    this.#link.send(Command.UseListener, this.#id, 0);
    this.#ids.free(this.#id);
  }
}
