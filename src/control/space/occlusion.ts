import { Command } from "../../protocol/commands.ts";
import { messageOf } from "../../protocol/errors.ts";
import type { ViewOf } from "../../protocol/records.ts";
import type { Report } from "../../protocol/reports.ts";
import type { Vector } from "../../protocol/space.ts";
import { callback, check, type Input, number, optional, options, parse } from "../schema.ts";
import type { Player } from "../voices/player.ts";
import type { Voice } from "../voices/voice.ts";
import { vectorAt } from "./poses.ts";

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
/** New voices may take the rays of this many seconds at once. */
const BURST_SECONDS = 0.1;

/** @internal Runs the game's ray test for new voices, and for those that the renderer asks about. */
export class Occlusion {
  readonly #voices: Player;
  #test: OcclusionTest | undefined;
  #raysPerSecond = 0;
  /** Played since the last batch left. */
  readonly #newVoices: Voice[] = [];
  /** The time by which the rays that new voices have had are earned. */
  #spentUntil = 0;
  readonly #pending = new Set<Voice>();
  #tested = new WeakSet<Voice>();

  constructor(voices: Player) {
    this.#voices = voices;
    voices.core.link.on({ Ray: (ray) => this.#answer(ray) });
    voices.core.link.beforeFlush = () => this.#testNewVoices();
  }

  set(test: OcclusionTest | undefined, given: OcclusionOptions): void {
    const { core, layers } = this.#voices;
    const { raysPerSecond, interval } = parse("setOcclusion", occlusionOptions, given);
    this.#test = check("test", optional(callback<OcclusionTest>()), test);
    this.#raysPerSecond = raysPerSecond;
    this.#voices.onPlay[test ? "add" : "delete"](this.#notePlay);
    core.link.send(Command.Occlusion, {
      raysPerSecond: test ? raysPerSecond : 0,
      intervalFrames: core.link.framesIn(interval),
    });
    if (test) return;
    for (const layer of layers) if (layer && this.#tested.has(layer.voice)) layer.voice.occlude(0, false);
    this.#tested = new WeakSet();
  }

  readonly #notePlay = (voice: Voice): void => void this.#newVoices.push(voice);

  /** An answer leaves with the voice's start, so that no attack comes through a wall. By now the game has the handle. */
  #testNewVoices(): void {
    const { link } = this.#voices.core;
    while (this.#newVoices.length > 0) {
      const voice = this.#newVoices.pop() as Voice;
      this.#spentUntil = Math.max(this.#spentUntil, link.heardTime);
      const ray = this.#spentUntil < link.heardTime + BURST_SECONDS && voice.firstRay();
      if (!ray) continue;
      this.#spentUntil += 1 / this.#raysPerSecond;
      link.send(Command.RayCast, ray);
      this.#cast(voice, ray.from, ray.to);
    }
  }

  #answer({ slot, frame, isClear, from, to }: ViewOf<typeof Report.Ray>): void {
    const { link } = this.#voices.core;
    const voice = this.#voices.layers[slot]?.voice;
    const isStale = frame / link.sampleRate < link.heardTime - STALE_SECONDS;
    if (voice && isClear && this.#tested.has(voice)) voice.occlude(0, false);
    else if (voice && !isClear && !isStale) this.#cast(voice, vectorAt(from, 0), vectorAt(to, 0));
  }

  /** An answer that is no promise takes effect before this returns. */
  async #cast(voice: Voice, from: Vector, to: Vector): Promise<void> {
    const test = this.#test;
    if (!test || this.#pending.has(voice) || this.#pending.size >= this.#raysPerSecond) return;
    this.#pending.add(voice);
    try {
      const given = test(from, to, voice);
      const answer = typeof given === "object" ? await given : given;
      if (test !== this.#test) return;
      voice.occlude(Number(answer ?? 0), !this.#tested.has(voice));
      this.#tested.add(voice);
    } catch (thrown) {
      this.#voices.core.link.warnOnce("callback-failed", `The occlusion test failed: ${messageOf(thrown)}`);
    } finally {
      this.#pending.delete(voice);
    }
  }
}
