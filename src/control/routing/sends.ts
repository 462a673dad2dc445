// Buses, and the sends that lead to them and to submixes.

import { Command, NONE } from "../../protocol/commands.ts";
import { MAX_CHANNELS } from "../../protocol/limits.ts";
import { Table, VOLUME } from "../../protocol/params.ts";
import type { Core } from "../core.ts";
import { Row } from "../link.ts";
import { beginValue, cellsOf, guardParams, RowParam } from "../param.ts";
import { handleOrName, nameOption, Part } from "../registry.ts";
import { boolean, type Input, integer, mistake, number, optional, options, type Parsed, parse } from "../schema.ts";
import { SourceEntry } from "../sounds/source.ts";
import { type Send, Submix } from "./submix.ts";

export const busOptions = options({
  /** Unique among the mixer's buses and submixes. Sends and `play` take it in place of the bus. */
  name: nameOption,
  /** Default 2. A bus that is only ever played from a position costs half as much with 1. It can't be changed. */
  channels: optional(integer(1, MAX_CHANNELS), 2),
});

/** For `mixer.createBus`. */
export interface BusOptions extends Input<typeof busOptions> {}

/**
 * Sums what voices send to it, and is played like a sound, any number of times and with no delay. When it is removed,
 * the voices that play it fade out and end as `"unloaded"`, and the sends to it end.
 */
export class Bus extends Part<typeof busOptions> {
  /** @internal */
  readonly entry: SourceEntry;
  /** @internal It only tells whether the bus is still there. */
  readonly row: Row;

  /** @internal */
  constructor(core: Core, given: BusOptions) {
    super(core.registry, "bus", "createBus", busOptions, given);
    const { link } = core;
    this.entry = new SourceEntry(link, core.nextSourceId(), "bus", link.sampleRate, this.name);
    this.row = new Row(NONE, this.entry.id);
    link.send(Command.CreateBus, { source: this.entry.id, channels: this.channels });
  }

  /** One is made up for a bus that was given none. */
  override get name(): string {
    return super.name as string;
  }

  get channels(): number {
    return this.settings.channels;
  }

  /** The same as `remove`, under the name that every source has for it. */
  unload(): void {
    this.remove();
  }

  /** @internal */
  protected apply({ channels, name = this.name }: Parsed<typeof busOptions>): void {
    if (channels !== this.channels) throw new TypeError("A bus's channels can't be changed. Make another bus");
    this.entry.name = name;
  }

  /** @internal */
  protected free(): void {
    this.row.disown();
    this.entry.unload();
  }
}

export const sendOptions = options({
  /** A submix or a bus, or its name. */
  to: handleOrName<Submix | Bus>("submix", "bus"),
  /** Linear. Default 1. */
  volume: optional(number(VOLUME.min, VOLUME.max), VOLUME.default),
  /** For a bus: send the sound as it comes from its source, before effects, filters, volume and attenuation. Default false. */
  pre: optional(boolean, false),
});

/** One of a voice's sends, for `mixer.play`. */
export interface SendOptions extends Input<typeof sendOptions> {}

const findOptions = options({ pre: optional(boolean) });

export interface SendPlan {
  readonly to: Submix | Bus;
  readonly volume: number;
  readonly pre: boolean;
  /** For a send to the reverb that the game did not ask for by name: what sets its volume. */
  readonly setBy?: "class" | "attenuation";
}

/** `prefix` goes before each option's name in errors. */
export function planSend({ registry }: Core, prefix: string, send: Parsed<typeof sendOptions>): SendPlan {
  const to = registry.find(`${prefix}to`, send.to, "submix", "bus");
  if (send.pre && to instanceof Submix)
    throw mistake(`${prefix}pre`, ` is for sends to a bus, but "${to.name}" is a submix`, TypeError);
  return { ...send, to };
}

/** A send, with a row for each of its voice's layers. Its handle is made when it is first asked for. */
interface MadeSend extends SendPlan {
  readonly rows: readonly Row[];
  handle?: Send;
}

/** One voice's sends. */
export class Sends {
  readonly #core: Core;
  #layers: readonly Row[];
  #made: MadeSend[] = [];
  /** The volume that the voice's class last asked for. */
  #classReverb = 0;

  constructor(core: Core, layers: readonly Row[], plans: readonly SendPlan[]) {
    this.#core = core;
    this.#layers = layers;
    for (const plan of plans) this.#add(plan);
  }

  /** Those that the game has made or changed, as they are now. */
  get chosen(): SendPlan[] {
    const all = this.#made.map(({ to, pre, setBy, handle, volume }) => ({
      to,
      pre,
      setBy,
      volume: handle?.volume.value ?? volume,
    }));
    const isChosen = ({ to, setBy, volume }: (typeof all)[number]): boolean =>
      !to.removed && (!setBy || (setBy === "class" && volume !== this.#classReverb));
    return all.filter(isChosen).map(({ to, pre, volume }) => ({ to, pre, volume }));
  }

  /** The row that one of the layers has for a send that the voice was played with. */
  rowTo(target: object, layer: number): Row | undefined {
    return this.#made.find(({ to }) => to === target)?.rows[layer];
  }

  /** The voice has new layers, and is played with the sends `now` in place of those that it `was`. */
  moveTo(layers: readonly Row[], was: readonly SendPlan[], now: readonly SendPlan[]): void {
    const twinIn = <T extends SendPlan>(sends: readonly T[], { to, pre }: SendPlan): T | undefined =>
      sends.find((other) => other.to === to && other.pre === pre && other.setBy !== "attenuation");
    const kept = this.#made.filter((send) => send.setBy !== "attenuation" && (twinIn(now, send) || !twinIn(was, send)));
    this.#layers = layers;
    this.#made = [];
    for (const { handle, ...send } of kept) {
      const made = Object.assign(this.#add(send), { handle });
      (handle?.volume as RowParam | undefined)?.moveTo(cellsOf(made.rows, 0, VOLUME));
    }
    for (const send of now) {
      const made = twinIn(this.#made, send);
      if (!made) this.#add(send);
      else if (send.volume !== twinIn(was, send)?.volume) this.#handleOf(made).volume.set(send.volume);
    }
  }

  /** Without `pre`, a send of either kind is found. */
  get(target: Submix | Bus | string, given: Input<typeof findOptions>): Send {
    const { pre } = parse("send", findOptions, given);
    const made = (to: unknown): MadeSend | undefined =>
      this.#made.find((other) => other.to === to && other.setBy !== "attenuation" && other.pre === (pre ?? other.pre));
    // A handle is looked for first, since its submix may have been removed.
    const known = made(target);
    if (known) return this.#handleOf(known);
    if (!this.#layers.some(({ owned }) => owned)) return this.#handleOf({ rows: this.#layers, volume: 0 });
    const plan = planSend(this.#core, "", { to: target, pre: pre ?? false, volume: 0 });
    return this.#handleOf(made(plan.to) ?? this.#add(plan));
  }

  /** Makes the sends to the reverb those that the voice's class and attenuation now ask for. */
  followReverb(classReverb: number, byDistance: boolean): void {
    if (classReverb === this.#classReverb && !byDistance) return;
    const { link, registry } = this.#core;
    const to = registry.find<Submix>("reverb", "reverb", "submix");
    const add = (volume: number, setBy: SendPlan["setBy"]): void => {
      const lack = link.lackOfRoom(Table.Send, this.#layers.length);
      if (lack) link.warnOnce("voice-limit", `A voice got no send to the reverb. ${lack}.`);
      else this.#add({ to, volume, pre: false, setBy });
    };
    if (classReverb !== this.#classReverb) {
      const send = this.#made.find((other) => other.to === to && other.setBy !== "attenuation");
      if (!send) add(classReverb, "class");
      else if (send.setBy) this.#handleOf(send).volume.set(classReverb);
      this.#classReverb = classReverb;
    }
    if (byDistance && !this.#made.some(({ setBy }) => setBy === "attenuation")) add(1, "attenuation");
  }

  #handleOf(send: Pick<MadeSend, "rows" | "volume" | "handle">): Send {
    send.handle ??= guardParams({
      volume: new RowParam(this.#core, "send.volume", cellsOf(send.rows, 0, VOLUME), send.volume),
    });
    return send.handle;
  }

  #add(plan: SendPlan): MadeSend {
    const { link } = this.#core;
    const { to, pre, volume, setBy } = plan;
    link.checkRoom(Table.Send, this.#layers.filter(({ owned }) => owned).length);
    const rows = this.#layers.map((layer) => {
      const row = link.takeRow(Table.Send, layer, to.row);
      if (!row.owned) return row;
      if (to instanceof Bus) link.send(Command.AddBusSend, { send: row.id, slot: layer.id, bus: to.row.id, pre });
      else
        link.send(Command.AddSend, {
          send: row.id,
          slot: layer.id,
          submix: to.row.id,
          byDistance: setBy === "attenuation",
        });
      beginValue(this.#core, row, 0, volume);
      return row;
    });
    const made = { to, pre, volume, setBy, rows };
    this.#made = [...this.#made.filter((other) => !other.to.removed), made];
    return made;
  }
}
