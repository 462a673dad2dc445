import { Command } from "../protocol/commands.ts";
import { messageOf } from "../protocol/errors.ts";
import { checkFunction, checkNumber, checkOptions, type Vector } from "./check.ts";
import type { Core } from "./core.ts";
import type { Voice } from "./voice.ts";

/** Says whether, or from 0 to 1 how far, something stands between a listener and a voice. */
export type OcclusionTest = (
  listener: Vector,
  source: Vector,
  voice: Voice,
) => boolean | number | PromiseLike<boolean | number>;

/** The budget for `mixer.setOcclusion`'s test. */
export interface OcclusionOptions {
  /** The most calls of the test in a second, over all voices. Default 240. */
  raysPerSecond?: number;
  /** The fewest seconds between two calls for one voice. Default 0.1. */
  interval?: number;
}

/** A request older than this many seconds is dropped, so that a game that has stalled is not buried in them. */
const STALE_SECONDS = 0.1;

/** Runs the game's ray test for the voices that the renderer asks about. */
export class Occlusion {
  readonly #core: Core;
  #test: OcclusionTest | undefined;
  #mostPending = 0;
  readonly #pending = new Set<Voice>();
  #tested = new WeakSet<Voice>();

  constructor(core: Core) {
    this.#core = core;
  }

  set(test: OcclusionTest | undefined, options: OcclusionOptions): void {
    const { link, voices } = this.#core;
    const { raysPerSecond = 240, interval = 0.1 } = checkOptions("setOcclusion's options", options, [
      "raysPerSecond",
      "interval",
    ]);
    const settings = [
      checkNumber("raysPerSecond", raysPerSecond, 1, 1e5),
      link.framesIn(checkNumber("interval", interval, 0)),
    ];
    this.#test = test === undefined ? undefined : checkFunction("test", test);
    this.#mostPending = Math.ceil(raysPerSecond);
    link.send(Command.Occlusion, ...(test ? settings : [0, 0]));
    if (test) return;
    for (const voice of voices) if (voice && this.#tested.has(voice)) voice.occlude(0, false);
    this.#tested = new WeakSet();
  }

  /** Takes a `Ray` report's arguments. */
  cast([slot, frame, ...points]: Float64Array): void {
    const { link, voices } = this.#core;
    const test = this.#test;
    const voice = voices[slot];
    const isStale = frame / link.sampleRate < link.heardTime - STALE_SECONDS;
    if (!test || !voice || isStale || this.#pending.has(voice) || this.#pending.size >= this.#mostPending) return;
    const [listener, source] = [0, 3].map((at) => ({ x: points[at], y: points[at + 1], z: points[at + 2] }));
    this.#pending.add(voice);
    new Promise<boolean | number>((resolve) => resolve(test(listener, source, voice)))
      .then((answer) => {
        if (test !== this.#test) return;
        voice.occlude(Number(answer ?? 0), !this.#tested.has(voice));
        this.#tested.add(voice);
      })
      .catch((thrown: unknown) => link.warnOnce("callback-failed", `The occlusion test failed: ${messageOf(thrown)}`))
      .finally(() => this.#pending.delete(voice));
  }
}
