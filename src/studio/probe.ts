import type { Mixer } from "../control/mixer.ts";
import type { Parameter } from "../control/parameters/parameter.ts";
import type { Submix } from "../control/routing/submix.ts";
import type { Voice } from "../control/voices/voice.ts";
import { joinSamples } from "../dsp/blocks.ts";
import { messageOf } from "../protocol/errors.ts";
import { Calls } from "./calls.ts";
import type { FromGame, Happening, Message, ToGame } from "./messages.ts";

const TICK_MILLISECONDS = 50;
/** The most that one tick carries, so that a large game's thread is not held up. */
const MOST_HAPPENINGS = 500;

/** Answers pages' calls, and while any watches tells them what happens. `send` may drop a tick. */
export class Probe {
  readonly #mixer: Mixer;
  readonly #send: (message: Message<FromGame>) => void;
  readonly #calls: Calls;
  /** What ends the watching. */
  #removers: (() => unknown)[] = [];
  readonly #meters = new Map<Submix, () => void>();
  #levels: Record<number, number[]> = {};
  #happenings: Happening[] = [];
  #blocks: Float32Array[][] = [];
  readonly #values = new Map<Parameter, number | string>();
  #underruns = 0;

  constructor(mixer: Mixer, send: (message: Message<FromGame>) => void) {
    this.#mixer = mixer;
    this.#send = send;
    this.#calls = new Calls(mixer);
  }

  async receive(body: ToGame): Promise<void> {
    if ("watched" in body) return body.watched && this.#mixer.state !== "closed" ? this.#watch() : this.stop();
    const { call, args, page, request } = body;
    try {
      const answer = await (Calls.prototype[call as keyof Calls] as (...given: unknown[]) => unknown).call(
        this.#calls,
        ...args,
      );
      this.#send(
        answer instanceof Float32Array
          ? { body: { page, request }, floats: answer }
          : { body: { page, request, answer } },
      );
    } catch (error) {
      this.#send({ body: { page, request, error: messageOf(error) } });
    }
  }

  stop(): void {
    for (const remove of [...this.#removers.splice(0), ...this.#meters.values()]) remove();
    for (const part of this.#calls.soloed) part.solo = false;
    for (const held of [this.#meters, this.#values, this.#calls.soloed]) held.clear();
    this.#happenings = [];
    this.#blocks = [];
    this.#levels = {};
  }

  #watch(): void {
    const mixer = this.#mixer;
    const { onPlay } = mixer.player;
    const { onSegment } = mixer.core;
    this.#values.clear();
    if (this.#removers.length > 0) return;
    const timer = setInterval(() => this.#tick(), TICK_MILLISECONDS);
    // In Node, it must not keep a game alive that has ended.
    timer.unref?.();
    this.#underruns = mixer.stats.underruns;
    onPlay.add(this.#notePlay);
    onSegment.add(this.#noteSegment);
    for (const voice of new Set(mixer.player.layers.map((layer) => layer?.voice))) if (voice) this.#awaitEnd(voice);
    this.#removers = [
      () => clearInterval(timer),
      () => onPlay.delete(this.#notePlay),
      () => onSegment.delete(this.#noteSegment),
      mixer.on("refused", ({ name, cause }) => this.#note({ kind: "refused", name, cause })),
      mixer.master.onBuffer((buffer) =>
        this.#blocks.push(Array.from({ length: mixer.channels }, (_, i) => buffer.getChannelData(i))),
      ),
    ];
  }

  #note(happening: Omit<Happening, "time">, time = this.#mixer.time): void {
    const isRoutine = happening.kind === "play" || happening.kind === "end";
    if (this.#removers.length > 0 && this.#happenings.length < (isRoutine ? 1 : 2) * MOST_HAPPENINGS)
      this.#happenings.push({ time, ...happening });
  }

  readonly #awaited = new WeakSet<Voice>();

  #awaitEnd(voice: Voice): void {
    if (this.#awaited.has(voice)) return;
    this.#awaited.add(voice);
    void voice.ended.then((value) => {
      const kind = value === "stolen" ? value : "end";
      this.#note({
        kind,
        name: voice.name,
        voice: this.#calls.idOf(voice),
        value,
        cause: value === "stolen" ? voice.fate : undefined,
      });
    });
  }

  readonly #notePlay = (voice: Voice): void => {
    if (voice.fate) return;
    this.#note({ kind: "play", name: voice.name, voice: this.#calls.idOf(voice) });
    this.#awaitEnd(voice);
  };

  readonly #noteSegment = (name: string | undefined, value: string, time: number): void =>
    this.#note({ kind: "music", name: name ?? "music", value }, time);

  #tick(): void {
    const mixer = this.#mixer;
    const { time, state, stats, sampleRate, channels } = mixer;
    if (state === "closed") this.stop();
    for (const submix of state === "closed" ? [] : mixer.core.registry.all<Submix>("submix")) {
      const follow = (levels: number[]): unknown => (this.#levels[submix.row.id] = levels);
      if (!this.#meters.has(submix))
        this.#meters.set(
          submix,
          submix.onEnvelope(follow, { attack: 0, release: 0.25, interval: TICK_MILLISECONDS / 1000 }),
        );
    }
    for (const submix of this.#meters.keys()) if (submix.removed) this.#meters.delete(submix);
    for (const parameter of mixer.parameters as Iterable<Parameter>) {
      if (this.#values.get(parameter) !== parameter.value)
        this.#note({ kind: "parameter", name: parameter.name, value: parameter.value });
      this.#values.set(parameter, parameter.value);
    }
    if (stats.underruns > this.#underruns)
      this.#note({ kind: "underrun", name: "Underrun", value: stats.underruns - this.#underruns });
    this.#underruns = stats.underruns;
    const tick = {
      time,
      state,
      stats,
      sampleRate,
      channels,
      levels: this.#levels,
      happenings: this.#happenings.splice(0),
    };
    const blocks = this.#blocks.splice(0);
    this.#send({
      body: { tick },
      floats: joinSamples(
        Array.from({ length: channels }, (_, channel) => blocks.map((block) => block[channel])).flat(),
      ),
    });
  }
}
