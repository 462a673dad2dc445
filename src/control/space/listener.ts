// Who hears positional voices, and how they are rendered for them.

import { Command } from "../../protocol/commands.ts";
import { Table } from "../../protocol/params.ts";
import { FIRST_LISTENER_POSE, type Vector } from "../../protocol/space.ts";
import type { Spatializer, SpatializerDefinition } from "../../spatial/contract.ts";
import type { Core } from "../core.ts";
import type { Row } from "../link.ts";
import { wrong } from "../schema.ts";
import { refusePlaceAssignments, UP } from "./poses.ts";

/** What positional voices are heard by. It starts at the origin, facing −Z with +Y up. */
export class Listener {
  /** @internal Whether the game has given it a position. */
  placed = false;
  readonly #core: Core;
  readonly #row: Row;
  readonly #pose: number;

  static {
    refusePlaceAssignments(Listener.prototype);
  }

  /** @internal */
  constructor(core: Core) {
    this.#core = core;
    this.#row = core.link.takeRow(Table.Listener);
    this.#pose = FIRST_LISTENER_POSE + this.#row.id;
    core.poses.useListener(this.#row.id, true);
  }

  /** In metres. */
  setPosition(position: Vector): void {
    this.placed = true;
    if (this.#row.owned) this.#core.poses.setPosition(this.#pose, position);
  }

  /** In metres a second, for the Doppler shift. It does not move the listener. */
  setVelocity(velocity: Vector): void {
    if (this.#row.owned) this.#core.poses.setVelocity(this.#pose, velocity);
  }

  /** The two need be neither of unit length nor square to each other. `up` defaults to +Y. */
  setOrientation(forward: Vector, up: Vector = UP): void {
    if (this.#row.owned) this.#core.poses.setOrientation(this.#pose, forward, up);
  }

  /** For one made with `createListener`. */
  remove(): void {
    if (this.#row.id === 0) throw new TypeError("mixer.listener belongs to the mixer, and can't be removed");
    if (!this.#row.owned) return;
    this.#core.poses.useListener(this.#row.id, false);
    this.#core.link.release(this.#row);
  }

  /** @internal Gives it a position for as long as the game has not. */
  standIn(position: Vector): void {
    if (!this.placed) this.#core.poses.setPosition(this.#pose, position);
  }
}

/** How positional voices are rendered: over the speakers, for headphones, or by what `defineSpatializer` returned. */
export type SpatializerChoice = "panning" | "binaural" | Spatializer;

const latestChoices = new WeakMap<Core, object>();

export async function setSpatializer(core: Core, choice: SpatializerChoice): Promise<void> {
  const { link, catalogue } = core;
  const own = typeof choice === "object" ? choice?.definition : undefined;
  if (own) catalogue.find("spatializer", "spatializer", own.name);
  else if (choice !== "panning" && choice !== "binaural") {
    throw wrong("spatializer", '"panning", "binaural" or what defineSpatializer returned', choice);
  }
  link.checkOpen();
  const ticket = {};
  latestChoices.set(core, ticket);
  const definition: SpatializerDefinition | undefined =
    choice === "binaural" ? (await import("../../spatial/binaural/index.ts")).binaural : own;
  const spatializer = definition && {
    name: definition.name,
    data: structuredClone(await definition.load?.(link.sampleRate)),
  };
  // A later choice may have loaded sooner.
  if (latestChoices.get(core) === ticket) link.send(Command.Spatialize, { spatializer });
}
