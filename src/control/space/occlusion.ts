import { Command } from "../../protocol/commands.ts";
import { messageOf } from "../../protocol/errors.ts";
import type { ViewOf } from "../../protocol/records.ts";
import type { Report } from "../../protocol/reports.ts";
import type { Vector } from "../../protocol/space.ts";
import { callback, check, type Input, number, optional, options, parse } from "../schema.ts";
import type { Voice, VoiceHost } from "../voices/voice.ts";

/** Says whether, or from 0 to 1 how far, something stands between a listener and a voice. */
export type OcclusionTest = (
  listener: Vector,
  source: Vector,
  voice: Voice,
) => boolean | number | PromiseLike<boolean | number>;

const occlusionOptions = options({
  /** The most calls of the test in a second, over all voices. Default 240. */
  raysPerSecond: optional(number(1, 1e5), 240),
  /** The fewest seconds between two calls for one voice. Default 0.1. */
  interval: optional(number(0), 0.1),
});

/** The budget for `mixer.setOcclusion`'s test. */
export interface OcclusionOptions extends Input<typeof occlusionOptions> {}

/** A request older than this many seconds is dropped, so that a game that has stalled is not buried in them. */
const STALE_SECONDS = 0.1;

/** @internal Runs the game's ray test for the voices that the renderer asks about. */
export class Occlusion {
  readonly #voices: VoiceHost;
  #test: OcclusionTest | undefined;
  #mostPending = 0;
  readonly #pending = new Set<Voice>();
  #tested = new WeakSet<Voice>();

  constructor(voices: VoiceHost) {
    this.#voices = voices;
    voices.core.link.on({ Ray: (ray) => this.#cast(ray) });
  }

  set(test: OcclusionTest | undefined, given: OcclusionOptions): void {
    const { core, layers } = this.#voices;
    const { raysPerSecond, interval } = parse("setOcclusion", occlusionOptions, given);
    this.#test = check("test", optional(callback<OcclusionTest>()), test);
    this.#mostPending = Math.ceil(raysPerSecond);
    core.link.send(Command.Occlusion, {
      raysPerSecond: test ? raysPerSecond : 0,
      intervalFrames: core.link.framesIn(interval),
    });
    if (test) return;
    for (const layer of layers) if (layer && this.#tested.has(layer.voice)) layer.voice.occlude(0, false);
    this.#tested = new WeakSet();
  }

  #cast({ slot, frame, fromX, fromY, fromZ, toX, toY, toZ }: ViewOf<typeof Report.Ray>): void {
    const { link } = this.#voices.core;
    const test = this.#test;
    const voice = this.#voices.layers[slot]?.voice;
    const isStale = frame / link.sampleRate < link.heardTime - STALE_SECONDS;
    if (!test || !voice || isStale || this.#pending.has(voice) || this.#pending.size >= this.#mostPending) return;
    this.#pending.add(voice);
    new Promise<boolean | number>((resolve) =>
      resolve(test({ x: fromX, y: fromY, z: fromZ }, { x: toX, y: toY, z: toZ }, voice)),
    )
      .then((answer) => {
        if (test !== this.#test) return;
        voice.occlude(Number(answer ?? 0), !this.#tested.has(voice));
        this.#tested.add(voice);
      })
      .catch((thrown: unknown) => link.warnOnce("callback-failed", `The occlusion test failed: ${messageOf(thrown)}`))
      .finally(() => this.#pending.delete(voice));
  }
}
