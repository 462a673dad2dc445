import { Command } from "../protocol/commands.ts";
import type { Vector } from "./check.ts";
import type { Core } from "./core.ts";
import { type PoseSender, UP } from "./poses.ts";

/** Ears that positional voices are heard by. They start at the origin, facing −Z with +Y up. */
export class Listener {
  readonly #core: Core;
  readonly #id: number;
  #pose: PoseSender | undefined;

  /** @internal */
  constructor(core: Core) {
    this.#core = core;
    this.#id = core.listenerIds.take();
    this.#pose = core.listenerPoses;
    this.#pose.begin(this.#id);
    core.link.send(Command.UseListener, this.#id, 1);
  }

  /** In metres. */
  setPosition(position: Vector): void {
    this.#pose?.position(this.#id, position);
  }

  /** In metres a second, for the Doppler shift. It does not move the listener. */
  setVelocity(velocity: Vector): void {
    this.#pose?.velocity(this.#id, velocity);
  }

  /** The two need be neither of unit length nor square to each other. `up` defaults to +Y. */
  setOrientation(forward: Vector, up: Vector = UP): void {
    this.#pose?.orientation(this.#id, forward, up);
  }

  /** For one made with `createListener`. */
  remove(): void {
    if (this.#id === 0) throw new TypeError("mixer.listener belongs to the mixer, and can't be removed");
    if (!this.#pose) return;
    this.#pose = undefined;
    this.#core.link.send(Command.UseListener, this.#id, 0);
    this.#core.listenerIds.free(this.#id);
  }
}
