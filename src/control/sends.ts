import { Command, NONE, Table } from "../protocol/commands.ts";
import { MAX_VOLUME } from "../protocol/limits.ts";
import { Bus } from "./bus.ts";
import { checkOptions } from "./check.ts";
import type { Core } from "./core.ts";
import { type Param, ParamRow, RowParam } from "./param.ts";
import type { Route } from "./routes.ts";
import { checkPre, type VoicePlan } from "./voice-plan.ts";

/** A copy of a voice that goes to a submix or a bus. */
export interface Send {
  /** Linear. */
  readonly volume: Param;
}

const VOLUME = { name: "send.volume", min: 0, max: MAX_VOLUME };

/** One voice's sends. */
export class Sends {
  readonly #core: Core;
  readonly #voice: ParamRow;
  readonly #made: { to: Route; pre: boolean; byDistance: boolean; row: ParamRow; send: Send }[] = [];

  constructor(core: Core, voice: ParamRow, plans: VoicePlan["sends"]) {
    this.#core = core;
    this.#voice = voice;
    for (const plan of plans) this.#add(plan);
  }

  /** Without `pre`, a send of either kind is found. */
  get(target: Route | string, options: { pre?: boolean }): Send {
    const { pre } = checkOptions("send's options", options, ["pre"]);
    const made = (to: Route | string): Send | undefined =>
      this.#made.find((other) => other.to === to && !other.byDistance && other.pre === (pre ?? other.pre))?.send;
    // A handle is looked for first, since its submix may have been removed.
    const known = made(target);
    if (known) return known;
    if (!this.#voice.owned) return { volume: new RowParam(this.#voice, 0, VOLUME, 0) };
    const to = this.#core.routes.any("to", target);
    return made(to) ?? this.#add({ to, pre: checkPre("pre", pre ?? false, to), volume: 0 });
  }

  disown(): void {
    for (const { row } of this.#made) row.owned = false;
  }

  freeIds(): void {
    for (const { row } of this.#made) if (row.id !== NONE) this.#core.sendIds.free(row.id);
  }

  #add({ to, pre, volume, byDistance = false }: VoicePlan["sends"][number]): Send {
    const { link, sendIds } = this.#core;
    const voice = this.#voice;
    const row = new ParamRow(link, Table.Send, voice.owned ? sendIds.take() : NONE);
    if (row.owned && to instanceof Bus) link.send(Command.AddBusSend, row.id, voice.id, to.entry.id, pre ? 1 : 0);
    else if (row.owned && !(to instanceof Bus)) link.send(Command.AddSend, row.id, voice.id, to.id, byDistance ? 1 : 0);
    row.begin(0, volume);
    const send = { volume: new RowParam(row, 0, VOLUME, volume, to instanceof Bus ? undefined : to.row) };
    this.#made.push({ to, pre, byDistance, row, send });
    return send;
  }
}
