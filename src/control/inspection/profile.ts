// What the renderer's time and memory go to. It is loaded on first use.
import { NONE } from "../../protocol/commands.ts";
import type { Costs } from "../../protocol/inspection.ts";
import { Table } from "../../protocol/params.ts";
import { Status } from "../../protocol/reports.ts";
import type { BankLibrary } from "../banks/library.ts";
import type { Core } from "../core.ts";
import type { StoredClip } from "../sounds/sound.ts";

/** Something that takes time. */
export interface Cost {
  readonly name: string;
  /** Its time as a share of the time rendered, like `stats.load`. */
  readonly load: number;
}

/** Something that takes memory. */
export interface Holding {
  readonly name: string;
  readonly bytes: number;
}

/** What `mixer.profile` finds. Each list has the dearest first. */
export interface Profile {
  /** Of sound that was timed. */
  readonly seconds: number;
  /** The sum of the stages. */
  readonly load: number;
  /** `"control"`, `"voices"`, `"rooms"`, `"spatializer"`, `"submixes"` and `"limiter"`. */
  readonly stages: readonly Cost[];
  /** With their effects, and without what plays into them. */
  readonly submixes: readonly Cost[];
  /** By type: on each submix, and with no `submix` over all voices. */
  readonly effects: readonly (Cost & { readonly submix: string | undefined })[];
  /** By cue, piece of music or sound, with the voices' effects, and the mean count of those that were rendered. */
  readonly cues: readonly (Cost & { readonly voices: number })[];
  readonly memory: {
    /** As `stats.memory`. */
    readonly bytes: number;
    /** Sounds that share their samples count once in a bank, and each by itself in `sounds`. */
    readonly banks: readonly Holding[];
    readonly sounds: readonly (Holding & { readonly bank: string | undefined })[];
  };
}

const byLoad = <T extends Cost>(costs: T[]): T[] => costs.sort((a, b) => b.load - a.load);
const byBytes = <T extends Holding>(holdings: T[]): T[] =>
  holdings.sort((a, b) => b.bytes - a.bytes || a.name.localeCompare(b.name));
const bytesOf = (clip: StoredClip): number => (clip.isAbsent ? 0 : clip.bytes);

function memoryOf({ link }: Core, clips: Iterable<StoredClip>, library: BankLibrary | undefined): Profile["memory"] {
  const bankOf = new Map<unknown, string | undefined>();
  for (const { sound, owner, file } of library?.listings.values() ?? []) bankOf.set(sound?.entry, owner && file);
  const banks = new Map<string, Set<StoredClip>>();
  const sounds = [...clips].flatMap((clip) =>
    Array.from(clip.users.keys(), (entry) => {
      const bank = bankOf.get(entry);
      if (bank !== undefined) banks.set(bank, (banks.get(bank) ?? new Set()).add(clip));
      return { name: entry.name, bank, bytes: bytesOf(clip) };
    }),
  );
  return {
    bytes: link.host.status[Status.SoundBytes],
    banks: byBytes(
      Array.from(banks, ([name, own]) => ({ name, bytes: [...own].reduce((sum, clip) => sum + bytesOf(clip), 0) })),
    ),
    sounds: byBytes(sounds),
  };
}

/** @internal `names` is by a voice's origin. */
export function profileFrom(
  core: Core,
  costs: Costs,
  names: ReadonlyMap<number, string>,
  clips: Iterable<StoredClip>,
  library: BankLibrary | undefined,
): Profile {
  const submixName = (id: number): string | undefined =>
    id === NONE ? undefined : core.link.holderOf(Table.Submix, id)?.name;
  const cues = new Map<string, { name: string; load: number; voices: number }>();
  for (const [origin, { load, voices }] of costs.origins) {
    const name = names.get(origin) ?? "(ended)";
    cues.set(name, { name, load: load + (cues.get(name)?.load ?? 0), voices: voices + (cues.get(name)?.voices ?? 0) });
  }
  return {
    seconds: costs.seconds,
    load: Object.values(costs.stages).reduce((sum, load) => sum + load),
    stages: byLoad(Object.entries(costs.stages).map(([name, load]) => ({ name, load }))),
    submixes: byLoad(
      [...costs.submixes].flatMap(([id, load]) => [submixName(id) ?? []].flat().map((name) => ({ name, load }))),
    ),
    effects: byLoad(
      costs.effects.map(({ effect, submix, load }) => ({ name: effect, submix: submixName(submix), load })),
    ),
    cues: byLoad([...cues.values()]),
    memory: memoryOf(core, clips, library),
  };
}
