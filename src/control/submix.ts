import type { EffectDescription } from "../effects/factory.ts";
import { Command, NONE, SubmixColumn, Table } from "../protocol/commands.ts";
import { MAX_VOLUME } from "../protocol/limits.ts";
import { type AudioBuffer, toAudioBuffer } from "./audio-buffer.ts";
import { checkBoolean, checkFunction, checkNumber, checkOptions, wrong } from "./check.ts";
import type { Core } from "./core.ts";
import { Effects, planEffects } from "./effects.ts";
import { type Param, ParamRow, RowParam } from "./param.ts";
import { Recording } from "./recording.ts";
import type { EnvelopeDelegate, EnvelopeOptions } from "./taps.ts";

export interface SubmixOptions {
  /** Unique in the mixer. Options that take a submix take its name too. */
  name?: string;
  /** Default: the master. */
  parent?: Submix | string;
  /** Linear. Default 1. */
  volume?: number;
  muted?: boolean;
  effects?: readonly EffectDescription[];
}

/** Gets the next frames of a submix, and the number of the first of them since the mixer began. */
export type BufferDelegate = (buffer: AudioBuffer, startFrame: number) => void;

const OPTIONS = ["name", "parent", "volume", "muted", "effects"];
const VOLUME = { name: "submix.volume", min: 0, max: MAX_VOLUME };

/** Sums voices and other submixes, runs its effects, applies its volume, and passes the result to its parent. */
export class Submix {
  readonly name: string;
  /** Linear. */
  readonly volume: Param;
  readonly effects: Effects;
  /** @internal */
  readonly row: ParamRow;
  readonly #core: Core;
  readonly #permanent: boolean;
  readonly #unmuted: Param;
  #parent: Submix | undefined;

  /** @internal The first submix of a mixer is its master. The mixer's own are `permanent`. */
  constructor(core: Core, options: SubmixOptions, permanent = false) {
    const { link, routes } = core;
    const {
      name,
      parent = "master",
      volume = 1,
      muted = false,
    } = checkOptions("createSubmix's options", options, OPTIONS);
    this.#core = core;
    this.#permanent = permanent;
    this.name = routes.freeName(name, "submix");
    this.#parent = permanent && name === "master" ? undefined : routes.submix("parent", parent);
    checkNumber("volume", volume, 0, MAX_VOLUME);
    checkBoolean("muted", muted);
    const plans = planEffects(core, options.effects);
    core.effectIds.checkRoom(plans.length);

    this.row = new ParamRow(link, Table.Submix, core.submixIds.take());
    if (this.#parent) link.send(Command.CreateSubmix, this.id, this.#parent.id);
    this.row.begin(SubmixColumn.Volume, volume);
    this.volume = new RowParam(this.row, SubmixColumn.Volume, VOLUME, volume);
    this.#unmuted = new RowParam(this.row, SubmixColumn.Unmuted, VOLUME, 1);
    this.effects = new Effects(core, this.id, this.row, plans);
    if (muted) this.muted = true;
    routes.remember(this);
  }

  /** @internal */
  get id(): number {
    return this.row.id;
  }

  /** `undefined` for the master. */
  get parent(): Submix | undefined {
    while (this.#parent?.removed) this.#parent = this.#parent.#parent;
    return this.#parent;
  }

  get removed(): boolean {
    return !this.row.owned;
  }

  /** Switching it fades the submix out or in, and leaves `volume` as it is. */
  get muted(): boolean {
    return this.#unmuted.value === 0;
  }

  set muted(muted: boolean) {
    this.#unmuted.set(checkBoolean("muted", muted) ? 0 : 1);
  }

  /** Crossfades it to another parent. */
  setParent(parent: Submix | string): void {
    if (this.removed) return;
    const target = this.#core.routes.submix("parent", parent);
    for (let above: Submix | undefined = target; above; above = above.parent) {
      if (above === this) throw wrong("parent", `a submix outside "${this.name}"`, target.name, RangeError);
    }
    this.#parent = target;
    this.#core.link.send(Command.MoveSubmix, this.id, target.id);
  }

  /** Takes it out of the graph. Its voices and children play on into its parent, and sends to it fade out. */
  remove(): void {
    if (this.#permanent) throw new TypeError(`The "${this.name}" submix belongs to the mixer, and can't be removed`);
    if (this.removed) return;
    this.row.owned = false;
    this.effects.disown();
    this.#core.routes.forget(this);
    this.#core.link.send(Command.MoveSubmix, this.id, NONE);
  }

  /** Follows each channel's amplitude, after the volume. Returns a function that removes the delegate. */
  onEnvelope(delegate: EnvelopeDelegate, options: EnvelopeOptions = {}): () => void {
    return this.#core.taps.onEnvelope(this.row, this.id, delegate, options);
  }

  /** Delivers every frame in order, silent ones too. Returns a function that removes the delegate. */
  onBuffer(delegate: BufferDelegate): () => void {
    checkFunction("delegate", delegate);
    const { link, taps } = this.#core;
    let wanted = true;
    const tap = taps.openSamples(this.row, this.id, (channels, startFrame) => {
      const buffer = toAudioBuffer({ sampleRate: link.sampleRate, channels });
      if (wanted) link.callDelegate("onBuffer", () => delegate(buffer, startFrame));
    });
    return () => {
      wanted = false;
      tap.close();
    };
  }

  /** Starts recording to memory. */
  record(): Recording {
    const { link, taps } = this.#core;
    const { sampleRate, channels } = link.host.config;
    return new Recording(sampleRate, channels, (sink) => taps.openSamples(this.row, this.id, sink));
  }
}
