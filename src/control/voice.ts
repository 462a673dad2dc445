import type { NoSpecs, ParamSpecs } from "../effects/contract.ts";
import { Command, DEFAULT_RAMP, FIRST_VOICE_CHAIN, NONE, Table } from "../protocol/commands.ts";
import type { EndReason } from "../protocol/events.ts";
import type { Bus } from "./bus.ts";
import { checkOptions, type Vector } from "./check.ts";
import type { Core } from "./core.ts";
import { type EnvelopeOptions, onEnvelope } from "./delegates.ts";
import { beginParams, Effects, type Params } from "./effects.ts";
import { defineParam, guardParams, type Param, ParamRow, RowParam } from "./param.ts";
import { crossfade, type Playable } from "./play.ts";
import type { PlayOptions } from "./play-options.ts";
import { type PoseSender, UP } from "./poses.ts";
import { type Send, Sends } from "./sends.ts";
import type { Submix } from "./submix.ts";
import { NOW, type Time, type TimeOptions, timeOrNow, type When } from "./time.ts";
import { Timeline, type VoiceState } from "./timeline.ts";
import { sourceFrameAt, type VoicePlan } from "./voice-plan.ts";

/** For `voice.stop`. */
export interface StopOptions extends TimeOptions {
  /** Seconds to fade out over, from `at` on. The default of 10 ms leaves no click, and 0 cuts on the frame. */
  fade?: number;
}

/** A playing sound. Once it has ended it ignores calls. */
export class Voice<P extends ParamSpecs = NoSpecs> {
  // First, and apart from its row, so that moving a voice touches one cache line of it.
  #pose: PoseSender | undefined;
  readonly #slot: number;
  /** Linear. */
  declare readonly volume: Param;
  /** A ratio of speed. */
  declare readonly pitch: Param;
  /** From −1 for left to 1 for right. */
  declare readonly pan: Param;
  /** In hertz. Half the sample rate turns it off. */
  declare readonly lowpass: Param;
  /** In hertz. 0 turns it off. */
  declare readonly highpass: Param;
  /** From 0 to 1. The mixer's occlusion test sets it, and a game without one can. */
  declare readonly occlusion: Param;
  /** They act before its filters and volume. */
  readonly effects: Effects;
  /** The parameters of a procedural source. */
  readonly source: Params<P>;
  /** Resolves when its source ends, before its effects' tails do. It never rejects. */
  readonly ended: Promise<EndReason>;
  /** @internal */
  readonly timeline: Timeline;
  /** @internal */
  plan: VoicePlan;
  readonly #core: Core;
  readonly #row: ParamRow;
  /** By `VoiceColumn`. */
  readonly #params: readonly Param[];
  readonly #sourceRow: ParamRow | undefined;
  readonly #sends: Sends;
  #resolveEnded!: (reason: EndReason) => void;
  #parameter: Param | undefined;
  #onReleased: (() => void) | undefined;

  // On the prototype, since defining them for each voice would slow every play.
  static {
    ["volume", "pitch", "pan", "lowpass", "highpass", "occlusion"].forEach((name, column) => {
      defineParam(Voice.prototype, name, function () {
        return this.#params[column];
      });
    });
  }

  /** @internal With a `refusal`, the renderer never hears of the voice. */
  constructor(core: Core, plan: VoicePlan, refusal?: EndReason) {
    const { link } = core;
    const { recipe } = plan;
    const row = new ParamRow(link, Table.Voice, refusal ? NONE : core.voiceIds.take());
    this.#core = core;
    this.#row = row;
    this.plan = plan;
    this.#slot = row.id;
    this.timeline = new Timeline(link.host);
    this.ended = new Promise((resolve) => {
      this.#resolveEnded = resolve;
    });
    this.#params = core.voiceRanges.map((range, column) => new RowParam(row, column, range, plan.params[column]));
    if (refusal) this.#resolveEnded(refusal);
    else this.#create();

    this.#sourceRow = recipe && new ParamRow(link, Table.Effect, refusal ? NONE : core.effectIds.take());
    if (recipe && this.#sourceRow?.owned) {
      link.send(Command.Generate, row.id, this.#sourceRow.id, core.catalogue.kindOf(recipe), core.nextRandomStream());
    }
    this.source = (recipe && this.#sourceRow ? guardParams(beginParams(this.#sourceRow, recipe)) : {}) as Params<P>;
    this.effects = new Effects(core, FIRST_VOICE_CHAIN + row.id, row, plan.effects);
    this.#sends = new Sends(core, row, plan.sends);
    this.#command(Command.Start, plan.start, plan.fadeFrames, plan.equalPower);
  }

  /** A virtual voice is `"playing"` too. */
  get state(): VoiceState {
    return this.#row.owned ? this.timeline.state(this.plan.soundClass.paused) : "ended";
  }

  /** For a cue in `"blend"` mode: the game's number that crossfades its layers. */
  get parameter(): Param | undefined {
    return this.#parameter;
  }

  /** In metres. A voice that had no position is positional from now on. */
  setPosition(position: Vector): void {
    this.#pose?.position(this.#slot, position);
  }

  /** In metres a second, for the Doppler shift. It does not move the voice. */
  setVelocity(velocity: Vector): void {
    this.#pose?.velocity(this.#slot, velocity);
  }

  /** Turns its attenuation's shape. `up` defaults to +Y. */
  setOrientation(forward: Vector, up: Vector = UP): void {
    this.#pose?.orientation(this.#slot, forward, up);
  }

  /** Its send to a submix or a bus. One that it does not have yet is made, at volume 0. */
  send(to: Submix | Bus | string, options: { pre?: boolean } = {}): Send {
    return guardParams(this.#sends.get(to, options));
  }

  /** Fades it out, by default at once and over 10 ms. It ends as `"stopped"`. */
  stop(options: StopOptions = {}): void {
    this.fadeOut(checkOptions("stop's options", options, ["at", "fade"]), false);
  }

  /** Fades it out, and a new voice in, with constant power. `fade`, by default 1 second, and `at` hold for both. */
  crossfadeTo<Q extends ParamSpecs = NoSpecs>(source: Playable<Q>, options?: PlayOptions): Voice<Q>;
  /** @internal */
  crossfadeTo<Q extends ParamSpecs>(
    source: Playable<Q>,
    options: PlayOptions | undefined,
    from: readonly Voice[],
  ): Voice<Q>;
  crossfadeTo(
    source: Playable,
    options: PlayOptions = {},
    from: readonly Pick<Voice, "fadeOut">[] = [this],
  ): Voice<ParamSpecs> {
    return crossfade(this.#core, from, source, options);
  }

  /** Fades it out and holds its place. Its effects ring on. */
  pause(options: TimeOptions = {}): void {
    this.#command(Command.Pause, this.#when("voice.pause", checkOptions("pause's options", options, ["at"]).at), 1);
  }

  /** Fades it in where it was paused. */
  resume(options: TimeOptions = {}): void {
    this.#command(Command.Pause, this.#when("voice.resume", checkOptions("resume's options", options, ["at"]).at), 0);
  }

  /** Goes to a time in its sound, or its region. A sounding voice takes 10 ms to fade out first. */
  seek(seconds: number, options: TimeOptions = {}): void {
    const { entry } = this.plan;
    const when = this.#when("voice.seek", checkOptions("seek's options", options, ["at"]).at);
    if (!this.#row.owned) return;
    if (!entry.isSeekable) throw new TypeError("Only a loaded or streamed sound can seek");
    if (Number.isFinite(seconds))
      this.#command(Command.Seek, when, sourceFrameAt(this.plan, seconds * entry.sampleRate));
    else this.#core.link.ignoreBadValue("voice.seek");
  }

  /**
   * Resolves with the seconds into its sound, or its region, as `seek` takes them. That is ahead of what is heard by
   * `mixer.stats.latency`. It is `undefined` once the voice has ended, and for all but a loaded or streamed sound.
   */
  async readOffset(): Promise<number | undefined> {
    const { entry, region } = this.plan;
    const frame = this.#row.owned && entry.isSeekable ? await this.#core.inspector.askPlayhead(this.#slot) : NONE;
    return frame === NONE ? undefined : Math.max(0, frame - region.startFrame) / entry.sampleRate;
  }

  /** Lets it play on past its loop's end, and finish. A stream within 0.1 s of that end goes round once more. */
  endLoop(): void {
    this.plan = { ...this.plan, loop: undefined };
    if (this.#row.owned) this.#core.link.send(Command.EndLoop, this.#slot);
  }

  /**
   * Follows the amplitude of each of its channels, which is 0 while it is virtual: after its effects, filters and volume, but before
   * distance and panning. Returns a function that removes the delegate.
   */
  onEnvelope(delegate: (levels: number[], time: number) => void, options: EnvelopeOptions = {}): () => void {
    return onEnvelope(this.#core.taps, this.#row, FIRST_VOICE_CHAIN + this.#row.id, delegate, options);
  }

  /** @internal A stop with a bad number must still stop. */
  fadeOut({ at, fade }: StopOptions, equalPower: boolean): void {
    const { link } = this.#core;
    if (!Number.isFinite(fade ?? 0))
      link.warnOnce("bad-value", "voice.stop was given a fade that is no number, and used its default.");
    const frames = Number.isFinite(fade) ? link.framesIn(fade as number) : DEFAULT_RAMP;
    this.#command(Command.Stop, this.#when("voice.stop", at), frames, equalPower);
  }

  /** @internal The first answer for a voice is not glided to, as it only corrects a guess. */
  occlude(amount: number, isFirst: boolean): void {
    if (amount === this.occlusion.value) return;
    this.occlusion.to(amount, isFirst ? {} : { seconds: this.plan.attenuation.plan.occlusionSeconds });
  }

  /** @internal */
  attachParameter(parameter: Param, onReleased: () => void): void {
    this.#parameter = parameter;
    this.#onReleased = onReleased;
  }

  /** @internal */
  markEnded(reason: EndReason): void {
    if (!this.#row.owned) return;
    this.#row.owned = false;
    this.#pose = undefined;
    if (this.#sourceRow) this.#sourceRow.owned = false;
    this.effects.disown();
    this.#sends.disown();
    this.plan.entry.voices--;
    this.plan.entry.onUse?.(false);
    this.#resolveEnded(reason);
  }

  /** @internal */
  freeIds(): void {
    this.#sends.freeIds();
    this.#core.voiceIds.free(this.#row.id);
    this.#onReleased?.();
  }

  #create(): void {
    const row = this.#row;
    const plan = this.plan;
    const { entry, params, region, loop, position, velocity, orientation } = plan;
    const span = [region.startFrame, region.endFrame, loop?.startFrame ?? 0, loop?.endFrame ?? 0];
    this.#core.voices[row.id] = this as unknown as Voice;
    this.#pose = this.#core.voicePoses;
    this.#pose.begin(row.id);
    entry.voices++;
    entry.onUse?.(true);
    row.link.send(
      Command.CreateVoice,
      row.id,
      entry.id,
      plan.submix,
      plan.resampler,
      ...span,
      sourceFrameAt(plan, plan.offsetFrames),
    );
    row.link.send(
      Command.Assign,
      row.id,
      plan.attenuation.id,
      plan.soundClass.row.id,
      plan.group,
      plan.priority,
      plan.family,
      ...plan.trims,
    );
    for (let column = 0; column < params.length; column++) row.begin(column, params[column]);
    if (position) this.setPosition(position);
    if (velocity) this.setVelocity(velocity);
    if (orientation) this.setOrientation(orientation);
  }

  #when(name: string, at: Time | undefined): When {
    return this.#row.owned ? timeOrNow(this.#core.link, name, at) : NOW;
  }

  #command(code: number, when: When, value: number, equalPower = false): void {
    const { link, id, owned } = this.#row;
    if (!owned) return;
    link.sendTimed(code, when, Table.Voice, id, value, equalPower ? 1 : 0);
    if (typeof when === "number") this.timeline.note(code, when, value);
  }
}
