// Markers as events and as times, for a voice or a piece of music.

import { Command } from "../../protocol/commands.ts";
import type { MarkerPoint } from "../../protocol/music.ts";
import type { Marker } from "../../protocol/pcm.ts";

import type { Core } from "../core.ts";
import { Delegates } from "../events.ts";
import type { Row } from "../link.ts";
import { listOf, wrong } from "../schema.ts";
import type { SourceEntry } from "../sounds/source.ts";
import { Clock, MarkerTime } from "./clock.ts";

/** A marker is being passed. It arrives before it is heard, by about the mixer's latency. */
export interface MarkerEvent {
  readonly name: string;
  /** Whether this is the end of a region. Its start has an event too. */
  readonly isEnd: boolean;
  /** It is heard when `mixer.heardTime` reaches this. */
  readonly time: number;
}

/** The name of the region that is all of a layer. No marker can have it. */
export const WHOLE = "";

/** Throws unless it is one of the names. */
export function checkMarker(where: string, name: string, markers: readonly Marker[]): void {
  const names = new Set(markers.map((marker) => marker.name));
  if (!names.has(name))
    throw wrong(
      where,
      names.size > 0 ? `one of the markers ${listOf(names)}` : "a marker's name, and there is none",
      name,
      RangeError,
    );
}

/** Gives names numbers, which last while sounds are changed. */
export class Ids {
  readonly names: string[] = [];
  readonly #ids = new Map<string, number>();

  of(name: string): number {
    if (!this.#ids.has(name)) this.#ids.set(name, this.names.push(name) - 1);
    return this.#ids.get(name) as number;
  }
}

/** A clock that a voice or a score leads, and the markers that it is told of. */
export class MarkerTrack {
  readonly clock: Clock;
  readonly delegates: Delegates<MarkerEvent>;
  readonly #core: Core;
  readonly #ids = new Ids();

  constructor(core: Core) {
    this.#core = core;
    this.clock = new Clock(core, {}, true);
    this.delegates = new Delegates(core.link, "onMarker");
    core.clocks[this.clock.row.id].Marker = ({ id, frame }) =>
      this.delegates.call({ name: this.#ids.names[id >> 1], isEnd: id % 2 === 1, time: frame / core.link.sampleRate });
  }

  idOf(name: string): number {
    return 2 * this.#ids.of(name);
  }

  timeOf(name: string): MarkerTime {
    return new MarkerTime(this.clock, this.idOf(name));
  }

  /** The points from `first` to `last`, in order. Where one region ends and another starts, the end comes first. */
  pointsOf(
    markers: readonly Marker[],
    frameOf: (seconds: number) => number,
    first: number,
    last: number,
  ): MarkerPoint[] {
    const points = markers.flatMap(({ name, start, end }) => [
      { id: this.idOf(name), frame: frameOf(start) },
      ...(end !== undefined && frameOf(start) < last
        ? [{ id: this.idOf(name) + 1, frame: Math.min(last, frameOf(end)) }]
        : []),
    ]);
    const inside = points.filter(({ id, frame }) => frame <= last && (id % 2 === 0 ? frame >= first : frame > first));
    return inside.sort((a, b) => a.frame - b.frame || (b.id % 2) - (a.id % 2) || a.id - b.id);
  }

  /** Follows the layers of a voice. */
  watch(
    layers: readonly { row: Row; plan: { entry: SourceEntry; region: { startFrame: number; endFrame: number } } }[],
  ): void {
    const marked = layers.flatMap(({ row, plan: { entry, region } }) => {
      const { sampleRate, markers } = entry;
      const whole = { name: WHOLE, start: region.startFrame / sampleRate, end: entry.frames / sampleRate };
      const frameOf = (seconds: number): number => Math.round(seconds * sampleRate);
      const points = this.pointsOf(
        [whole, ...markers],
        frameOf,
        region.startFrame,
        Math.min(region.endFrame, entry.frames),
      );
      return row.owned && entry.isSeekable ? [{ slot: row.id, markers: points }] : [];
    });
    if (this.clock.row.owned) this.#core.link.send(Command.WatchMarkers, { clock: this.clock.row.id, layers: marked });
  }
}
