// Every built-in parameter. Its row gives the option that starts it, the handle's member, and the renderer's column.
import {
  MAX_ATTENUATIONS,
  MAX_CLASSES,
  MAX_CLOCKS,
  MAX_EFFECT_PARAMS,
  MAX_EFFECTS,
  MAX_EMITTERS,
  MAX_GROUPS,
  MAX_LISTENERS,
  MAX_MODULATIONS,
  MAX_MODULATORS,
  MAX_PITCH,
  MAX_PORTALS,
  MAX_ROOMS,
  MAX_SENDS,
  MAX_SUBMIXES,
  MAX_VOICE_SLOTS,
  MAX_VOLUME,
  MIN_PITCH,
} from "./limits.ts";

export interface ParamRange {
  readonly default: number;
  readonly min: number;
  readonly max: number;
  /** One in `"Hz"` glides and is modulated by octaves, and the others in a straight line. */
  readonly unit?: string | undefined;
  /** Whether it goes no higher than half the sample rate, whatever it is given. */
  readonly isCutoff?: boolean;
}

export type ParamTable = Readonly<Record<string, ParamRange>>;

export const VOLUME: ParamRange = { default: 1, min: 0, max: MAX_VOLUME, unit: "gain" };
export const PITCH: ParamRange = { default: 1, min: MIN_PITCH, max: MAX_PITCH, unit: "ratio" };
const LOWPASS: ParamRange = { default: Infinity, min: 1, max: Infinity, unit: "Hz", isCutoff: true };
/** 0 while muted. It is apart from the volume, which keeps its place. */
const UNMUTED: ParamRange = { default: 1, min: 0, max: 1 };

/** 0 while a solo shuts out the voices that are directly in it. Those below it have their own. */
const ADMITTED = UNMUTED;

export const VOICE_PARAMS = {
  /** Linear. Default 1. */
  volume: VOLUME,
  /** A ratio of speed, from 1/256 to 64. Default 1. A bus has none. */
  pitch: PITCH,
  /** From −1 for left to 1 for right. Default 0. A voice with a position has none. */
  pan: { default: 0, min: -1, max: 1 },
  /** The cutoff in hertz. Default: none, as at half the sample rate and above. */
  lowpass: LOWPASS,
  /** The cutoff in hertz. Default: none, as at 0. */
  highpass: { ...LOWPASS, default: 0, min: 0 },
  /** From 0, the default, to 1. The mixer's occlusion test sets it, and a game without one can. */
  occlusion: { default: 0, min: 0, max: 1 },
} satisfies ParamTable;

export const CLASS_PARAMS = {
  /** Linear. Default 1. */
  volume: VOLUME,
  /** A ratio of speed. Default 1. */
  pitch: PITCH,
  /** In hertz. Of a voice's own cutoff and its classes', the lowest counts. Default: none. */
  lowpass: LOWPASS,
} satisfies ParamTable;

export const SUBMIX_PARAMS = {
  /** Linear. Default 1. */
  volume: VOLUME,
} satisfies ParamTable;

export const PORTAL_PARAMS = {
  /** From 0 for shut to 1, the default, for wide open. */
  open: { default: 1, min: 0, max: 1 },
} satisfies ParamTable;

export const CLASS_COLUMNS = { ...CLASS_PARAMS, unmuted: UNMUTED, admitted: ADMITTED };
export const SUBMIX_COLUMNS = { ...SUBMIX_PARAMS, unmuted: UNMUTED, admitted: ADMITTED };

function indexesOf<T extends object>(table: T): { readonly [Name in keyof T & string as Capitalize<Name>]: number } {
  const names = Object.keys(table).map((name) => name[0].toUpperCase() + name.slice(1));
  return Object.fromEntries(names.map((name, index) => [name, index])) as never;
}

export const VoiceColumn = indexesOf({ ...VOICE_PARAMS, count: 0 });
export const ClassColumn = indexesOf({ ...CLASS_COLUMNS, count: 0 });
export const SubmixColumn = indexesOf({ ...SUBMIX_COLUMNS, count: 0 });
/** An effect's own parameters come first, in the order of its definition. */
export const EffectColumn = { Mix: MAX_EFFECT_PARAMS, Count: MAX_EFFECT_PARAMS + 1 } as const;

export function limitCutoff({ isCutoff }: ParamRange, value: number, sampleRate: number): number {
  return isCutoff ? Math.min(value, sampleRate / 2) : value;
}

/** By column. */
export function defaultsOf(params: ParamTable, sampleRate: number): Float64Array {
  return Float64Array.from(Object.values(params), (range) => limitCutoff(range, range.default, sampleRate));
}

/** The renderer's tables, whose rows the game allots. Those up to the clocks can be given timed commands. */
export const TABLES = {
  voice: { rows: MAX_VOICE_SLOTS, holds: "voices, scheduled and paused ones included," },
  send: { rows: MAX_SENDS, holds: "sends" },
  submix: { rows: MAX_SUBMIXES, holds: "submixes" },
  effect: { rows: MAX_EFFECTS, holds: "effects and procedural voices" },
  class: { rows: MAX_CLASSES, holds: "sound classes" },
  modulator: { rows: MAX_MODULATORS, holds: "modulators, mixes, zones and values of parameters" },
  modulation: { rows: MAX_MODULATIONS, holds: "modulated parameters" },
  portal: { rows: MAX_PORTALS, holds: "portals" },
  clock: { rows: MAX_CLOCKS, holds: "clocks" },
  group: { rows: MAX_GROUPS, holds: "concurrency groups" },
  listener: { rows: MAX_LISTENERS, holds: "listeners" },
  emitter: { rows: MAX_EMITTERS, holds: "emitters" },
  attenuation: { rows: MAX_ATTENUATIONS, holds: "attenuations" },
  room: { rows: MAX_ROOMS, holds: "rooms, with the outside," },
};

export const Table = indexesOf(TABLES);
