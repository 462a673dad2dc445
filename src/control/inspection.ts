import { Command, NONE } from "../protocol/commands.ts";
import type { VoiceSnapshot } from "../protocol/inspection.ts";
import type { Vector } from "./check.ts";
import type { Core } from "./core.ts";
import type { Submix } from "./submix.ts";
import type { Voice } from "./voice.ts";

/** A voice as `mixer.inspect` found it. */
export interface VoiceInfo {
  /** For a layered cue, that of one layer. */
  readonly voice: Voice;
  /** That of what it plays. */
  readonly name: string;
  /** Whether it only keeps its place in time. */
  readonly virtual: boolean;
  /** Linear: its own volume times its class's and its attenuation, as of a few blocks ago. */
  readonly volume: number;
  /** In metres. */
  readonly position: Vector | undefined;
}

/** What a mixer is doing, for a debug view. */
export interface Inspection {
  /** Oldest first. Each has its `parent`, `volume` and `effects`. */
  readonly submixes: readonly Submix[];
  /** Those that have started and not ended, oldest first. */
  readonly voices: readonly VoiceInfo[];
}

/** Asks the renderer about its voices. */
export class Inspector {
  readonly #core: Core;
  readonly #waiting: ((inspection: Inspection) => void)[] = [];
  readonly #waitingForPlayheads: ((frame: number) => void)[] = [];

  constructor(core: Core) {
    this.#core = core;
  }

  ask(): Promise<Inspection> {
    const inspection = new Promise<Inspection>((resolve) => this.#waiting.push(resolve));
    if (this.#core.link.closed) this.close();
    else this.#core.link.send(Command.Inspect);
    return inspection;
  }

  answer(snapshots: readonly VoiceSnapshot[]): void {
    const voices = snapshots.map(({ slot, ...facts }) => {
      const voice = this.#core.voices[slot] as Voice;
      return { voice, name: voice.plan.entry.name, ...facts };
    });
    this.#waiting.shift()?.({ submixes: this.#core.routes.submixes(), voices });
  }

  /** Resolves with `NONE` if the voice has ended. */
  askPlayhead(slot: number): Promise<number> {
    this.#core.link.send(Command.ReadPlayhead, slot);
    return new Promise((resolve) => this.#waitingForPlayheads.push(resolve));
  }

  answerPlayhead(frame: number): void {
    this.#waitingForPlayheads.shift()?.(frame);
  }

  close(): void {
    for (const resolve of this.#waitingForPlayheads.splice(0)) resolve(NONE);
    while (this.#waiting.length > 0) this.answer([]);
  }
}
