import type { NoSpecs, ParamSpecs } from "../../effects/contract.ts";
import { Table } from "../../protocol/params.ts";
import { FIRST_EMITTER_POSE, type Vector } from "../../protocol/space.ts";
import type { Core } from "../core.ts";
import type { Row } from "../link.ts";
import { ParameterOverrides, parameterValues, planValues } from "../parameters/parameter.ts";
import { type Input, optional, options, parse } from "../schema.ts";
import { placeFrom, refusePlaceAssignments, UP } from "../space/poses.ts";
import { beginStop, type StopOptions } from "../time/stop.ts";
import type { Playable } from "./cue.ts";
import { type Anchor, type PlayOptions, playOptions } from "./plan.ts";
import type { Player } from "./player.ts";
import type { Voice } from "./voice.ts";

const { position, velocity, orientation } = playOptions.entries;

const emitterOptions = options({
  /** In metres. Default: none, so that its voices have no position until it is given one. */
  position,
  /** In metres a second, for the Doppler shift and the parameter `"speed"`. Default: none. */
  velocity,
  /** Which way it faces. Default −Z. */
  orientation,
  /** Its own values of game parameters, by name. Default: the mixer's. */
  parameters: optional(parameterValues),
});

/** For `mixer.createEmitter`. */
export interface EmitterOptions extends Input<typeof emitterOptions> {}

/** A game object. Its voices follow it, and share its values of the game's parameters. */
export class Emitter {
  /** Its values of the game's parameters, which are the mixer's until they are set. */
  readonly parameters: ParameterOverrides;
  /** @internal */
  readonly pose: number;
  /** @internal */
  readonly voices: Anchor["voices"] = new Set();
  readonly #player: Player;
  readonly #core: Core;
  readonly #row: Row;

  static {
    refusePlaceAssignments(Emitter.prototype);
  }

  /** @internal */
  constructor(core: Core, player: Player, given: EmitterOptions) {
    const settings = parse("createEmitter", emitterOptions, given);
    const [place, values] = [placeFrom(settings), planValues(core, settings.parameters)];
    core.link.checkRoom(Table.Modulator, values.size);
    this.#player = player;
    this.#core = core;
    this.#row = core.link.takeRow(Table.Emitter);
    this.pose = FIRST_EMITTER_POSE + this.#row.id;
    this.parameters = new ParameterOverrides(core, values);
    core.poses.begin(this.pose, place);
  }

  /** One that has been removed ignores calls, and refuses plays. */
  get removed(): boolean {
    return !this.#row.owned;
  }

  /** Like `mixer.play`, for a voice that is wherever the emitter is. */
  play<P extends ParamSpecs = NoSpecs>(source: Playable<P>, options: PlayOptions = {}): Voice<P> {
    return this.#player.play(source as Playable, options, undefined, this) as Voice<P>;
  }

  /** In metres. One call moves all of its voices. */
  setPosition(position: Vector): void {
    if (this.#row.owned) this.#core.poses.setPosition(this.pose, position);
  }

  /** In metres a second. It does not move the emitter. */
  setVelocity(velocity: Vector): void {
    if (this.#row.owned) this.#core.poses.setVelocity(this.pose, velocity);
  }

  /** Turns the shapes of its voices' attenuations. `up` defaults to +Y. */
  setOrientation(forward: Vector, up: Vector = UP): void {
    if (this.#row.owned) this.#core.poses.setOrientation(this.pose, forward, up);
  }

  /** Stops its voices so far, scheduled ones included. */
  stop(options: StopOptions = {}): void {
    const stop = beginStop(this.#core, options);
    for (const voice of this.voices) voice.stopBy(stop);
  }

  /** Frees it, and stops those of its voices that would never end. The others play out where it last was. */
  remove(): void {
    if (this.removed) return;
    const stop = beginStop(this.#core, {});
    for (const voice of this.voices) if (voice.isEndless && voice.state !== "stopping") voice.stopBy(stop);
    this.parameters.close();
    this.#core.poses.removeEmitter(this.pose);
    this.#core.link.release(this.#row);
  }
}
