// What banks do with their sounds, read from their JSON, so that it needs neither a mixer nor a game's own effects.

import type { Json, SoundSettings } from "../control/banks/sections.ts";
import { BUILT_IN } from "../control/built-ins.generated.ts";
import { isObject } from "../control/schema.ts";
import type { ParsedSpan } from "../control/sounds/source.ts";
import type { Decoded } from "../protocol/decode-jobs.ts";
import type { BankFile } from "./bank-file.ts";

/** One way in which a cue plays a sound. The spans are the very objects of the cue's declaration. */
export interface Play {
  readonly region: ParsedSpan | string | undefined;
  readonly loop: ParsedSpan | boolean | undefined;
}

const objectOr = (value: unknown): Json => (isObject(value) ? (value as Json) : {});

/** By the name of a sound, which may be of none of these banks. It follows `CueDrawer`. */
export function playsOf(banks: readonly BankFile[]): Map<string, Play[]> {
  const declarations = banks.flatMap((bank) => bank.declarations);
  const cues = new Map(declarations.flatMap(({ section, name, json }) => (section === "cues" ? [[name, json]] : [])));
  const sounds = new Set(banks.flatMap((bank) => [...bank.sounds.keys()]));
  const plays = new Map<string, Play[]>();
  const numbers = new Map<unknown, number>();
  const numberOf = (value: unknown): number => numbers.get(value) ?? numbers.set(value, numbers.size).size - 1;
  // Cues that hold each other many times over, or in a circle, are gone through once for each way.
  const visits = new Map<string, [Json, Play]>();
  const visit = (cue: Json, play: Play): void =>
    void visits.set([cue, play.region, play.loop].map(numberOf).join(), [cue, play]);
  for (const cue of cues.values()) visit(cue, objectOr(cue.defaults) as unknown as Play);
  for (const [cue, outer] of visits.values()) {
    const loop = cue.mode === "scatter" ? false : (outer.loop ?? (cue.start || cue.end ? true : undefined));
    const body = (Array.isArray(cue.sounds) ? cue.sounds : []).map((item) => [item, loop]);
    for (const [given, inherited] of [...body, [cue.start, false], [cue.end, false]]) {
      const item: Json = isObject(given) ? (given as Json) : { sound: given };
      if (typeof item.sound !== "string") continue;
      const play = { region: item.region ?? outer.region, loop: item.loop ?? inherited } as Play;
      const inner = sounds.has(item.sound) ? undefined : cues.get(item.sound);
      if (inner) visit(inner, play);
      else plays.get(item.sound)?.push(play) ?? plays.set(item.sound, [play]);
    }
  }
  return plays;
}

/** The names of the sounds that music has as stems. */
export function stemsOf(banks: readonly BankFile[]): Set<unknown> {
  const music = banks.flatMap((bank) => bank.declarations).filter(({ section }) => section === "music");
  const stems = music.flatMap(({ json }) =>
    Object.values(objectOr(json.segments)).flatMap((segment) => objectOr(segment).stems),
  );
  return new Set(stems.map((stem) => objectOr(stem).sound ?? stem));
}

/** A part of a sound, in seconds. */
export type Stretch = readonly [start: number, end: number];

/** The part of a stretch that a span leaves. `rate` is that of its frames. */
export const cut = (span: ParsedSpan | undefined, rate: number, [first, last]: Stretch): Stretch => [
  Math.max(first, span?.start ?? (span?.startFrame ?? 0) / rate),
  Math.min(last, span?.end ?? (span?.endFrame ?? Infinity) / rate),
];

/** The parts of a sound that repeat: its file's own loop, and those of its plays. It follows `Planner.planLayer`. */
export function loopsOf(sound: Decoded, settings: SoundSettings, plays: readonly Play[]): Stretch[] {
  const { sampleRate, frames, loop: points } = sound;
  const loadedRate = Math.min(sampleRate, settings.maxSampleRate ?? sampleRate);
  const whole: Stretch = [0, frames / sampleRate];
  const own = points && cut(points, sampleRate, whole);
  const played = plays.flatMap(({ region, loop }): Stretch[] => {
    if (!loop) return [];
    const part =
      typeof region === "string" ? cut(settings.sprites[region], sampleRate, whole) : cut(region, loadedRate, whole);
    if (loop !== true) return [cut(loop, loadedRate, part)];
    return own && own[0] >= part[0] && own[1] <= part[1] ? [] : [part];
  });
  const all = [...(own ? [own] : []), ...played].filter(([start, end]) => end > start);
  return [...new Map(all.map((stretch) => [stretch.join(), stretch])).values()];
}

/** The names that effects and procedural sources take as audio. Of a game's own, any text may be one. */
export function namesInEffects(banks: readonly BankFile[]): Set<string> {
  const names = new Set<string>();
  const search = (value: unknown): void => {
    if (typeof value !== "object" || value === null) return;
    const { type, sidechain: _, ...rest } = value as Json;
    const builtIn = [...BUILT_IN.effect, ...BUILT_IN.source].find(({ name }) => name === type);
    for (const [key, inner] of Object.entries(rest)) {
      if (typeof inner !== "string") search(inner);
      else if (typeof type === "string" && (!builtIn || builtIn.data?.[key]?.audio)) names.add(inner);
    }
  };
  for (const { section, json } of banks.flatMap((bank) => bank.declarations))
    if (section !== "modulators" && section !== "sounds") search(json);
  return names;
}
