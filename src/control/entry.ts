import { Command } from "../protocol/commands.ts";
import type { LoopPoints } from "../protocol/pcm.ts";
import type { Link } from "./link.ts";

/** The game thread's record of one of the renderer's sources. */
export class SourceEntry {
  readonly link: Link;
  readonly id: number;
  readonly name: string;
  readonly kind: "clip" | "stream" | "queue" | "bus" | "generator";
  /** In hertz. */
  readonly sampleRate: number;
  /** 0 for a source with no length. */
  frames = 0;
  loop: LoopPoints | undefined = undefined;
  sprites: ReadonlyMap<string, LoopPoints> = new Map();
  /** Voices that have been played from it and have not ended. */
  voices = 0;
  unloaded = false;
  /** Whether a memory budget has dropped its samples. */
  evicted = false;
  /** Whether it ever has. This thread can't tell just when they are back, so no effect may have them after that. */
  wasEvicted = false;
  /** Whether an effect uses its samples, so that they must stay. */
  pinned = false;
  /** Whether its voices carry voice chat, and so outlast the stopping of their class. */
  carriesChat = false;
  /** Called when a voice is played from it, and when one ends. */
  onUse: ((starts: boolean) => void) | undefined = undefined;
  onUnload: (() => void) | undefined = undefined;

  constructor(link: Link, id: number, kind: SourceEntry["kind"], sampleRate: number, name: string) {
    this.name = name;
    this.link = link;
    this.id = id;
    this.kind = kind;
    this.sampleRate = sampleRate;
  }

  get isSeekable(): boolean {
    return this.kind === "clip" || this.kind === "stream";
  }

  isInMemoryOf(link: Link): boolean {
    return link === this.link && this.kind === "clip" && !this.unloaded && !this.wasEvicted;
  }

  pin(): number {
    this.pinned = true;
    return this.id;
  }

  unload(): void {
    if (this.unloaded) return;
    this.unloaded = true;
    this.link.send(Command.Unload, this.id);
    this.onUnload?.();
  }
}
