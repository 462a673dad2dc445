import { schema as s } from "../../platform/addon.ts";
import { CHANNEL_SLOTS, LOUDSPEAKER_SLOTS, MAX_BLOCKS } from "../wire/control.ts";
import { MAX_PLAYER_ID_LENGTH } from "../wire/packets.ts";

/** Ids and names go to every client in a room, so all have the limit of a player's id. */
export const shortName = s.where(
  s.text(),
  `at most ${MAX_PLAYER_ID_LENGTH} characters long`,
  ({ length }) => length <= MAX_PLAYER_ID_LENGTH,
);

function listOfUpTo<S extends s.AnySchema>(most: number, item: S): s.Schema<readonly s.Input<S>[], s.Parsed<S>[]> {
  return s.where(s.list(item), `a list of at most ${most} entries`, ({ length }) => length <= most);
}

export const playerIds = listOfUpTo(10_000, shortName);
export const talkerLimit = s.integer(1, 1024);

const loudspeaker = s.options({
  /** Tells it from the talker's others. Default: its index in the list, as text. */
  id: s.optional(shortName),
  /** In metres. */
  position: s.vector,
  /** How far it carries, in metres. Default: the relay's `range`. */
  range: s.optional(s.number(0)),
});

/** A place that a talker's voice also comes from, such as an intercom. */
export interface Loudspeaker extends s.Input<typeof loudspeaker> {}

const membership = s.options({
  name: shortName,
  /** Whether the others in it hear the player. Default true. */
  speak: s.optional(s.boolean),
  /** Whether the player hears the others in it. Default true. */
  listen: s.optional(s.boolean),
});

/** A channel in which a player may only speak, or only listen. */
export interface ChannelMembership extends s.Input<typeof membership> {}

export const membershipOf = (channel: string | ChannelMembership): ChannelMembership =>
  typeof channel === "string" ? { name: channel } : channel;

const MAX_HEARD_LAYERS = 16;

const playerSettings = s.options({
  /** Only players in the same room hear or know of each other. Default `"default"`. */
  room: s.optional(shortName),
  /** Up to 16. Players who share one hear each other at any distance. A bare name gives both rights. Default: none. */
  channels: s.optional(listOfUpTo(CHANNEL_SLOTS, s.either("a name, or an object with one", shortName, membership))),
  /** By any route, they are heard only by those who are on this layer or hear it. Default `"default"`. */
  layer: s.optional(shortName),
  /** Up to 16 layers that they hear besides their own, as the dead hear the living. Default: none. */
  hearsLayers: s.optional(listOfUpTo(MAX_HEARD_LAYERS, shortName)),
  /** Where the player speaks and listens, in metres. With `null`, the default, only channels reach them. */
  position: s.optional(
    s.either(
      "an object with finite x, y and z, or null",
      s.vector,
      s.custom<null>("null", (value) => value === null),
    ),
  ),
  /** How far their voice carries, in metres. With 0 it does not. Default: the relay's `range`. */
  range: s.optional(s.number(0)),
  /** Up to 16 loudspeakers that are bound to this talker. Default: none. */
  loudspeakers: s.optional(
    s.where(
      listOfUpTo(LOUDSPEAKER_SLOTS, loudspeaker),
      "a list in which no two have the same id",
      (list) => new Set(list.map(({ id }, index) => id ?? String(index))).size === list.length,
    ),
  ),
  /** When a listener has too many talkers, a higher priority wins at any level. Default 0. */
  priority: s.optional(s.number()),
  /** Nobody hears them or sees them speak, and unlike with `relay.mute` they are not told. It holds through later admissions. Default false. */
  muted: s.optional(s.boolean),
  /** They hear nobody. It holds through later admissions. Default false. */
  deafened: s.optional(s.boolean),
  /** The ids of players whom this one does not hear. It holds through later admissions. Default: none. */
  blocked: s.optional(playerIds),
  /** The most talkers that they get at once, from 1 to 1,024. Default: the relay's `maxTalkers`. */
  maxTalkers: s.optional(talkerLimit),
  /** They hear the whole room as 2D, whatever the ranges and hints. No other client hears them or knows of them. Default false. */
  spectator: s.optional(s.boolean),
});

/** What the game says of a player. */
export interface PlayerSettings extends s.Input<typeof playerSettings> {}

/** Relays keep and exchange two more things like settings: what only `admit` can set, and what only the client can. */
export const storedSettings = s.options({
  ...playerSettings.entries,
  admitted: s.optional(s.boolean),
  /** Fingerprints. */
  clientBlocks: s.optional(listOfUpTo(MAX_BLOCKS, s.number())),
});
export type StoredSettings = s.Input<typeof storedSettings>;
export type SettingName = keyof StoredSettings;

export const namesIn = (settings: StoredSettings): SettingName[] => Object.keys(settings) as SettingName[];

/** The settings that only take something away, and so outlast a visit. */
export const RESTRICTIONS = ["muted", "deafened", "blocked"] as const;

/** What holds for a player until the game says otherwise. */
export interface PlayerDefaults {
  /** In metres, for loudspeakers too. */
  range: number;
  maxTalkers: number;
}

/** Every other setting, as a new visit finds it. */
export function visitDefaults({
  range,
  maxTalkers,
}: PlayerDefaults): Required<Omit<PlayerSettings, (typeof RESTRICTIONS)[number]>> {
  return {
    room: "default",
    channels: [],
    layer: "default",
    hearsLayers: [],
    position: null,
    range,
    loudspeakers: [],
    priority: 0,
    maxTalkers,
    spectator: false,
  };
}

/** Gives a copy that can be posted, with nothing in it that was `undefined`. */
export function parseSettings(settings: PlayerSettings): PlayerSettings {
  // A game moves every player on every tick, so a mere move skips the schema.
  const position = settings?.position;
  if (!position || !s.isVector(position) || Object.keys(settings).length > 1) {
    return s.definedOnly(s.check("settings", playerSettings, settings));
  }
  return { position: { x: position.x, y: position.y, z: position.z } };
}
