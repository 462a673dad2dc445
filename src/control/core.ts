import type { Handlers } from "../protocol/records.ts";
import type { Report } from "../protocol/reports.ts";
import type { Host, Platform } from "./host.ts";
import { Link, type MixerState } from "./link.ts";
import { type Listed, Registry } from "./registry.ts";
import { Catalogue } from "./routing/catalogue.ts";
import { Poses } from "./space/poses.ts";
import { Taps } from "./taps/taps.ts";
import { Calls } from "./time/calls.ts";

/** What takes the reports of one clock. */
export type ClockListener = { -readonly [Name in "Beat" | "Marker" | "Segment"]?: Handlers<typeof Report>[Name] };

/** What a mixer's handles share. It knows none of them. */
export class Core {
  readonly link: Link;
  readonly platform: Platform;
  readonly registry = new Registry();
  readonly calls: Calls;
  readonly catalogue: Catalogue;
  readonly poses: Poses;
  readonly taps: Taps;
  /** The queue writers on this thread, which a renderer that is stuck would never close. */
  readonly openWriters = new Set<{ hangUp(): void }>();
  /** By id. */
  readonly clocks: ClockListener[] = [];
  /** The classes and submixes that are on solo. */
  readonly soloed = new Set<Listed>();
  /** Each is told when any music enters a segment. */
  readonly onSegment = new Set<(music: string | undefined, segment: string, time: number) => void>();
  /** The mixer's, which it sets. */
  state = (): MixerState => "running";
  /** What the renderer holds for the game's queues. */
  queueBytes = 0;
  #sourceIds = 0;
  #randomStreams = 0;

  constructor(host: Host, platform: Platform) {
    this.link = new Link(host);
    this.platform = platform;
    this.calls = new Calls(this.link);
    this.catalogue = new Catalogue(this.link, this.registry);
    this.poses = new Poses(this.link);
    this.taps = new Taps(this.link, platform);
    this.link.on({
      Beat: (report) => this.clocks[report.clock].Beat?.(report),
      Marker: (report) => this.clocks[report.clock].Marker?.(report),
      Segment: (report) => this.clocks[report.clock].Segment?.(report),
    });
  }

  /** These are never used again. */
  nextSourceId(): number {
    return this.#sourceIds++;
  }

  /** Each effect and procedural voice draws from a stream of its own, so that none disturbs another's numbers. */
  nextRandomStream(name?: string): number {
    // A named part's does not depend on what was made before it.
    if (name !== undefined) {
      let hash = 0x811c9dc5;
      for (let i = 0; i < name.length; i++) hash = Math.imul(hash ^ name.charCodeAt(i), 0x01000193);
      return 0x10000000 | (hash >>> 4);
    }
    this.#randomStreams = (this.#randomStreams + 1) & 0xfffffff;
    return this.#randomStreams;
  }
}
