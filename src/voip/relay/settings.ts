import {
  checkArray,
  checkBoolean,
  checkInteger,
  checkName,
  checkNumber,
  checkOptions,
  checkVector,
  type Vector,
  wrong,
} from "../../platform/addon.ts";
import { CHANNEL_SLOTS, LOUDSPEAKER_SLOTS } from "../wire/control.ts";
import { MAX_PLAYER_ID_LENGTH } from "../wire/packets.ts";

/** Ids and names go to every client in a room, so all have the limit of a player's id. */
export function checkShortName(name: string, value: unknown): string {
  const text = checkName(name, value);
  if (text.length > MAX_PLAYER_ID_LENGTH) {
    throw new RangeError(`${name} must have at most ${MAX_PLAYER_ID_LENGTH} characters, but has ${text.length}`);
  }
  return text;
}

/** A place that a talker's voice also comes from, such as an intercom. */
export interface Loudspeaker {
  /** Tells it from the talker's others. Default: its index in the list, as text. */
  id?: string;
  /** In metres. */
  position: Vector;
  /** How far it carries, in metres. Default: the relay's `range`. */
  range?: number;
}

/** What the game says of a player. Whatever is left out stays as it was. */
export interface PlayerSettings {
  /** Only players in the same room hear or know of each other. Default `"default"`. */
  room?: string;
  /** Up to 16. Players who share one hear each other at any distance. Default: none. */
  channels?: readonly string[];
  /** Where the player speaks and listens, in metres. With `null`, the default, only channels reach them. */
  position?: Vector | null;
  /** How far their voice carries, in metres. With 0 it does not. Default: the relay's `range`. */
  range?: number;
  /** Up to 16 loudspeakers that are bound to this talker. Default: none. */
  loudspeakers?: readonly Loudspeaker[];
  /** When a listener has too many talkers, a higher priority wins at any level. Default 0. */
  priority?: number;
  /** Nobody hears them or sees them speak. Default false. */
  muted?: boolean;
  /** They hear nobody. Default false. */
  deafened?: boolean;
  /** The ids of players whom this one does not hear. Default: none. */
  blocked?: readonly string[];
  /** The most talkers that they get at once, from 1 to 1,024. Default: the relay's `maxTalkers`. */
  maxTalkers?: number;
  /** They hear the whole room as 2D, whatever the ranges and hints. No other client hears them or knows of them. Default false. */
  spectator?: boolean;
}

export const MOST_TALKERS = 1024;

function checkList<T>(name: string, value: readonly T[], most: number): T[] {
  if (checkArray(name, value).length <= most) return Array.from(value);
  throw new RangeError(`${name} must have at most ${most} entries, but has ${value.length}`);
}

export const checkNames = (name: string, value: readonly string[], most: number): string[] =>
  checkList(name, value, most).map((each, i) => checkShortName(`${name}[${i}]`, each));

/** A game's vector may be mutable, or keep its numbers behind getters, which do not cross to another thread. */
function copyVector(name: string, value: Vector): Vector {
  const { x, y, z } = checkVector(name, value);
  return { x, y, z };
}

function checkLoudspeakers(value: readonly Loudspeaker[]): Loudspeaker[] {
  const ids = new Set<string>();
  return checkList("loudspeakers", value, LOUDSPEAKER_SLOTS).map((each, i) => {
    const name = `loudspeakers[${i}]`;
    const { id = String(i), position, range } = checkOptions(name, each, ["id", "position", "range"]);
    if (ids.has(checkShortName(`${name}.id`, id))) throw wrong(`${name}.id`, "unlike the others", id, RangeError);
    ids.add(id);
    return {
      id,
      position: copyVector(`${name}.position`, position),
      range: range === undefined ? range : checkNumber(`${name}.range`, range, 0),
    };
  });
}

type Checks = { [Name in keyof Required<PlayerSettings>]: (value: Required<PlayerSettings>[Name]) => typeof value };

const CHECKS: Checks = {
  room: (value) => checkShortName("room", value),
  channels: (value) => checkNames("channels", value, CHANNEL_SLOTS),
  position: (value) => (value === null ? null : copyVector("position", value)),
  range: (value) => checkNumber("range", value, 0),
  loudspeakers: checkLoudspeakers,
  priority: (value) => checkNumber("priority", value),
  muted: (value) => checkBoolean("muted", value),
  deafened: (value) => checkBoolean("deafened", value),
  blocked: (value) => checkNames("blocked", value, 10_000),
  maxTalkers: (value) => checkInteger("maxTalkers", value, 1, MOST_TALKERS),
  spectator: (value) => checkBoolean("spectator", value),
};

const SETTING_NAMES = Object.keys(CHECKS) as (keyof PlayerSettings)[];

/** Gives a copy that can be posted, with nothing in it that was `undefined`. */
export function checkSettings(settings: PlayerSettings): PlayerSettings {
  checkOptions("settings", settings, SETTING_NAMES);
  const checked: Record<string, unknown> = {};
  for (const name of SETTING_NAMES) {
    if (settings[name] !== undefined) checked[name] = CHECKS[name](settings[name] as never);
  }
  return checked;
}
