// The studio's questions and changes, as a game carries them out.
import type { Bank } from "../control/banks/bank.ts";
import { BUILT_IN } from "../control/built-ins.generated.ts";
import type { Explanation } from "../control/inspection/causes.ts";
import type { Profile } from "../control/inspection/profile.ts";
import type { Mixer } from "../control/mixer.ts";
import type { RowParam } from "../control/param.ts";
import type { SoundClass } from "../control/routing/sound-class.ts";
import type { Submix } from "../control/routing/submix.ts";
import type { Portal, Room } from "../control/space/room.ts";
import type { Zone } from "../control/space/zone.ts";
import type { Layer } from "../control/voices/layer.ts";
import type { Voice } from "../control/voices/voice.ts";
import { Command } from "../protocol/commands.ts";
import { messageOf } from "../protocol/errors.ts";
import { SURVEY_SLOTS, Surveyed, type VoiceSnapshot } from "../protocol/inspection.ts";
import { Table } from "../protocol/params.ts";
import { FIRST_EMITTER_POSE, FIRST_LISTENER_POSE, type Vector } from "../protocol/space.ts";
import type { Bounds, Layout, Outline, Scene, Strip, VoiceLabel } from "./messages.ts";

/** The most that one scene carries, so that a large game's thread is not held up. */
const MOST_SHAPES = 1500;
/** A float holds whole numbers up to this. */
const MOST_IDS = 2 ** 24;

type Tree = "submix" | "class";

/** A piece of music has several classes, and is shown as one. */
const shownFor = (own: SoundClass): SoundClass => (own.music && own.parent?.music ? own.parent : own);

function knobsOf(effect: object): Strip["effects"][0]["knobs"] {
  const params = Object.keys(effect).map((name) => [name, (effect as Record<string, RowParam>)[name]] as const);
  return params.flatMap(([name, param]) => {
    const range = param?.cell?.range;
    return range ? { name, value: param.value, min: range.min, max: range.max, unit: range.unit } : [];
  });
}

/** What a page can ask of a game. */
export class Calls {
  /** What pages have put on solo, which must not outlast them. */
  readonly soloed = new Set<Submix | SoundClass>();
  readonly #mixer: Mixer;
  readonly #ids = new WeakMap<object, number>();
  readonly #keys = new WeakMap<object, string>();
  #nextId = 1;
  /** By id, as of the last survey. */
  #layers = new Map<number, Layer<Voice>>();

  constructor(mixer: Mixer) {
    this.#mixer = mixer;
  }

  idOf(thing: object): number {
    if (!this.#ids.has(thing)) this.#ids.set(thing, this.#nextId++ % MOST_IDS);
    return this.#ids.get(thing) as number;
  }

  layout(): Layout {
    const { registry, catalogue } = this.#mixer.core;
    const stripOf = (part: Submix | SoundClass): Strip => ({
      id: part.row.id,
      name: "music" in part && part.music ? `♪ ${part.music}` : part.name,
      parent: part.parent?.row.id,
      volume: part.volume.value,
      muted: part.muted,
      solo: part.solo,
      effects: Array.from("effects" in part ? part.effects : [], (effect) => ({
        type: effect.type,
        bypassed: effect.bypassed,
        knobs: knobsOf(effect),
      })),
    });
    return {
      submix: registry.all<Submix>("submix").map(stripOf),
      class: registry
        .all<SoundClass>("class")
        .filter((each) => shownFor(each) === each)
        .map(stripOf),
      effectTypes: [
        ...BUILT_IN.effect,
        ...catalogue.contents.flatMap(({ kind, signature }) => (kind === "effect" ? signature : [])),
      ].map(({ name }) => name),
    };
  }

  setStrip(
    tree: Tree,
    id: number,
    { volume, muted, solo }: { volume?: number; muted?: boolean; solo?: boolean },
  ): void {
    const part = this.#strip<Submix | SoundClass>(tree, id);
    if (volume !== undefined) part.volume.set(volume);
    if (muted !== undefined) part.muted = muted;
    if (solo === undefined) return;
    part.solo = solo;
    this.soloed.add(part);
  }

  setEffect(submix: number, index: number, name: string, value: number | boolean): void {
    const effect = this.#strip<Submix>("submix", submix).effects.get(index);
    if (typeof value === "boolean") effect.bypassed = value;
    else effect[name].set(value);
  }

  addEffect(submix: number, type: string): void {
    this.#strip<Submix>("submix", submix).effects.add({ type });
  }

  removeEffect(submix: number, index: number): void {
    this.#strip<Submix>("submix", submix).effects.remove(index);
  }

  /** A row for each layer of each voice. The slots are asked for in turn, so that no block has to answer for all. */
  async survey(): Promise<Float32Array> {
    const { core, player } = this.#mixer;
    const rows = new Float32Array((1 + Surveyed.Count) * (player.layers.length + SURVEY_SLOTS));
    const found = new Map<number, Layer<Voice>>();
    for (let first = 0, count = player.layers.length; first < count; first += SURVEY_SLOTS) {
      const layers = player.layers.slice(first, first + SURVEY_SLOTS);
      const table = (await core.link.ask(Command.Survey, { firstSlot: first })) as Float32Array;
      for (const [slot, layer] of layers.entries()) {
        if (!layer?.row.owned || table[slot * Surveyed.Count + Surveyed.State] === 0) continue;
        const at = (1 + Surveyed.Count) * found.size;
        rows[at] = this.idOf(layer);
        for (let i = 0; i < Surveyed.Count; i++) rows[at + 1 + i] = table[slot * Surveyed.Count + i];
        found.set(rows[at], layer);
      }
    }
    this.#layers = found;
    return rows.subarray(0, (1 + Surveyed.Count) * found.size);
  }

  labels(ids: readonly number[]): VoiceLabel[] {
    return ids.flatMap((id) => {
      const layer = this.#layers.get(id);
      if (!layer) return [];
      const { name, soundClass, submix, plan } = layer.voice;
      const { maxDistance } = plan.attenuation.settings;
      const range = Number.isFinite(maxDistance) ? maxDistance : undefined;
      return {
        id,
        name,
        sound: layer.plan.entry.name,
        class: shownFor(soundClass).row.id,
        submix: submix?.row.id,
        range,
      };
    });
  }

  explain(id: number): Promise<Explanation> | undefined {
    return this.#layers.get(id)?.voice.explain();
  }

  profile(seconds: number): Promise<Profile> {
    return this.#mixer.profile({ seconds });
  }

  /** What lies within some bounds, and the paths of some voices. */
  async scene({ west, east, north, south }: Bounds, voices: readonly number[]): Promise<Scene> {
    const { link, registry, poses } = this.#mixer.core;
    const isNear = ({ x, z }: Vector, reach = 0): boolean =>
      x + reach > west && x - reach < east && z + reach > north && z - reach < south;
    const outlines = [
      ...registry.all<Zone>("zone").map(({ name, settings }) => ({ kind: "zone", name, ...settings })),
      ...registry
        .all<Room>("room")
        .flatMap(({ name, settings }) =>
          [{ ...settings, name }, ...(settings.boxes ?? [])].map((box) => ({ kind: "room", ...box })),
        ),
      ...registry
        .all<Portal>("portal")
        .map(({ settings, open }) => ({ kind: "portal", ...settings, open: open.value })),
    ] as Outline[];
    const listeners = link.idsIn(Table.Listener).map((id) => {
      const { position, axes } = poses.poseAt(FIRST_LISTENER_POSE + id);
      return { position, forward: { x: axes[6], y: axes[7], z: axes[8] } };
    });
    const emitters = link
      .idsIn(Table.Emitter)
      .flatMap((id) =>
        poses.isPositional(FIRST_EMITTER_POSE + id) ? poses.poseAt(FIRST_EMITTER_POSE + id).position : [],
      );
    const traced = voices.map(async (voice) => {
      const { row } = this.#layers.get(voice) ?? {};
      const [snapshot] = row?.owned ? ((await link.ask(Command.Inspect, { slot: row.id })) as VoiceSnapshot[]) : [];
      return snapshot?.paths.map(({ points, volume, throughWalls }) => ({ voice, points, volume, throughWalls })) ?? [];
    });
    return {
      listeners,
      emitters: emitters.filter((position) => isNear(position)).slice(0, MOST_SHAPES),
      outlines: outlines
        .filter(
          ({ position, size, radius = 0 }) =>
            position && isNear(position, radius + Math.hypot(size?.x ?? 0, size?.z ?? 0)),
        )
        .slice(0, MOST_SHAPES)
        .map(({ kind, name, position, size, orientation, radius, open }) => ({
          kind,
          name,
          position,
          size,
          orientation,
          radius,
          open,
        })),
      paths: (await Promise.all(traced)).flat(),
    };
  }

  /** An id changes with what its bank says. */
  banks(): number[] {
    return this.#banks().map(({ json }) => this.idOf(json));
  }

  /** It has a `key` if a page has sent it. */
  bankJson(id: number): { json: unknown; key: string | undefined } {
    const { json } = this.#bank(id);
    return { json, key: this.#keys.get(json) };
  }

  /** Resolves with the bank's new id, or with why it keeps the old. */
  async editBank(id: number, json: object, key: string): Promise<number | string> {
    const bank = this.#bank(id);
    try {
      await bank.redraft(json);
    } catch (error) {
      return messageOf(error);
    }
    this.#keys.set(bank.json, key);
    return this.idOf(bank.json);
  }

  #banks(): Bank[] {
    const owners = new Set(
      Array.from(this.#mixer.banks?.listings.values() ?? [], ({ owner }) => owner as Bank | undefined),
    );
    return [...owners].flatMap((bank) => (bank?.json ? bank : []));
  }

  #bank(id: number): Bank {
    const bank = this.#banks().find(({ json }) => this.idOf(json) === id);
    if (!bank) throw new Error("The game has reloaded or unloaded that bank");
    return bank;
  }

  #strip<T>(tree: Tree, id: number): T {
    return this.#mixer.core.link.holderOf(tree === "submix" ? Table.Submix : Table.Class, id) as T;
  }
}
