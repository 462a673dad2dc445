import { Command, DEFAULT_RAMP, GROUP_RULES } from "../../protocol/commands.ts";
import { MAX_VOICE_SLOTS } from "../../protocol/limits.ts";
import { Table } from "../../protocol/params.ts";
import type { Core } from "../core.ts";
import type { Link, Row } from "../link.ts";
import { nameOption, Part } from "../registry.ts";
import { choice, type Input, integer, number, optional, options, type Parsed } from "../schema.ts";

const SHORTEST_FADE = 0.01;

export const groupOptions = options({
  /** Options that take a group take this in its place. */
  name: nameOption,
  /** How many of its voices can play at once, virtual and paused ones included. */
  limit: integer(1, MAX_VOICE_SLOTS),
  /**
   * What happens at the limit: the new voice is refused, or this one is stolen. Default `"oldest"`. A new voice that
   * is itself the quietest, farthest or lowest in priority is refused. Voices out of earshot always go first.
   */
  rule: optional(choice(GROUP_RULES), "oldest"),
  /** Seconds that a stolen voice fades over. Default 0.01, which is also the least. */
  fade: optional(number(0), SHORTEST_FADE),
});

/** For `mixer.createGroup`. */
export interface GroupOptions extends Input<typeof groupOptions> {}

/** A concurrency group: a limit on how many voices of a kind play at once. When it is removed, they play on in none. */
export class Group extends Part<typeof groupOptions> {
  /** @internal */
  readonly row: Row;
  readonly #link: Link;

  /** @internal */
  constructor({ link, registry }: Core, given: GroupOptions) {
    super(registry, "group", "createGroup", groupOptions, given);
    this.#link = link;
    this.row = link.takeRow(Table.Group);
    this.apply(this.settings);
  }

  /** @internal */
  protected apply({ limit, rule, fade }: Parsed<typeof groupOptions>): void {
    const fadeFrames = fade > SHORTEST_FADE ? this.#link.framesIn(fade) : DEFAULT_RAMP;
    this.#link.send(Command.DefineGroup, { group: this.row.id, limit, rule: GROUP_RULES.indexOf(rule), fadeFrames });
  }

  /** @internal */
  protected free(): void {
    this.#link.send(Command.RemoveGroup, { group: this.row.id });
    this.#link.release(this.row);
  }
}
