import { Portal, portalOptions, Room, roomOptions } from "../space/room.ts";
// The sections of a bank: each is the options of one of the mixer's calls, by name.

import type { Core } from "../core.ts";
import { Music } from "../music/music.ts";
import { musicOptions } from "../music/options.ts";
import { Parameter, parameterOptions } from "../parameters/parameter.ts";
import { type Kind, namespaceOf, type Part } from "../registry.ts";
import { Mix, mixOptions } from "../routing/mix.ts";
import { Bus, busOptions } from "../routing/sends.ts";
import { classOptions, SoundClass } from "../routing/sound-class.ts";
import { Submix, submixOptions } from "../routing/submix.ts";
import {
  type AnySchema,
  boolean,
  check,
  choice,
  either,
  integer,
  list,
  type OptionsSchema,
  optional,
  options,
  type Parsed,
  pair,
  parse,
  text,
  where,
  wrong,
} from "../schema.ts";
import { checkStreamOptions, loadOptions } from "../sounds/loader.ts";
import { Attenuation, attenuationOptions } from "../space/attenuation.ts";
import { Follower, followerOptions, Lfo, lfoOptions } from "../time/modulators.ts";
import { Cue, type CuePlayer, cueOptions } from "../voices/cue.ts";
import { Group, groupOptions } from "../voices/group.ts";

/** The options of one thing in a bank, as the file has them. */
export type Json = Readonly<Record<string, unknown>>;
export type AnyPart = Part<OptionsSchema>;

/** A bank gives each thing its name as a key. */
function nameless<Entries extends OptionsSchema["entries"]>({ entries }: { entries: Entries }): Omit<Entries, "name"> {
  const { name: _, ...rest } = entries;
  return rest;
}

const filePath = where(
  text("the path of a file"),
  "a path with / between its folders, since JSON takes a single backslash for an escape",
  (path) => !/\p{Cc}/u.test(path),
);
export const fileOption = either(
  "the path of a file, or a list of them",
  filePath,
  where(list(filePath), "a list of at least one file", ({ length }) => length > 0),
);
const { signal: _signal, onProgress: _onProgress, name: _name, ...asLoaded } = loadOptions.entries;

export const soundOptions = options({
  /** Relative to the bank. `{locale}` in it stands for the bank's locale. Of a list, the first that loads is used. */
  file: fileOption,
  /** Load it when it is first played, which makes that play late, and not with the bank. Default false. */
  lazy: optional(boolean, false),
  /** Where in the file it lies, from its first byte to the one after its last. `tutti build` packs sounds so. Default: all of it. */
  bytes: optional(
    where(pair("a first byte and an end", integer(0), integer(0)), "a first byte and a later end", ([a, b]) => b > a),
  ),
  ...asLoaded,
});

export type SoundSettings = Parsed<typeof soundOptions>;

export function parseSound(json: unknown): SoundSettings {
  const settings = parse("load", soundOptions, json);
  checkStreamOptions(settings);
  if (settings.stream && settings.bytes) throw wrong("bytes", "left out for a stream", settings.bytes);
  return settings;
}

export const bankLfoOptions = options({
  /** Default `"lfo"`, unless it has a `submix`. */
  type: optional(choice(["lfo"])),
  ...nameless(lfoOptions),
});

export const bankFollowerOptions = options({
  /** Default `"follower"` for one that has a `submix`. */
  type: optional(choice(["follower"])),
  /** The submix whose amplitude it follows. */
  submix: text("the name of a submix"),
  ...nameless(followerOptions),
});

function createModulator(core: Core, name: string, json: Json): AnyPart {
  const { type, submix, ...rest } = json;
  const follows = check("type", optional(choice(["lfo", "follower"])), type) === "follower" || submix !== undefined;
  parse("modulator", follows ? bankFollowerOptions : bankLfoOptions, json);
  return follows ? new Follower(core, submix as string, { ...rest, name }) : new Lfo(core, { ...rest, name });
}

export interface Section {
  readonly kind: Kind;
  /** What each of its things may be. */
  readonly schemas: readonly AnySchema[];
  /** Sounds have none, since they are loaded. */
  create?(core: Core, name: string, json: Json, player: CuePlayer): AnyPart;
  /** What `configure` can't change. A part for which this changes is made again. */
  identity?(json: Json): unknown;
}

function section(kind: Kind, schema: OptionsSchema, Type: new (core: Core, given: never) => AnyPart): Section {
  const create = (core: Core, name: string, json: Json): AnyPart => new Type(core, { name, ...json } as never);
  return { kind, schemas: [options(nameless(schema))], create };
}

/** In the order in which they are made, which is one in which each comes after all that it can name. */
export const SECTIONS = {
  /** Audio files, as `mixer.load` takes them. A path alone will do. */
  sounds: { kind: "sound", schemas: [fileOption, soundOptions] },
  /** What the game sets, and the sound follows, as `mixer.createParameter` takes them. */
  parameters: { ...section("parameter", parameterOptions, Parameter), identity: ({ values }) => !values },
  /** As `mixer.createSubmix` takes them. `master`, `reverb` and `eq` change the mixer's own. */
  submixes: section("submix", submixOptions, Submix),
  /** As `mixer.createBus` takes them. */
  buses: { ...section("bus", busOptions, Bus), identity: ({ channels = 2 }) => channels },
  /** LFOs and followers, for curves to follow. */
  modulators: {
    kind: "modulator",
    schemas: [bankLfoOptions, bankFollowerOptions],
    create: createModulator,
    identity: ({ submix }) => submix,
  },
  /** Limits on how many voices play at once, as `mixer.createGroup` takes them. */
  groups: section("group", groupOptions, Group),
  /** How voices change with distance, as `mixer.createAttenuation` takes them. */
  attenuations: section("attenuation", attenuationOptions, Attenuation),
  /** Kinds of sound, as `mixer.createSoundClass` takes them. `master` changes the mixer's own. */
  classes: section("class", classOptions, SoundClass),
  /** Snapshots over classes and submixes, as `mixer.createMix` takes them. */
  mixes: section("mix", mixOptions, Mix),
  /** What the game's events sound like, as `mixer.createCue` takes them. */
  cues: {
    kind: "cue",
    schemas: [options(nameless(cueOptions))],
    create: (core, name, json, player) => new Cue(core, player, { name, ...json } as never),
  },
  /** Interactive scores, as `mixer.createMusic` takes them. */
  music: {
    kind: "music",
    schemas: [options(nameless(musicOptions))],
    create: (core, name, json, player) => new Music(core, player, { name, ...json } as never),
  },
  /** As `mixer.createRoom` takes them. `outside` changes the mixer's own. */
  rooms: section("room", roomOptions, Room),
  /** Doors, windows and arches, as `mixer.createPortal` takes them. */
  portals: section("portal", portalOptions, Portal),
} satisfies Record<string, Section>;

export type SectionName = keyof typeof SECTIONS;

/** One named thing of a bank. */
export interface Declaration {
  /** Its kind and name, which no other in a mixer has. */
  readonly key: string;
  readonly section: SectionName;
  readonly name: string;
  readonly json: Json;
  /** The bank that it is from, as errors call that. */
  readonly file: string;
}

export const keyOf = (kind: Kind, name: string): string => `${namespaceOf(kind)} ${name}`;
export const sectionOf = ({ section }: Declaration): Section => SECTIONS[section];
