import { Command, DEFAULT_RAMP, GROUP_RULES } from "../protocol/commands.ts";
import { MAX_VOICE_SLOTS } from "../protocol/limits.ts";
import { checkChoice, checkInteger, checkNumber, checkOptions } from "./check.ts";
import type { Core } from "./core.ts";

/** For `mixer.createGroup`. */
export interface GroupOptions {
  /** Options that take a group take this in its place. */
  name?: string;
  /** How many of its voices can play at once, virtual and paused ones included. */
  limit: number;
  /**
   * What happens at the limit: the new voice is refused, or this one is stolen. Default `"oldest"`. A new voice that
   * is itself the quietest, farthest or lowest in priority is refused.
   */
  rule?: (typeof GROUP_RULES)[number];
  /** Seconds that a stolen voice fades over. Default 0.01, which is also the least. */
  fade?: number;
}

/** A concurrency group: a limit on how many voices of a kind play at once. */
export class Group {
  readonly name: string | undefined;
  /** @internal */
  readonly id: number;
  readonly #core: Core;

  /** @internal */
  constructor(core: Core, options: GroupOptions) {
    const { link, groups, groupIds } = core;
    this.#core = core;
    const {
      name,
      limit,
      rule = "oldest",
      fade = 0,
    } = checkOptions("createGroup's options", options, ["name", "limit", "rule", "fade"]);
    const settings = [
      checkInteger("limit", limit, 1, MAX_VOICE_SLOTS),
      GROUP_RULES.indexOf(checkChoice("rule", rule, GROUP_RULES)),
      checkNumber("fade", fade, 0) > 0.01 ? link.framesIn(fade) : DEFAULT_RAMP,
    ];
    this.name = groups.checkFree(name);
    this.id = groupIds.take();
    groups.add(name, this);
    link.send(Command.DefineGroup, this.id, ...settings);
  }

  /** Frees it and its name. Its voices play on, in no group, and `play` no longer takes it. */
  remove(): void {
    const { link, groups, groupIds } = this.#core;
    if (!groups.has(this)) return;
    groups.delete(this.name, this);
    link.send(Command.RemoveGroup, this.id);
    groupIds.free(this.id);
  }
}
